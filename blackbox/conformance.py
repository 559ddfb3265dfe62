"""Runs the MCP conformance scenarios that apply to a server of tools: python -m blackbox.conformance. Needs Node 22."""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

from .harness.installation import installation
from .harness.postgres import scratch_postgres
from .harness.servers import Request, Response, http_server
from .harness.tenant import Tenant

SUITE = "@modelcontextprotocol/conformance@0.2.0-alpha.12"
BOTH = ["tools-list", "dns-rebinding-protection"]
SCENARIOS = {
    "2025-11-25": ["server-initialize", "ping", *BOTH],
    "2026-07-28": ["server-stateless", "http-header-validation", "caching", "server-sse-multiple-streams", *BOTH],
}
# These need the suite's own diagnostic tools, or prompts and resources.
INAPPLICABLE_CHECKS = {
    "sep-2575-server-rejects-undeclared-capability",
    "sep-2575-missing-capability-http-400",
    "sep-2575-http-server-no-independent-requests-on-stream",
    "sep-2575-server-no-log-without-loglevel",
    "sep-2549-prompts-list-caching-hints",
    "sep-2549-resources-list-caching-hints",
    "sep-2549-resources-templates-list-caching-hints",
}


def passes(url: str, revision: str, scenario: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        flags = ["--url", url, "--spec-version", revision, "--scenario", scenario, "--output-dir", folder]
        done = subprocess.run(["npx", "--yes", SUITE, "server", *flags], cwd=folder, capture_output=True, text=True)
        checks = [check for file in Path(folder).glob("*/checks.json") for check in json.loads(file.read_text())]
    if not checks:
        raise SystemExit(f"The suite did not run. It needs Node 22.\n{done.stderr}")
    applicable = [check for check in checks if check["id"] not in INAPPLICABLE_CHECKS]
    counts = Counter(check["status"] for check in applicable)
    skipped = len(checks) - len(applicable)
    print(f"{revision} {scenario}: {counts['SUCCESS']} passed, {counts['FAILURE']} failed, {skipped} do not apply")
    for check in applicable:
        if check["status"] in ("FAILURE", "WARNING"):
            print(f"  {check['status']} {check['id']}: {check.get('errorMessage')}")
    return counts["SUCCESS"] > 0 and counts["FAILURE"] == 0


def main() -> bool:
    with scratch_postgres() as postgres, installation(postgres) as countersign:
        key = Tenant(countersign).add_agent("conformance")

        def add_key(request: Request) -> Response:
            # Unlike httpx, http.client passes on the odd headers that some checks send.
            with closing(HTTPConnection("127.0.0.1", countersign.nodes[0].port, timeout=60)) as node:
                node.request(request.method, "/mcp", request.body, request.headers | {"authorization": f"Bearer {key}"})
                answer = node.getresponse()
                return Response(answer.status, answer.read(), answer.getheader("content-type", "text/plain"))

        with http_server(add_key) as url:
            countersign.settings["COUNTERSIGN_PUBLIC_URL"] = url
            countersign.start_node()
            results = [passes(f"{url}/mcp", revision, name) for revision, names in SCENARIOS.items() for name in names]
    return all(results)


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
