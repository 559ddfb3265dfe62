"""A client of the agent API."""

from typing import Any

import httpx

Json = dict[str, Any]


def email(**arguments: object) -> Json:
    usual = {"to": ["Jo Li <jo@customer.example>"], "subject": "Your refund", "text": "It is on its way."}
    return {"kind": "email.send", "arguments": usual | arguments}


def parsed(response: httpx.Response) -> Json:
    if not response.is_success:
        raise AssertionError(f"{response.request.url.path} gave {response.status_code}: {response.text}")
    body: Json = response.json()
    return body


class Agent:
    def __init__(self, url: str, key: str) -> None:
        self.url, self.key = url, key
        self.headers = {"Authorization": f"Bearer {key}"}
        self.http = httpx.Client(base_url=url, headers=self.headers, timeout=60, trust_env=False)

    def propose(self, request: Json) -> Json:
        return parsed(self.http.post("/v1/proposals", json=request))

    def refusal(self, request: Json) -> str:
        """The words of the 422 that this request must get."""
        response = self.http.post("/v1/proposals", json=request)
        if response.status_code != 422:
            raise AssertionError(f"expected 422, and got {response.status_code}: {response.text}")
        return " ".join(error["message"] for error in response.json()["errors"])

    def read(self, proposal: Json, wait: int = 0) -> Json:
        return parsed(self.http.get(f"/v1/proposals/{proposal['id']}", params={"wait": wait}))

    def outcome(self, proposal: Json) -> Json:
        return self.read(proposal, wait=30)

    def payload(self, proposal: Json) -> bytes:
        return self.http.get(f"/v1/proposals/{proposal['id']}/payload").raise_for_status().content

    def pending(self) -> list[Json]:
        return list(parsed(self.http.get("/v1/proposals", params={"status": "pending"}))["proposals"])
