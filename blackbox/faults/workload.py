"""Proposes and decides in small batches. In each batch, something is taken away while a claim is held open."""

import hashlib
import random
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field

from ..harness.agent import email
from ..harness.installation import CommandError
from ..harness.postgres import Database
from ..harness.tenant import SENDER, Tenant
from ..harness.waiting import poll
from .client import Client
from .history import Action, History, Proposal
from .proxy import LONGEST_HOLD, Sabotage, Trap

RACES = ("approver_revoked", "agent_revoked", "target_changed", "approver_revoked", "agent_revoked", "cancel", "undo")
PLANS: dict[tuple[Action, ...], int] = {
    ("approve",): 76,
    ("approve", "cancel"): 8,
    ("approve", "undo"): 4,
    ("approve", "undo", "approve"): 4,
    ("approve", "reject"): 4,
    (): 4,
}
IS_BLOCKING = """
    select 1 from pg_stat_activity holder, pg_stat_activity waiter
    where holder.client_port = %s and waiter.wait_event_type = 'Lock' and holder.pid = any(pg_blocking_pids(waiter.pid))
"""


def bearer(key: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {key}"}


@dataclass
class Desk:
    """A tenant, with those of its people and keys that are never revoked."""

    tenant: Tenant
    agent: dict[str, str]
    reporter: dict[str, str]
    reviewer: dict[str, str]

    @classmethod
    def open(cls, tenant: Tenant, client: Client) -> "Desk":
        keys = tenant.add_agent("steady"), tenant.add_agent("reporter", "report-targets")
        return cls(tenant, bearer(keys[0]), bearer(keys[1]), client.sign_in(tenant.add_reviewer("steady")))


@dataclass
class Workload:
    history: History
    sabotage: Sabotage
    database: Database
    decided: list[str] = field(default_factory=list)
    races: list[str] = field(default_factory=list)


class Batch:
    def __init__(self, workload: Workload, desk: Desk, client: Client, number: int) -> None:
        self.workload, self.desk, self.client = workload, desk, client
        self.name, self.race = f"batch-{number}", RACES[number % len(RACES)]
        self.agent, self.reviewer = desk.agent, desk.reviewer
        self.digests: dict[str, str] = {}
        self.grant = self.name
        if self.race == "approver_revoked":
            self.grant = desk.tenant.add_reviewer(self.name)
            self.reviewer = client.sign_in(self.grant)
        elif self.race == "agent_revoked":
            self.agent = bearer(desk.tenant.add_agent(self.name))
        elif self.race == "target_changed":
            self.grant = hashlib.sha256(self.name.encode()).hexdigest()
            client.report(desk.reporter, self.name, "first")

    def run(self, size: int, chance: random.Random) -> None:
        proposals = [self.propose(index) for index in range(size)]
        plans = chance.choices(list(PLANS), list(PLANS.values()), k=size)
        victim = proposals[chance.randrange(size // 2, size)]
        with ThreadPoolExecutor(2) as pool:
            races = []
            for proposal, plan in zip(proposals, plans, strict=True):
                if proposal is victim:
                    races.append(pool.submit(self.run_race, victim, lambda: pool.submit(self.take_away, victim)))
                else:
                    for action in plan:
                        self.act(action, proposal)
                        time.sleep(chance.uniform(0, 0.02))
                self.workload.decided.append(proposal.id)
            races[0].result().result()

    def propose(self, index: int) -> Proposal:
        name = f"{self.name}-{index}"
        to, bcc = f"{name}@customer.example", f"{name}@archive.example"
        subject, text = f"Rückerstattung {name}", f"Dear {name},\n.\n..a line that SMTP must stuff\n{'long ' * 40}end"
        request = email(to=[to], bcc=[bcc], subject=subject, text=text)
        request["target"] = {"id": self.name, "revision": "first"}
        stored = self.client.propose(self.agent, request, name)
        self.digests[stored["id"]] = stored["digest"]
        grants = {self.race: self.grant}
        proposal = Proposal(stored["id"], SENDER, (to, bcc), subject, text, stored["payload_sha256"], grants)
        self.workload.history.proposals.append(proposal)
        return proposal

    def act(self, action: Action, proposal: Proposal) -> None:
        headers = self.agent if action == "cancel" else self.reviewer
        self.client.act(action, proposal, headers, self.digests[proposal.id])

    def run_race(self, victim: Proposal, start_rival: Callable[[], Future[None]]) -> Future[None]:
        """
        claim:  checks pass ... held by the proxy ............ commits
        rival:                  starts ... waits for a lock ........... commits

        Where the lock is missing the rival commits first, and the checker sees that.
        """
        # An approval that makes its own claim is answered only once the trap has let go.
        with ThreadPoolExecutor(1) as beside, self.workload.sabotage.trap(victim.id) as trap:
            approval = beside.submit(self.act, "approve", victim)
            is_held = trap.sprung.wait(3)
            if not is_held:
                approval.result()
            rival = start_rival()
            if is_held:
                self.wait_until_done_or_blocked(rival, trap)
                self.workload.races.append(self.race)
        approval.result()
        return rival

    def wait_until_done_or_blocked(self, rival: Future[None], trap: Trap) -> None:
        with self.workload.database.connect() as connection:
            poll(lambda: rival.done() or connection.execute(IS_BLOCKING, [trap.client_port]).fetchone(), LONGEST_HOLD)

    def take_away(self, victim: Proposal) -> None:
        if self.race in ("cancel", "undo"):
            self.act("cancel" if self.race == "cancel" else "undo", victim)
            return
        # A command can time out behind a frozen node. The database then says whether it took effect.
        with suppress(CommandError):
            if self.race == "approver_revoked":
                self.desk.tenant.run("member", "remove", self.grant)
            elif self.race == "agent_revoked":
                self.desk.tenant.run("agent", "revoke", self.grant)
            else:
                self.client.report(self.desk.reporter, self.name, "changed")
            self.workload.history.revocations[self.grant] = time.time()
