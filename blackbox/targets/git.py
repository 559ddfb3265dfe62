"""A bare repository, as a file: URL or behind `git http-backend` with a token."""

import base64
import os
import subprocess
import tempfile
from pathlib import Path

from ..harness.servers import Request, Response, http_server
from .base import Moment, Target

HOOKS = {"before": "pre-receive", "after": "post-receive"}
STALL = '#!/bin/sh\nrm "$0"\ntouch stalled\nwhile [ -e stalled ]; do sleep 0.1; done\nexit {}\n'


class Remote(Target):
    system = "git"

    def __init__(self, over_http: bool = False) -> None:
        super().__init__()
        self.allowed = ["docs/", "src/"]
        self._root = Path(self._stack.enter_context(tempfile.TemporaryDirectory(prefix="countersign-git-")))
        self._folder = self._root / "site.git"
        (self._folder / "hooks").mkdir(parents=True)
        self.git("init", "--bare", "--initial-branch=main", "--template=")
        self.commit("docs/guide.md", "The first words.\n", is_first=True)
        server = self._stack.enter_context(http_server(self._answer)) if over_http else self._root.as_uri()
        self.url = f"{server}/site.git"

    def _run(self, *arguments: str, stdin: bytes = b"", **variables: str) -> bytes:
        environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"} | variables
        return subprocess.run(["git", *arguments], input=stdin, env=environment, capture_output=True, check=True).stdout

    def git(self, *arguments: str, stdin: str = "") -> str:
        return self._run(*arguments, stdin=stdin.encode(), GIT_DIR=str(self._folder)).decode().strip()

    def commit(self, path: str, text: str, is_first: bool = False) -> None:
        """As a colleague would, on the default branch."""
        head = "commit refs/heads/main\ncommitter Al <al@acme.example> 0 +0000\ndata 0\n"
        parent = "" if is_first else "from refs/heads/main^0\n"
        self.git("fast-import", stdin=f"{head}{parent}M 100644 inline {path}\ndata {len(text.encode())}\n{text}\n")

    def effects(self) -> int:
        return int(self.git("rev-list", "--all", "--count", "--committer=Countersign"))

    def go_down(self) -> None:
        self._folder = self._folder.rename(self._root / "elsewhere.git")

    def stall(self, moment: Moment, goes_on: bool = False) -> None:
        hook = self._folder / "hooks" / HOOKS[moment]
        hook.write_text(STALL.format(0 if goes_on else 1))
        hook.chmod(0o755)

    def is_stalled(self) -> bool:
        return (self._folder / "stalled").exists()

    def release(self) -> None:
        (self._folder / "stalled").unlink(missing_ok=True)

    def _answer(self, request: Request) -> Response:
        if request.headers.get("authorization") != f"Basic {base64.b64encode(f'git:{self.secret}'.encode()).decode()}":
            return Response(401)
        path, _, query = request.path.partition("?")
        variables = {f"HTTP_{name.upper().replace('-', '_')}": value for name, value in request.headers.items()}
        variables |= {"REQUEST_METHOD": request.method, "PATH_INFO": path, "QUERY_STRING": query, "REMOTE_USER": "git"}
        variables |= {"GIT_PROJECT_ROOT": str(self._root), "GIT_HTTP_EXPORT_ALL": "1"}
        variables |= {"CONTENT_TYPE": request.headers.get("content-type", "")}
        head, _, body = self._run("http-backend", stdin=request.body, **variables).partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return Response(int(headers.get("Status", "200")[:3]), body, headers.get("Content-Type", "text/plain"))
