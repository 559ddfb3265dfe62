from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from .checker import Violation
from .history import History

SHOWN = 10


def tally(items: Iterable[str]) -> str:
    counts = Counter(items)
    parts = ", ".join(f"{name} {count}" for name, count in counts.most_common())
    return f"{counts.total()} ({parts})" if counts else "0"


@dataclass(frozen=True)
class Report:
    history: History
    races: list[str]
    violations: list[Violation]
    seconds: float

    @property
    def faults(self) -> list[str]:
        """Those that really fell."""
        mishaps = [f"relay_{mishap.phase}_{mishap.kind}" for mishap in self.history.mishaps]
        return [outage.kind for outage in self.history.outages] + mishaps

    def __str__(self) -> str:
        history = self.history
        lines = [
            f"proposals     {tally(row.status for row in history.rows.values())}",
            f"at the relay  {len(history.mails)}",
            f"node faults   {tally(outage.kind for outage in history.outages)}",
            f"relay faults  {tally(mishap.phase for mishap in history.mishaps)}",
            f"held claims   {tally(self.races)}",
            f"seconds       {self.seconds:.0f}",
            f"violations    {tally(violation.rule for violation in self.violations)}",
            *(f"  {found.rule}: {found.subject}: {found.detail}" for found in self.violations[:SHOWN]),
        ]
        return "\n".join(lines)
