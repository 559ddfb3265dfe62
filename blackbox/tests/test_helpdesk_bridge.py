import json
from types import SimpleNamespace

import httpx
import pytest

from blackbox.harness.agent import email
from blackbox.harness.servers import Response, http_server, running
from blackbox.harness.waiting import wait_for
from examples.helpdesk_bridge import Bridge, server_for


class Helpdesk:
    """One ticket, number 4471."""

    def __init__(self):
        self.revision, self.notes, self.failures = 81, {}, 0

    def answer(self, request):
        if (request.method, request.path) == ("GET", "/tickets/4471"):
            return Response(body=json.dumps({"revision": self.revision}).encode())
        if request.method != "PUT" or not request.path.startswith("/tickets/4471/notes/"):
            return Response(404)
        if self.failures:
            self.failures -= 1
            return Response(503)
        self.notes[request.path] = json.loads(request.body)["text"]
        return Response()


@pytest.fixture
def desk(tenant, agent):
    helpdesk, reporter_key = Helpdesk(), tenant.add_agent("desk", "report-targets")
    with http_server(helpdesk.answer) as helpdesk_url:
        bridge = Bridge(
            helpdesk=httpx.Client(base_url=helpdesk_url),
            agent=agent.http,
            reporter=httpx.Client(base_url=agent.url, headers={"Authorization": f"Bearer {reporter_key}"}),
            webhook_secret="",
        )
        with running(server_for(bridge, 0)) as port:
            url = f"http://127.0.0.1:{port}"
            bridge.webhook_secret = tenant.run("webhook", "add", f"{url}/countersign")
            yield SimpleNamespace(helpdesk=helpdesk, url=url)


def announce_update(desk):
    assert httpx.post(f"{desk.url}/ticket-updated", json={"ticket": 4471}).status_code == 204


def propose_reply(agent):
    return agent.propose(email() | {"target": {"id": "ticket:4471", "revision": "81"}})


def test_a_ticket_update_stops_the_reply_written_before_it(desk, tenant, agent, reviewer, relay):
    announce_update(desk)
    proposal = propose_reply(agent)
    tenant.run("pause")
    reviewer.approve(proposal)

    desk.helpdesk.revision = 82
    announce_update(desk)
    tenant.run("resume")

    assert agent.outcome(proposal)["reason"]["code"] == "target_changed"
    assert relay.mails == []


def test_the_ticket_gets_the_mail_as_the_reviewer_left_it(desk, agent, reviewer):
    reviewer.edit_and_approve(propose_reply(agent), text="In my own words.")

    (note,) = wait_for("a note", lambda: list(desk.helpdesk.notes.values()))

    assert note == "Sent to jo@customer.example: Your refund\n\nIn my own words."


def test_the_note_outlasts_a_helpdesk_outage(desk, agent, reviewer):
    desk.helpdesk.failures = 1
    reviewer.approve(propose_reply(agent))

    (note,) = wait_for("a note", lambda: list(desk.helpdesk.notes.values()))

    assert (note.endswith("It is on its way."), desk.helpdesk.failures) == (True, 0)


def test_an_unsigned_outcome_is_refused(desk):
    assert httpx.post(f"{desk.url}/countersign", json={"type": "proposal.succeeded"}).status_code == 400
