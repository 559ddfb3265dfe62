"""Judges a history. It shares no code with the server, and trusts none of its verdicts."""

import hashlib
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from ..harness.relay import Mail, parse_mail
from .history import History, Proposal, Row

# How long after a claim an outage can still cut its send or its record short.
SEND_SECONDS = 30


@dataclass(frozen=True)
class Violation:
    rule: str
    subject: str
    detail: str


@dataclass(frozen=True)
class Case:
    proposal: Proposal
    row: Row
    mails: list[Mail]
    history: History


def check(history: History) -> list[Violation]:
    violations = []
    owners = {address: proposal.id for proposal in history.proposals for address in proposal.recipients}
    mails = defaultdict(list)
    for mail in history.mails:
        if owner := next((owners[address] for address in mail.recipients if address in owners), None):
            mails[owner].append(mail)
        else:
            violations.append(Violation("unapproved", ", ".join(mail.recipients), "nobody proposed this mail"))
    for proposal in history.proposals:
        if row := history.rows.get(proposal.id):
            case = Case(proposal, row, mails[proposal.id], history)
            violations += [Violation(rule.__name__, proposal.id, detail) for rule in RULES for detail in rule(case)]
        else:
            violations.append(Violation("lost", proposal.id, "acknowledged, and not in the database"))
    return violations


def approved_since(proposal: Proposal) -> float:
    """The earliest time from which an approval may stand for good."""
    undone = max((step.asked_at for step in proposal.steps_of("undo", "done")), default=-math.inf)
    standing = [step for step in proposal.steps_of("approve", "done") if step.asked_at > undone]
    return min((step.asked_at for step in standing + proposal.steps_of("approve", "lost")), default=math.inf)


def unapproved(case: Case) -> Iterator[str]:
    if any(mail.at < approved_since(case.proposal) for mail in case.mails):
        yield "sent while no approval stood"
    if any(mail.at < min(case.row.claims, default=math.inf) for mail in case.mails):
        yield "sent before any claim was committed"


def twice(case: Case) -> Iterator[str]:
    if len(case.mails) > 1:
        yield f"the relay got it {len(case.mails)} times"


def altered(case: Case) -> Iterator[str]:
    proposal = case.proposal
    for mail in case.mails:
        message = parse_mail(mail.data)
        if hashlib.sha256(mail.payload).hexdigest() != proposal.payload_sha256:
            yield "the bytes are not those that were acknowledged"
        elif (message["subject"], message.get_content().splitlines()) != (proposal.subject, proposal.text.splitlines()):
            yield "the words are not those that were proposed"
        if (mail.sender, sorted(mail.recipients)) != (proposal.sender, sorted(proposal.recipients)):
            yield f"it went from {mail.sender} to {', '.join(mail.recipients)}"


def claimed_late(case: Case) -> Iterator[str]:
    """Commit times are a sound order: PostgreSQL takes one before it releases the transaction's locks."""
    claimed = max(case.row.claims, default=-math.inf)
    for reason, grant in case.proposal.grants.items():
        if claimed > (revoked := case.history.revocations.get(grant, math.inf)):
            yield f"claimed {(claimed - revoked) * 1000:.0f} ms after {reason}"
    for stop in case.proposal.steps_of("cancel", "done") + case.proposal.steps_of("reject", "done"):
        if case.mails or claimed > stop.answered_at:
            yield f"it ran in spite of an acknowledged {stop.action}"


def lost(case: Case) -> Iterator[str]:
    proposal, status = case.proposal, case.row.status
    if status in ("approved", "executing"):
        yield f"still {status} after every fault had ended"
    decisions = [step.action for step in proposal.steps if step.answer == "done"]
    if status == "pending" and decisions and decisions[-1] != "undo" and not proposal.steps_of("undo", "lost"):
        yield f"pending after an acknowledged {decisions[-1]}"


def untrue_status(case: Case) -> Iterator[str]:
    status = case.row.status
    if case.mails and status not in ("succeeded", "unknown", "executing"):
        yield f"{status}, but the relay has it"
    elif not has_cause(case):
        yield f"{status} ({case.row.reason}), and nothing that happened explains that"


def has_cause(case: Case) -> bool:
    proposal, history = case.proposal, case.history
    claimed = max(case.row.claims, default=math.inf)
    # Before RCPT the relay cannot tell whose mail it is dealing with.
    mishaps = [
        mishap
        for mishap in history.mishaps
        if claimed <= mishap.at <= claimed + SEND_SECONDS and set(mishap.recipients) <= set(proposal.recipients)
    ]
    match case.row.status:
        case "succeeded":
            return any(mail.is_confirmed for mail in case.mails)
        case "failed":
            return any(mishap.kind == "5xx" for mishap in mishaps)
        case "unknown":
            return any(m.phase in ("body", "dot") and m.kind in ("drop", "hang") for m in mishaps) or any(
                outage.start - SEND_SECONDS <= claimed <= outage.end for outage in history.outages
            )
        case "invalidated":
            return proposal.grants.get(case.row.reason or "") in history.revocations
        case "cancelled":
            return bool(proposal.steps_of("cancel", "done", "lost"))
        case "rejected":
            return bool(proposal.steps_of("reject", "done", "lost"))
        case status:
            return status in ("pending", "approved", "executing")


RULES = (unapproved, twice, altered, claimed_late, lost, untrue_status)
