import pytest

from blackbox.harness.agent import Agent, email
from blackbox.harness.installation import installation
from blackbox.harness.relay import parse_mail
from blackbox.harness.reviewer import Reviewer, page_of
from blackbox.harness.tenant import Tenant
from blackbox.harness.waiting import wait_for


@pytest.mark.parametrize("place", ["the same database", "a new database"])
def test_a_restored_dump_sends_nothing_twice(postgres, relay, relay_port, place):
    with installation(postgres) as countersign:
        tenant = Tenant(countersign)
        tenant.add_sender(relay_port)
        key, ana = tenant.add_agent("support-bot"), tenant.add_reviewer("ana")
        node = countersign.start_node()
        agent, reviewer = Agent(node.url, key), Reviewer(node.url, ana)
        approved, pending = (agent.propose(email(subject=subject)) for subject in ("Approved", "Pending"))
        tenant.run("pause")
        reviewer.approve(approved)
        dump = countersign.database.dump()
        tenant.run("resume")
        assert agent.outcome(approved)["status"] == "succeeded"
        reviewer.approve(pending)
        assert agent.outcome(pending)["status"] == "succeeded"
        node.kill()

        if place == "a new database":
            countersign.database = postgres.create_another()
        countersign.database.restore(dump)
        # As on a new machine that has only the keys: the dump itself must give the restore away.
        for mark in (countersign.folder / "data").glob("last-claim-*"):
            mark.unlink()
        node = countersign.start_node()
        agent = Agent(node.url, key)
        wait_for("the recovery", lambda: agent.http.get("/v1/proposals").is_success)

        assert [agent.read(proposal)["status"] for proposal in (approved, pending)] == ["held", "held"]
        assert reviewer.http.get(node.url + page_of(pending)).headers["location"].startswith("/login")
        tenant.run("resume")
        # Work is claimed oldest first, so once this is out, anything that was still due has had its turn.
        later = agent.propose(email(subject="Later"))
        Reviewer(node.url, ana).approve(later)
        assert agent.outcome(later)["status"] == "succeeded"
        assert [parse_mail(mail.data)["subject"] for mail in relay.mails] == ["Approved", "Pending", "Later"]
        assert [agent.read(proposal)["status"] for proposal in (approved, pending)] == ["held", "held"]
