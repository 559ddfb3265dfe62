"""The driver's requests. Each is repeated on another node until it is answered, and every try is recorded."""

import random
import time
from collections.abc import Iterator
from dataclasses import dataclass
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any

import httpx

from ..harness.agent import Json
from ..harness.tenant import PASSWORD
from .cluster import Cluster
from .history import Action, Answer, Proposal, Step

TRIES = 30


def shared_http() -> httpx.Client:
    """It keeps no cookies, since many people share it."""
    return httpx.Client(timeout=3, trust_env=False, cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])))


def answer_of(response: httpx.Response | None) -> Answer:
    if response is None:
        return "lost"
    is_refused = response.is_client_error or "late=true" in response.headers.get("location", "")
    return "refused" if is_refused else "done"


@dataclass
class Client:
    http: httpx.Client
    cluster: Cluster
    chance: random.Random

    def _tries(self, method: str, path: str, **options: Any) -> Iterator[tuple[float, httpx.Response | None]]:
        for _ in range(TRIES):
            asked_at = time.time()
            try:
                response = self.http.request(method, self.cluster.url(self.chance) + path, **options)
            except httpx.TransportError:
                response = None
            if response is not None and not response.is_server_error:
                yield asked_at, response
                return
            yield asked_at, None
            time.sleep(0.2)
        raise TimeoutError(f"no node answered {method} {path} in {TRIES} tries")

    def _call(self, method: str, path: str, expected: tuple[int, ...], **options: Any) -> httpx.Response:
        response = next(response for _, response in self._tries(method, path, **options) if response is not None)
        if response.status_code not in expected:
            raise AssertionError(f"{method} {path} gave {response.status_code}: {response.text[-500:]}")
        return response

    def sign_in(self, email: str) -> dict[str, str]:
        """Returns the headers of a signed-in browser."""
        response = self._call("POST", "/fn/sign-in", (303,), data={"email": email, "password": PASSWORD})
        return {"Cookie": response.headers["set-cookie"].partition(";")[0]}

    def propose(self, agent: dict[str, str], request: Json, key: str) -> Json:
        headers = agent | {"Idempotency-Key": key}
        return dict(self._call("POST", "/v1/proposals", (200, 201), headers=headers, json=request).json())

    def report(self, reporter: dict[str, str], target: str, revision: str) -> None:
        self._call("PUT", f"/v1/targets/{target}", (204,), headers=reporter, json={"revision": revision})

    def act(self, action: Action, proposal: Proposal, headers: dict[str, str], digest: str) -> None:
        if action == "cancel":
            tries = self._tries("POST", f"/v1/proposals/{proposal.id}/cancel", headers=headers)
        else:
            form = {"id": proposal.id} | ({} if action == "undo" else {"digest": digest})
            tries = self._tries("POST", f"/fn/{action}", headers=headers, data=form)
        for asked_at, response in tries:
            proposal.steps.append(Step(action, answer_of(response), asked_at, time.time()))
