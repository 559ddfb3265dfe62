"""Each rule of the fault test's checker, seen to fire on a history that is wrong in one way."""

import hashlib
from dataclasses import replace

import pytest

from blackbox.faults.checker import check
from blackbox.faults.history import History, Outage, Proposal, Row, Step
from blackbox.harness.relay import Mail, Mishap

PAYLOAD = b"Subject: Refund\r\n\r\nOn its way\r\n"
RECIPIENTS = ("jo@customer.example", "copy@archive.example")
MAIL = Mail(11, "support@acme.example", RECIPIENTS, b"Date: today\r\n" + PAYLOAD)
UNCONFIRMED = replace(MAIL, is_confirmed=False)
GRANTS = {"approver_revoked": "ana", "agent_revoked": "bot", "target_changed": "ticket"}


def step(action, at, answer="done"):
    return Step(action, answer, at, at + 0.1)


APPROVE = step("approve", 1)


def history(status="succeeded", reason=None, steps=(APPROVE,), claims=(10,), mails=None, text="On its way", **rest):
    """By default: approved at 1, claimed at 10, and sent at 11."""
    digest = hashlib.sha256(PAYLOAD).hexdigest()
    proposal = Proposal("p", MAIL.sender, RECIPIENTS, "Refund", text, digest, GRANTS, list(steps))
    usual_mails = [MAIL] if status == "succeeded" else []
    return History(
        [proposal], {"p": Row(status, reason, list(claims))}, usual_mails if mails is None else mails, **rest
    )


def mishap(phase, kind, recipients=RECIPIENTS, at=11):
    return [Mishap(at, phase, kind, recipients)]


SOUND = {
    "sent once": history(),
    "an approval whose answer was lost": history(steps=[step("approve", 1, "lost")]),
    "approved again after an undo": history(steps=[APPROVE, step("undo", 2), step("approve", 3)]),
    "a lost approval that lands after an undo": history(steps=[step("approve", 0, "lost"), APPROVE, step("undo", 2)]),
    "a cancel that came too late": history(steps=[APPROVE, step("cancel", 10.5, "refused")]),
    "revoked after the claim": history(revocations={"ana": 10.001}),
    "cancelled between tries": history("cancelled", steps=[APPROVE, step("cancel", 12)]),
    "undone": history("pending", steps=[APPROVE, step("undo", 2)], claims=[]),
    "perhaps undone": history("pending", steps=[APPROVE, step("undo", 2, "lost")], claims=[]),
    "invalidated": history("invalidated", "agent_revoked", claims=[], revocations={"bot": 5}),
    "refused at the greeting": history("failed", mishaps=mishap("greeting", "5xx", ())),
    "no answer to the dot": history("unknown", mails=[UNCONFIRMED], mishaps=mishap("dot", "drop")),
    "killed while sending": history("unknown", mails=[MAIL], outages=[Outage("kill", 11, 12)]),
}

BROKEN = {
    "unapproved": {
        "never approved": history(steps=[]),
        "approval refused": history(steps=[step("approve", 1, "refused")]),
        "approved afterwards": history(steps=[step("approve", 20)]),
        "undone": history(steps=[APPROVE, step("undo", 2)]),
        "never claimed": history(claims=[]),
        "never proposed": history(mails=[MAIL, replace(MAIL, recipients=("who@else.example",))]),
    },
    "twice": {
        "confirmed twice": history(mails=[MAIL, MAIL]),
        "again after no answer": history(mails=[UNCONFIRMED, MAIL]),
    },
    "altered": {
        "a byte more": history(mails=[replace(MAIL, data=MAIL.data + b"\r\n")]),
        "other words": history(text="Not on its way"),
        "a recipient fewer": history(mails=[replace(MAIL, recipients=RECIPIENTS[:1])]),
        "another sender": history(mails=[replace(MAIL, sender="ceo@acme.example")]),
    },
    "claimed_late": {
        **{reason: history(revocations={grant: 9.999}) for reason, grant in GRANTS.items()},
        "a retry": history(claims=[4, 10], revocations={"ana": 5}),
        "cancelled": history(steps=[APPROVE, step("cancel", 5)]),
        "cancel acknowledged during the send": history(steps=[APPROVE, step("cancel", 10.5)]),
        "rejected": history(steps=[APPROVE, step("reject", 5)]),
    },
    "lost": {
        "the proposal": replace(history("pending"), rows={}),
        "the approval": history("pending", claims=[]),
        "never started": history("approved", claims=[]),
        "never ended": history("executing"),
    },
    "untrue_status": {
        "succeeded without a mail": history(mails=[]),
        "succeeded without an answer": history(mails=[UNCONFIRMED]),
        "failed but sent": history("failed", mails=[MAIL], mishaps=mishap("rcpt", "5xx")),
        "failed on a 4xx": history("failed", mishaps=mishap("rcpt", "4xx")),
        "failed on another's 5xx": history("failed", mishaps=mishap("rcpt", "5xx", ("who@else.example",))),
        "unknown before the body": history("unknown", mishaps=mishap("rcpt", "drop")),
        "unknown after the outage": history("unknown", outages=[Outage("kill", 2, 3)]),
        "invalidated for another reason": history("invalidated", "agent_revoked", claims=[], revocations={"ana": 5}),
        "cancelled by nobody": history("cancelled"),
        "rejected by nobody": history("rejected"),
        "held without a restore": history("held"),
    },
}


@pytest.mark.parametrize("name", SOUND)
def test_a_sound_history_passes(name):
    assert check(SOUND[name]) == []


@pytest.mark.parametrize(("rule", "name"), [(rule, name) for rule, cases in BROKEN.items() for name in cases])
def test_a_broken_history_fires_its_rule_alone(rule, name):
    assert {violation.rule for violation in check(BROKEN[rule][name])} == {rule}
