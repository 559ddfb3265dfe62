import subprocess
import sys
from pathlib import Path

import pytest

from blackbox.harness.agent import email

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


def schemathesis(folder, url, key, *flags, settings=""):
    (folder / "schemathesis.toml").write_text(settings)
    command = [Path(sys.executable).with_name("schemathesis"), "run", f"{url}/openapi.json", "--checks", CHECKS]
    bounds = ["--seed=1", "--max-examples=25", "--phases=coverage,fuzzing", "--generation-database=none", "--no-color"]
    command += [*bounds, "--header", f"Authorization: Bearer {key}", *flags]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=120)


def test_generated_requests_get_documented_answers(tmp_path, agent):
    # Random ids find nothing, so no `wait` is served.
    done = schemathesis(tmp_path, agent.url, agent.key, "--exclude-path-regex=^/v1/targets")

    assert done.returncode == 0, done.stdout + done.stderr


def test_generated_reports_get_documented_answers(tmp_path, url, tenant):
    done = schemathesis(tmp_path, url, tenant.add_agent("desk", "report-targets"), "--include-path-regex=^/v1/targets")

    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("status", ["succeeded", "rejected"])
def test_a_real_proposal_reads_as_documented(tmp_path, agent, reviewer, status):
    proposal = agent.propose(email(text="Dear [NAME],") | {"target": {"id": "ticket:1", "revision": "1"}})
    reviewer.approve(proposal) if status == "succeeded" else reviewer.reject(proposal, "No")
    # It has an outcome, so a `wait` returns at once.
    assert agent.outcome(proposal)["status"] == status

    flags = ["--include-path-regex=^/v1/proposals(/.id.*)?$", "--exclude-operation-id=propose"]
    done = schemathesis(tmp_path, agent.url, agent.key, *flags, settings=f'[parameters]\nid = "{proposal["id"]}"\n')

    assert done.returncode == 0, done.stdout + done.stderr
