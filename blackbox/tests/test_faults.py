from blackbox.faults.run import Options, run
from blackbox.faults.schedule import DECK, KINDS
from blackbox.faults.workload import RACES


def test_nothing_is_sent_wrongly_or_lost_under_every_kind_of_fault():
    report = run(Options(seed=1, proposals=500, faults=len(DECK)))

    assert not report.violations, str(report)
    assert set(report.faults) == set(KINDS), str(report)
    assert set(report.races) == set(RACES), str(report)
    assert len(report.history.mails) > 250, str(report)


def test_the_checker_fails_without_the_tenant_gate():
    report = run(Options(seed=1, proposals=50, faults=0, remove_gate=True))

    assert {violation.rule for violation in report.violations} == {"claimed_late"}, str(report)
