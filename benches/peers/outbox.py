"""What the peers share. `cargo bench -- cycles latency` starts each with an empty database and a relay of its own."""

import smtplib
import sys
import time
import uuid
from collections.abc import Callable

DATABASE, RELAY, MEASURE = sys.argv[1:4]
WARM_UP, SAMPLES = 20, 300
TEXT = "Thank you for writing. We have looked at your order, and sent a refund.\r\n" * 28

# Proposes a mail, calls its argument while the mail waits, and then approves and sends it.
Cycle = Callable[[Callable[[], None]], None]


def new_mail() -> dict[str, str]:
    return {"order": uuid.uuid4().hex, "to": "customer@example.com", "text": TEXT}


class Outbox:
    """A connection to the relay that stays open."""

    def __init__(self) -> None:
        self.relay, self.stamp = smtplib.SMTP(RELAY), ""

    def send(self, order: str, to: str, text: str) -> None:
        self.relay.sendmail("support@acme.example", to, f"{self.stamp}To: {to}\r\nSubject: Order {order}\r\n\r\n{text}")

    def time_unloaded(self, cycle: Cycle) -> None:
        """Each mail tells the relay when its approval began."""

        def read() -> None:
            time.sleep(0.01)
            self.stamp = f"Approved-At: {time.time_ns()}\r\n"

        for _ in range(SAMPLES):
            cycle(read)


def warm_up(cycle: Cycle) -> None:
    for _ in range(WARM_UP):
        cycle(lambda: None)
