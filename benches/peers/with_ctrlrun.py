"""The cycle through CTRLRun, which has the highest rate of the libraries that store an approval before they act."""

import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import ctrlrun
from ctrlrun.postgres import PostgresStateStore

from .outbox import DATABASE, MEASURE, Outbox, new_mail, warm_up

# Its best on two cores.
PROCESSES, THREADS = 2, 2
SECONDS = 10
POLICY = '{schema: ctrlrun.policy/v2, actions: {mail: {effect: "mail:{order}", rules: [{decision: approve}]}}}'


class Desk:
    """An agent and its reviewer, with a database connection that stays open."""

    def __init__(self) -> None:
        self.store, self.outbox = PostgresStateStore(DATABASE), Outbox()
        control = ctrlrun.Control(ctrlrun.Policy.from_yaml(POLICY), self.store)
        self.guarded_send = ctrlrun.protect("mail", control=control)(self.outbox.send)
        warm_up(self.cycle)

    def cycle(self, read: Callable[[], None] = lambda: None) -> None:
        mail = new_mail()
        with ctrlrun.context(agent="writer"):
            try:
                self.guarded_send(**mail)
                sys.exit("It sent without an approval.")
            except ctrlrun.ApprovalRequired as waiting:
                request = waiting.request_id
            read()
            self.store.grant_approval(request, "reviewer")
            with ctrlrun.with_approval(request):
                self.guarded_send(**mail)


def rate_of_thread(_: int) -> float:
    desk, cycles = Desk(), 0
    began = time.monotonic()
    while time.monotonic() - began < SECONDS:
        desk.cycle()
        cycles += 1
    return cycles / (time.monotonic() - began)


def rate_of_process(_: int) -> float:
    with ThreadPoolExecutor(THREADS) as threads:
        return sum(threads.map(rate_of_thread, range(THREADS)))


if __name__ == "__main__":
    PostgresStateStore(DATABASE).close()
    if MEASURE == "rate":
        with ProcessPoolExecutor(PROCESSES) as processes:
            print(round(sum(processes.map(rate_of_process, range(PROCESSES)))))
    else:
        alone = Desk()
        alone.outbox.time_unloaded(alone.cycle)
