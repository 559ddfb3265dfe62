"""What an operator does to a running service."""

import httpx
import pytest

from blackbox.harness.agent import email
from blackbox.harness.desk import Desk
from blackbox.harness.installation import CommandError, installation
from blackbox.harness.tenant import Tenant
from blackbox.harness.waiting import free_port, is_listening, wait_for


@pytest.fixture
def countersign(postgres):
    with installation(postgres) as made:
        yield made


@pytest.fixture
def url(countersign):
    return countersign.start_node().url


def test_keys_rotate_under_a_running_node(countersign, desk, api, tmp_path):
    desk.connect(api)
    proposal = desk.agent.propose(api.request("http.request", method="POST", path="/refunds", body={"amount": 5}))
    desk.tenant.run("pause")
    desk.reviewer.approve(proposal)
    old_key, earlier, later = countersign.run("audit", "key"), tmp_path / "earlier", tmp_path / "later"
    earlier.write_text(desk.tenant.run("audit", "export"))

    new_key = countersign.run("keys", "rotate")
    desk.tenant.run("resume")

    assert (desk.agent.outcome(proposal)["status"], api.effects()) == ("succeeded", 1)
    assert desk.carry_out(email())["status"] == "succeeded"
    assert old_key != new_key == countersign.run("audit", "key")
    later.write_text(desk.tenant.run("audit", "export"))
    assert "audit.events_refused" not in later.read_text()
    countersign.run("audit", "verify", str(later), "--public-key", new_key, "--checkpoint", str(earlier))
    countersign.run("audit", "verify", str(earlier), "--public-key", old_key)
    with pytest.raises(CommandError):
        countersign.run("audit", "verify", str(later), "--public-key", old_key)
    countersign.run("doctor")


def test_doctor_names_each_connection_that_is_broken(countersign, desk, shop, remote, api, upstream, relay):
    for target in (shop, remote, api, upstream):
        desk.connect(target)
    assert "FAULT" not in countersign.run("doctor")

    shop.sql(f"alter role {shop.role} password 'another'")
    remote.go_down()
    upstream.describe_refund("Does something else now.")

    with pytest.raises(CommandError, match="3 faults") as failure:
        countersign.run("doctor")
    faults = [line.split(": ")[1] for line in str(failure.value).splitlines() if "FAULT" in line]
    assert sorted(faults) == sorted(target.name for target in (shop, remote, upstream))
    assert (relay.mails, api.writes) == ([], [])


def test_metrics_are_served_only_on_their_own_address(countersign, relay_port):
    port = free_port()
    node = countersign.serve(COUNTERSIGN_METRICS_LISTEN=f"127.0.0.1:{port}")
    desk = Desk(Tenant(countersign), node.url)
    desk.tenant.add_sender(relay_port)
    desk.carry_out(email())
    wait_for("the metrics", lambda: is_listening(port))

    metrics = httpx.get(f"http://127.0.0.1:{port}/metrics").raise_for_status().text

    for name in ["queue_age_seconds", "unknown_proposals", "seal_lag_seconds", "provider_errors_total"]:
        assert f"\ncountersign_{name} " in metrics
    assert 'countersign_attempts_total{outcome="done"} 1' in metrics
    assert desk.tenant.slug not in metrics
    assert desk.agent.http.get("/metrics").status_code == 404
    assert httpx.get(f"http://127.0.0.1:{port}/healthz").status_code == 404
