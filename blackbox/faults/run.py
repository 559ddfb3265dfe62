"""One run: start everything, load it while faults fall, let it settle, and judge."""

import random
import time
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass

from ..harness.installation import installation
from ..harness.postgres import scratch_postgres
from ..harness.relay import Relay
from ..harness.servers import tcp_server
from ..harness.tenant import Tenant
from ..harness.waiting import poll
from . import evidence
from .checker import check
from .client import Client, shared_http
from .cluster import Cluster, Member
from .history import History
from .proxy import Proxy, Sabotage
from .report import Report
from .schedule import schedule
from .workload import Batch, Desk, Workload

NODES = 3
DRIVERS = 6
BATCH = 10
# With an undo window, approved work waits, and so a revocation has something to invalidate.
UNDO_WINDOWS = ("0s", "0s", "1s")
# The faults are spread over this share of the load, so that the last ones still meet traffic.
FAULTY_SHARE = 0.7
LONGEST_SETTLING = 180


@dataclass(frozen=True)
class Options:
    seed: int
    proposals: int
    faults: int
    remove_gate: bool = False

    def chance(self, purpose: str) -> random.Random:
        return random.Random(f"{self.seed}/{purpose}")


def run(options: Options) -> Report:
    began, relay = time.monotonic(), Relay(latency=0.03)
    history = History(mails=relay.mails, mishaps=relay.mishaps)
    sabotage = Sabotage(history.outages, options.remove_gate)
    with ExitStack() as stack:
        postgres = stack.enter_context(scratch_postgres())
        relay_port = stack.enter_context(tcp_server(relay.converse))
        proxies = [Proxy(postgres.port, sabotage) for _ in range(NODES)]
        ports = [stack.enter_context(tcp_server(proxy.converse)) for proxy in proxies]
        countersign = stack.enter_context(installation(postgres, COUNTERSIGN_SEND_TIMEOUT="3s"))
        workload = Workload(history, sabotage, countersign.database)
        tenants = [Tenant(countersign, window) for window in UNDO_WINDOWS]
        for tenant in tenants:
            tenant.add_sender(relay_port)
        members = [Member(countersign.start_node(port), proxy) for port, proxy in zip(ports, proxies, strict=True)]
        cluster = Cluster(members, history.outages)
        client = Client(stack.enter_context(shared_http()), cluster, options.chance("nodes"))

        _load(options, workload, [Desk.open(tenant, client) for tenant in tenants], client, relay)
        relay.disarm()
        workload.sabotage.losses.clear()
        poll(lambda: evidence.is_settled(countersign.database), LONGEST_SETTLING, every=0.5)
        # With the nodes gone, the relay's log and the database describe the same moment.
        for member in members:
            cluster.expect_running(member.node)
            member.node.kill()
        evidence.read_into(history, countersign.database)
    return Report(history, workload.races, cluster.violations + check(history), time.monotonic() - began)


def _load(options: Options, workload: Workload, desks: list[Desk], client: Client, relay: Relay) -> None:
    def run_batch(number: int, first: int) -> None:
        batch = Batch(workload, desks[number % len(desks)], client, number)
        batch.run(min(BATCH, options.proposals - first), options.chance(f"batch {number}"))

    drivers, strikers = ThreadPoolExecutor(DRIVERS), ThreadPoolExecutor(NODES)
    try:
        batches = [drivers.submit(run_batch, *start) for start in enumerate(range(0, options.proposals, BATCH))]
        strikes = []
        for number, kind in enumerate(schedule(options.faults, options.chance("faults"))):
            _wait_for_progress(workload, FAULTY_SHARE * options.proposals * (number + 1) / options.faults, batches)
            match kind.split("_", 1):
                case ["relay", mishap]:
                    relay.arm(*mishap.split("_"))
                case ["lose", loss]:
                    workload.sabotage.losses.append(loss)
                case _:
                    strikes.append(strikers.submit(client.cluster.strike, kind, options.chance(f"fault {number}")))
        for task in batches + strikes:
            task.result()
    finally:
        drivers.shutdown(cancel_futures=True)
        strikers.shutdown(cancel_futures=True)


def _wait_for_progress(workload: Workload, decided: float, batches: list[Future[None]]) -> None:
    if not poll(lambda: len(workload.decided) >= decided, 120):
        causes = (batch.exception() for batch in batches if batch.done())
        raise TimeoutError("the load has stalled") from next(filter(None, causes), None)
