"""Proposes a mail, waits for the review, and revises it when asked. Needs only the standard library."""

import json
import os
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen


def api(path: str, body: object = None) -> Any:
    headers = {"Authorization": f"Bearer {os.environ['COUNTERSIGN_KEY']}", "Content-Type": "application/json"}
    data = None if body is None else json.dumps(body).encode()
    try:
        with urlopen(Request(f"{os.environ['COUNTERSIGN_URL']}/v1{path}", data, headers), timeout=60) as response:
            return json.load(response)
    except HTTPError as error:
        # The problem names every field that is wrong, in words that a model can act on.
        raise SystemExit(error.read().decode()) from error


def revise(mail: Any, feedback: str) -> Any:
    """Stands in for your model."""
    kept = {field: mail[field] for field in ("to", "cc", "bcc", "subject")}
    return {**kept, "text": f"{mail['text']} (Revised for: {feedback})"}


def propose(mail: Any, supersedes: str | None = None) -> Any:
    proposal = api("/proposals", {"kind": "email.send", "arguments": mail, "supersedes": supersedes})
    print("Review it at", proposal["review_url"], flush=True)
    return proposal


def outcome(proposal: Any) -> Any:
    # A reviewer's edit is a new proposal, which the old one points to.
    while proposal["superseded_by"] or proposal["status"] in ("pending", "approved", "executing"):
        proposal = api(f"/proposals/{proposal['superseded_by'] or proposal['id']}?wait=50")
    return proposal


if __name__ == "__main__":
    first = {"to": ["Jo Li <jo@example.com>"], "subject": "Your refund", "text": "Your refund is on its way."}
    proposal = outcome(propose(first))
    while (reason := proposal["reason"]) and reason["code"] == "changes_requested":
        # The stored mail has the reviewer's edits, which your own copy lacks.
        stored = api(f"/proposals/{proposal['id']}/arguments")
        proposal = outcome(propose(revise(stored, reason["message"]), supersedes=proposal["id"]))
    print(proposal["status"], reason["message"] if reason else "")
