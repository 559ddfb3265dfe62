"""An HTTP API with ETags and a bearer token."""

import hashlib
import threading
import time

from ..harness.servers import Request, Response, http_server
from .base import Target


class Api(Target):
    system = "http"

    def __init__(self, honours_keys: bool = False) -> None:
        super().__init__()
        self.allowed = ["/orders=read", "/refunds=spend"]
        self.resources = {"/orders/1": b'{"state": "open"}'}
        self.writes: list[Request] = []
        self.reads: list[Request] = []
        self.latency = 0.0
        self._honours_keys = honours_keys
        self._answers: dict[str, Response] = {}
        self._lock = threading.Lock()
        self.url = self._stack.enter_context(http_server(self._answer))

    def effects(self) -> int:
        return len(self.writes)

    def etag(self, path: str) -> str:
        return f'"{hashlib.sha256(self.resources.get(path, b"")).hexdigest()[:12]}"'

    def _answer(self, request: Request) -> Response:
        if self.is_down:
            return Response(503)
        if request.headers.get("authorization") != f"Bearer {self.secret}":
            return Response(401)
        if request.method in ("GET", "OPTIONS"):
            self.reads.append(request)
            return self._show(request.path) if request.path in self.resources else Response(404)
        if self._stalls("before"):
            return Response(500)
        time.sleep(self.latency)
        with self._lock:
            key = request.headers["idempotency-key"]
            if not (self._honours_keys and key in self._answers):
                self._answers[key] = self._write(request)
        self._stalls("after")
        return self._answers[key]

    def _show(self, path: str) -> Response:
        return Response(body=self.resources[path], headers={"ETag": self.etag(path)})

    def _write(self, request: Request) -> Response:
        is_taken = "if-none-match" in request.headers and request.path in self.resources
        if is_taken or request.headers.get("if-match") not in (None, self.etag(request.path)):
            return Response(412)
        self.writes.append(request)
        self.resources[request.path] = request.body
        return self._show(request.path)
