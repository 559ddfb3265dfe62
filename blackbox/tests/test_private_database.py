"""The PostgreSQL that Countersign runs for itself: its life, its backups, and copies that are put back."""

import os
import shutil
import signal
import subprocess

import pytest

from blackbox.harness.agent import Agent, email
from blackbox.harness.desk import Desk
from blackbox.harness.installation import CommandError
from blackbox.harness.private import private_site
from blackbox.harness.relay import parse_mail
from blackbox.harness.reviewer import Reviewer
from blackbox.harness.tenant import Tenant
from blackbox.harness.waiting import wait_for


@pytest.fixture
def site():
    with private_site() as site:
        yield site


@pytest.fixture
def node(site):
    return site.serve()


@pytest.fixture
def desk(site, node, relay_port):
    desk = Desk(Tenant(site), node.url)
    desk.tenant.add_sender(relay_port)
    return desk


@pytest.fixture
def unfinished(desk):
    """One approved and one pending, in a tenant that is paused."""
    proposals = [desk.agent.propose(email(subject=subject)) for subject in ("Approved", "Pending")]
    desk.tenant.run("pause")
    desk.reviewer.approve(proposals[0])
    return proposals


def statuses(agent, proposals):
    wait_for("the database", lambda: agent.http.get("/v1/proposals").is_success)
    return [agent.read(proposal)["status"] for proposal in proposals]


def send_the_approved(desk, unfinished):
    desk.tenant.run("resume")
    assert desk.agent.outcome(unfinished[0])["status"] == "succeeded"


def assert_held_and_not_sent_again(desk, url, unfinished, relay):
    agent = Agent(url, desk.agent.key)
    assert statuses(agent, unfinished) == ["held", "held"]
    desk.tenant.run("resume")
    # Work is claimed oldest first, so once this is out, anything that was still due has had its turn.
    later = agent.propose(email(subject="Later"))
    Reviewer(url, desk.tenant.add_reviewer("kim")).approve(later)
    assert agent.outcome(later)["status"] == "succeeded"
    assert [parse_mail(mail.data)["subject"] for mail in relay.mails] == ["Approved", "Later"]


def test_it_is_durable_outlasts_kills_and_restarts_and_holds_nothing(site, node, desk, unfinished, relay):
    settings = ["fsync", "synchronous_commit", "full_page_writes", "listen_addresses"]
    assert [site.postgres_setting(name) for name in settings] == ["on", "on", "on", ""]
    first = site.postgres_pid()

    node.kill()
    node.start()
    assert (site.postgres_pid(), statuses(desk.agent, unfinished)) == (first, ["approved", "pending"])

    assert (node.stop(), site.postgres_pid()) == (0, None)
    node.start()
    assert statuses(desk.agent, unfinished) == ["approved", "pending"]

    crashed = site.postgres_pid()
    os.kill(crashed, signal.SIGQUIT)
    wait_for("a new PostgreSQL", lambda: site.postgres_pid() not in (None, crashed))
    assert statuses(desk.agent, unfinished) == ["approved", "pending"]
    send_the_approved(desk, unfinished)
    assert len(relay.mails) == 1


def test_a_restored_backup_sends_nothing_twice(site, node, desk, unfinished, relay):
    backup = str(site.folder / "backup")
    site.run("backup", backup)
    send_the_approved(desk, unfinished)
    with pytest.raises(CommandError, match="in use"):
        site.run("restore", backup)
    node.stop()
    shutil.rmtree(site.data)
    broken = shutil.copytree(backup, site.folder / "broken")
    (broken / "database.dump").write_bytes(b"PGDMP")
    with pytest.raises(CommandError, match="nothing was restored"):
        site.run("restore", str(broken))

    site.run("restore", backup)

    assert site.postgres_pid() is None
    assert_held_and_not_sent_again(desk, site.serve().url, unfinished, relay)
    site.run("doctor")


@pytest.mark.parametrize(("part", "is_overwritten"), [(".", False), (".", True), ("postgres/data", False)])
def test_a_folder_that_is_copied_back_holds_unfinished_work(site, node, desk, unfinished, relay, part, is_overwritten):
    folder, copy = site.data / part, site.folder / "copy"
    node.stop()
    subprocess.run(["cp", "-a", folder, copy], check=True)
    node.start()
    send_the_approved(desk, unfinished)
    node.stop()

    if not is_overwritten:
        shutil.rmtree(folder)
    subprocess.run(["cp", "-a", f"{copy}/.", folder], check=True)
    node.start()

    assert_held_and_not_sent_again(desk, node.url, unfinished, relay)
