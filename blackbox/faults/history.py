"""What three witnesses saw: the driver, the database and the relay. Times are of one machine's wall clock."""

from dataclasses import dataclass, field
from typing import Literal

from ..harness.relay import Mail, Mishap

Action = Literal["approve", "reject", "undo", "cancel"]
# A lost request may still take effect, and at any later time.
Answer = Literal["done", "refused", "lost"]


@dataclass(frozen=True)
class Step:
    action: Action
    answer: Answer
    asked_at: float
    answered_at: float


@dataclass
class Proposal:
    """One that the server acknowledged. Its first recipient is nobody else's."""

    id: str
    sender: str
    recipients: tuple[str, ...]
    subject: str
    text: str
    payload_sha256: str
    # The grants that it rests on, by the reason code that the loss of each one gives.
    grants: dict[str, str]
    steps: list[Step] = field(default_factory=list)

    def steps_of(self, action: Action, *answers: Answer) -> list[Step]:
        return [step for step in self.steps if step.action == action and step.answer in answers]


@dataclass
class Row:
    """A proposal as the database has it at the end, with the commit time of each claim."""

    status: str
    reason: str | None = None
    claims: list[float] = field(default_factory=list)


@dataclass(frozen=True)
class Outage:
    """A fault of a node or of its way to the database."""

    kind: str
    start: float
    end: float


@dataclass
class History:
    proposals: list[Proposal] = field(default_factory=list)
    rows: dict[str, Row] = field(default_factory=dict)
    mails: list[Mail] = field(default_factory=list)
    mishaps: list[Mishap] = field(default_factory=list)
    outages: list[Outage] = field(default_factory=list)
    # When each grant was taken away: its commit time, or its acknowledgement if the database lost it.
    revocations: dict[str, float] = field(default_factory=dict)
