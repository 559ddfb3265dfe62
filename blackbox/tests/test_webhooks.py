import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from blackbox.harness.agent import email
from blackbox.harness.servers import Response, http_server
from blackbox.harness.waiting import wait_for


def test_the_standardwebhooks_package_verifies_each_outcome(tenant, agent, reviewer):
    received = []
    with http_server(lambda request: received.append(request) or Response()) as url:
        webhook = Webhook(tenant.run("webhook", "add", url))
        sent, rejected = (agent.propose(email(subject=subject)) for subject in ("Refund one", "Refund two"))
        reviewer.approve(sent)
        reviewer.reject(rejected, "Handled by phone")
        wait_for("two webhooks", lambda: len(received) == 2)

    events = [webhook.verify(request.body, request.headers) for request in received]

    assert {event["data"]["id"]: event["type"] for event in events} == {
        sent["id"]: "proposal.succeeded",
        rejected["id"]: "proposal.rejected",
    }
    assert not any(b"Refund" in request.body for request in received)
    with pytest.raises(WebhookVerificationError):
        webhook.verify(received[0].body, received[1].headers)
