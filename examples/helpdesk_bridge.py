"""Joins a helpdesk to Countersign. Change the two `self.helpdesk` calls to suit yours.

POST /ticket-updated   from the helpdesk: reports the ticket's revision, which stops replies to an older one
POST /countersign      from Countersign: writes the mail that was sent back to the ticket
"""

import json
import os
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from typing import Any

import httpx
from standardwebhooks import Webhook, WebhookVerificationError


@dataclass
class Bridge:
    helpdesk: httpx.Client
    # The agent's own key, since only it can read its proposals.
    agent: httpx.Client
    # A key with the scope report-targets. The agent never gets this one.
    reporter: httpx.Client
    webhook_secret: str

    def report_revision(self, ticket: int) -> None:
        # Notices can be late, repeated or forged, so the revision comes from the helpdesk itself.
        revision = self.helpdesk.get(f"/tickets/{ticket}").raise_for_status().json()["revision"]
        self.reporter.put(f"/v1/targets/ticket:{ticket}", json={"revision": str(revision)}).raise_for_status()

    def write_back(self, proposal_id: str) -> None:
        proposal = self.read(proposal_id)
        while proposal and proposal["superseded_by"]:
            proposal = self.read(proposal["superseded_by"])
        if not proposal or proposal["status"] != "succeeded" or not proposal["target"]:
            return
        kind, _, ticket = proposal["target"]["id"].partition(":")
        if kind != "ticket" or not ticket.isdecimal() or proposal["kind"] != "email.send":
            return
        mail = self.read(f"{proposal['id']}/arguments")
        to = ", ".join(mailbox["address"] for mailbox in mail["to"])
        note = {"text": f"Sent to {to}: {mail['subject']}\n\n{mail['text']}"}
        # A webhook can come twice, so the note is named after the proposal.
        self.helpdesk.put(f"/tickets/{ticket}/notes/{proposal['id']}", json=note).raise_for_status()

    def read(self, path: str) -> Any:
        """Gives None for another agent's proposal."""
        response = self.agent.get(f"/v1/proposals/{path}")
        return None if response.status_code == 404 else response.raise_for_status().json()

    def handle(self, path: str, headers: dict[str, str], body: bytes) -> int:
        try:
            if path == "/ticket-updated":
                self.report_revision(int(json.loads(body)["ticket"]))
            elif path == "/countersign":
                self.write_back(Webhook(self.webhook_secret).verify(body, headers)["data"]["id"])
            else:
                return 404
        except (WebhookVerificationError, KeyError, TypeError, ValueError):
            return 400
        except httpx.HTTPError:
            # The caller tries again.
            return 503
        return 204


def server_for(bridge: Bridge, port: int) -> HTTPServer:
    """It takes one request at a time, so an older revision cannot overtake a newer one."""

    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            self.send_response(bridge.handle(self.path, dict(self.headers), body))
            self.end_headers()

    return HTTPServer(("127.0.0.1", port), Handler)


def client(url: str, key: str) -> httpx.Client:
    return httpx.Client(base_url=os.environ[url], headers={"Authorization": f"Bearer {os.environ[key]}"})


if __name__ == "__main__":
    bridge = Bridge(
        helpdesk=client("HELPDESK_URL", "HELPDESK_KEY"),
        agent=client("COUNTERSIGN_URL", "COUNTERSIGN_KEY"),
        reporter=client("COUNTERSIGN_URL", "COUNTERSIGN_REPORTER_KEY"),
        webhook_secret=os.environ["COUNTERSIGN_WEBHOOK_SECRET"],
    )
    server_for(bridge, 8080).serve_forever()
