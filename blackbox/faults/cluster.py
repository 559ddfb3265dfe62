"""Three nodes, each behind its own database proxy, and what can be done to them."""

import random
import signal
import subprocess
import threading
import time
from dataclasses import dataclass, field

from ..harness.installation import CommandError, Node
from .checker import Violation
from .history import Outage
from .proxy import Proxy

# The long one outlasts a lease of 15 s.
FREEZES = {"freeze_short": 1.5, "freeze_long": 17}
NODE_FAULTS = ("kill", "terminate", "cut_database", *FREEZES)
LONGEST_DRAIN = 40


@dataclass
class Member:
    node: Node
    proxy: Proxy
    busy: threading.Lock = field(default_factory=threading.Lock)
    is_down: bool = False


@dataclass
class Cluster:
    members: list[Member]
    outages: list[Outage]
    violations: list[Violation] = field(default_factory=list)

    def url(self, chance: random.Random) -> str:
        """Like a load balancer, it avoids a node once that is known to be down."""
        return chance.choice([member for member in self.members if not member.is_down] or self.members).node.url

    def strike(self, kind: str, chance: random.Random) -> None:
        free = [member for member in self.members if not member.busy.locked()]
        member = chance.choice(free or self.members)
        with member.busy:
            # An idle node has nothing to lose, so the fault falls within a send of this node's.
            member.proxy.claim_committed.clear()
            member.proxy.claim_committed.wait(1)
            time.sleep(chance.uniform(0, 0.04))
            self.expect_running(member.node)
            member.is_down, start = True, time.time()
            self._inflict(kind, member)
            member.is_down = False
            self.outages.append(Outage(kind, start, time.time()))

    def expect_running(self, node: Node) -> None:
        if not node.is_running:
            last_words = f"exit code {node.process.returncode} after {node.log.read_text()[-300:]}"
            self.violations.append(Violation("crashed", node.url, last_words))
            _restart(node)

    def _inflict(self, kind: str, member: Member) -> None:
        node = member.node
        if kind == "cut_database":
            member.proxy.cut_all()
        elif kind in FREEZES:
            node.process.send_signal(signal.SIGSTOP)
            time.sleep(FREEZES[kind])
            node.process.send_signal(signal.SIGCONT)
        else:
            if kind == "terminate":
                self._drain(node)
            node.kill()
            _restart(node)

    def _drain(self, node: Node) -> None:
        node.process.terminate()
        try:
            if code := node.process.wait(LONGEST_DRAIN):
                self.violations.append(Violation("no_drain", node.url, f"exit code {code} after SIGTERM"))
        except subprocess.TimeoutExpired:
            self.violations.append(Violation("no_drain", node.url, f"running {LONGEST_DRAIN} s after SIGTERM"))


def _restart(node: Node) -> None:
    try:
        node.start()
    except CommandError:
        # A fault in the proxy can hit a node as it starts.
        node.start()
