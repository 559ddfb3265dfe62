"""One kill catches every kind in mid-execution, both before and after its effect, since a lease takes 15 s to end."""

from contextlib import ExitStack

import pytest

from blackbox.harness.desk import Desk, ending
from blackbox.harness.installation import installation
from blackbox.harness.tenant import Tenant
from blackbox.harness.waiting import poll, wait_for
from blackbox.targets.kinds import CASES

MOMENTS = ("before", "after")


@pytest.fixture(scope="module")
def aftermath(postgres):
    with installation(postgres) as countersign, ExitStack() as targets:
        node = countersign.start_node()
        desk = Desk(Tenant(countersign), node.url)
        caught = {}
        for key in [(kind, moment) for kind in CASES for moment in MOMENTS]:
            case = CASES[key[0]](desk, postgres)
            targets.enter_context(case.target).stall(key[1])
            caught[key] = case, case.propose()
        for _, proposal in caught.values():
            desk.reviewer.approve(proposal)
        for key, (case, _) in caught.items():
            wait_for(f"{key} to stall", case.target.is_stalled)

        node.kill()
        for case, _ in caught.values():
            case.target.release()
        node.start()

        def has_settled(case, proposal):
            return desk.agent.read(proposal)["status"] == ("succeeded" if case.settles_itself else "unknown")

        poll(lambda: all(has_settled(*pair) for pair in caught.values()), 50, every=0.5)
        yield caught


@pytest.mark.parametrize("moment", MOMENTS)
@pytest.mark.parametrize("kind", CASES)
def test_a_kill_leaves_a_true_status_and_no_second_effect(aftermath, kind, moment):
    case, proposal = aftermath[kind, moment]

    found = ending(case.desk.agent.read(proposal)), case.target.effects()

    if case.settles_itself:
        assert found == (("succeeded", None), 1)
    else:
        assert found == (("unknown", "worker_lost"), int(moment == "after"))
