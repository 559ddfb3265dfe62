"""The benchmark's cycle through CTRLRun, a library that also stores an approval before it acts.

`cargo bench -- cycles latency` starts this with an empty database and its own relay. For `rate`, it prints the cycles a
second. For `latency`, it runs unloaded cycles, each of whose mails tells the relay when its approval began.
"""

import smtplib
import sys
import time
import uuid
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import ctrlrun
from ctrlrun.postgres import PostgresStateStore

DATABASE, RELAY, MEASURE = sys.argv[1:4]
# Its best on two cores.
PROCESSES, THREADS = 2, 2
SECONDS, SAMPLES = 10, 300
TEXT = "Thank you for writing. We have looked at your order, and sent a refund.\r\n" * 28
POLICY = '{schema: ctrlrun.policy/v2, actions: {mail: {effect: "mail:{order}", rules: [{decision: approve}]}}}'


class Desk:
    """An agent and its reviewer, with a database connection and a relay connection that stay open."""

    def __init__(self) -> None:
        self.store, self.relay, self.stamp = PostgresStateStore(DATABASE), smtplib.SMTP(RELAY), ""
        control = ctrlrun.Control(ctrlrun.Policy.from_yaml(POLICY), self.store)
        self.guarded_send = ctrlrun.protect("mail", control=control)(self.send)

    def send(self, order: str, to: str, text: str) -> None:
        self.relay.sendmail("support@acme.example", to, f"{self.stamp}To: {to}\r\nSubject: Order {order}\r\n\r\n{text}")

    def cycle(self, pause: float = 0) -> None:
        mail = {"order": uuid.uuid4().hex, "to": "customer@example.com", "text": TEXT}
        with ctrlrun.context(agent="writer"):
            try:
                self.guarded_send(**mail)
                sys.exit("It sent without an approval.")
            except ctrlrun.ApprovalRequired as waiting:
                request = waiting.request_id
            if pause:
                time.sleep(pause)
                self.stamp = f"Approved-At: {time.time_ns()}\r\n"
            self.store.grant_approval(request, "reviewer")
            with ctrlrun.with_approval(request):
                self.guarded_send(**mail)


def warm_desk() -> Desk:
    desk = Desk()
    for _ in range(20):
        desk.cycle()
    return desk


def rate_of_thread(_: int) -> float:
    desk, cycles = warm_desk(), 0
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
        alone = warm_desk()
        for _ in range(SAMPLES):
            alone.cycle(pause=0.01)
