"""What holds for every kind of action, against its real target."""

from contextlib import contextmanager

import pytest

from blackbox.harness.desk import Desk, ending
from blackbox.harness.reviewer import page_of
from blackbox.harness.tenant import Tenant
from blackbox.harness.waiting import wait_for
from blackbox.targets.kinds import CASES


@pytest.fixture(scope="module")
def desk(countersign, url):
    desk = Desk(Tenant(countersign), url)
    desk.tenant.add_agent("other-bot")
    return desk


@pytest.fixture(params=CASES)
def case(request, desk, postgres):
    case = CASES[request.param](desk, postgres)
    with case.target:
        yield case


@contextmanager
def approved_but_waiting(desk, *proposals):
    desk.tenant.run("pause")
    try:
        for proposal in proposals:
            desk.reviewer.approve(proposal)
        yield
    finally:
        desk.tenant.run("resume")


def test_it_runs_once_and_records_what_changed(desk, case):
    proposal = case.propose()
    assert (proposal["status"], case.propose()["id"], case.target.effects()) == ("pending", proposal["id"], 0)

    outcome = desk.approve(proposal)

    assert (ending(outcome), case.target.effects()) == (("succeeded", None), 1)
    case.check(outcome["result"])
    payload = desk.agent.http.get(f"/v1/proposals/{proposal['id']}/payload").text
    assert case.target.secret not in f"{outcome} {payload} {desk.shown(proposal)}"


def test_a_changed_target_invalidates_and_proposing_again_shows_the_difference(desk, case):
    proposal = case.propose()
    case.meddle()
    assert (ending(desk.approve(proposal)), case.target.effects()) == (("invalidated", case.stale_code), 0)

    if case.stale_code == "connection_changed":
        case.connect()
    desk.reviewer.press(page_of(proposal), "Propose again")
    again = desk.agent.read({"id": desk.agent.read(proposal)["superseded_by"]})

    assert again["status"] == "pending"
    assert any(case.trace in added.text for added in desk.reviewer.page(page_of(again)).find_all("ins"))
    assert (ending(desk.approve(again)), case.target.effects()) == (("succeeded", None), 1)


def test_of_two_proposals_at_one_revision_only_one_runs(desk, case):
    proposals = [case.propose(), case.propose(is_rival=True)]

    with approved_but_waiting(desk, *proposals):
        pass

    endings = sorted(ending(desk.agent.outcome(proposal)) for proposal in proposals)
    assert (endings, case.target.effects()) == ([("invalidated", "target_changed"), ("succeeded", None)], 1)
    listed = desk.reviewer.http.get("/checking").text
    assert sum(proposal["id"] in listed for proposal in proposals) == 1


def test_an_unreadable_target_runs_nothing(desk, case):
    proposal = case.propose()
    case.target.go_down()

    desk.reviewer.approve(proposal)

    wait_for("the try to end", lambda: ending(desk.agent.read(proposal)) == ("approved", "provider_unavailable"))
    assert desk.agent.http.post(f"/v1/proposals/{proposal['id']}/cancel").status_code == 200
    assert case.target.effects() == 0
    if case.is_read_when_proposed:
        assert desk.agent.http.post("/v1/proposals", json=case.request(is_rival=True)).status_code == 502


def test_a_changed_connection_invalidates(desk, case):
    proposal = case.propose()
    wider = {"postgres": "effects", "git": "tests/", "http": "/users", "mcp": "wipe=delete"}[case.target.system]

    with approved_but_waiting(desk, proposal):
        case.connect(allow=[*case.target.allowed, wider])

    assert (ending(desk.agent.outcome(proposal)), case.target.effects()) == (("invalidated", "connection_changed"), 0)


def test_a_withdrawn_grant_invalidates(desk, case):
    proposal = case.propose()

    with approved_but_waiting(desk, proposal):
        case.connect("--agent", "other-bot")

    assert (ending(desk.agent.outcome(proposal)), case.target.effects()) == (("invalidated", "agent_revoked"), 0)
    assert case.target.name not in desk.agent.refusal(case.request(is_rival=True))
