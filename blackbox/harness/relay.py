"""An SMTP relay that records what it is given, and misbehaves on request."""

import email.policy
import socket
import threading
import time
from dataclasses import dataclass
from email.message import EmailMessage

PHASES = ("greeting", "ehlo", "mail", "rcpt", "data", "body", "dot")
MISHAPS = ("4xx", "5xx", "drop", "hang")
REFUSALS = {"4xx": "451 4.3.0 Try again later", "5xx": "554 5.7.1 Refused"}


def parse_mail(data: bytes) -> EmailMessage:
    return email.message_from_bytes(data, policy=email.policy.default)


@dataclass(frozen=True)
class Mail:
    """A message that arrived whole and was not refused. Without `is_confirmed`, the relay gave no answer."""

    at: float
    sender: str
    recipients: tuple[str, ...]
    data: bytes
    is_confirmed: bool = True

    @property
    def payload(self) -> bytes:
        """All but the Date line, which is stamped at sending."""
        return self.data.partition(b"\r\n")[2] if self.data.startswith(b"Date: ") else b""


@dataclass(frozen=True)
class Mishap:
    at: float
    phase: str
    kind: str
    recipients: tuple[str, ...]


class Relay:
    def __init__(self, latency: float = 0) -> None:
        self.latency = latency
        self.mails: list[Mail] = []
        self.mishaps: list[Mishap] = []
        self._armed: dict[str, list[str]] = {phase: [] for phase in PHASES}
        self._lock = threading.Lock()

    def arm(self, phase: str, kind: str) -> None:
        """The next conversation to reach `phase` meets this mishap."""
        with self._lock:
            self._armed[phase].append(kind)

    def disarm(self) -> None:
        with self._lock:
            self._armed = {phase: [] for phase in PHASES}

    def wants_new_connections(self) -> bool:
        return bool(self._armed["greeting"] or self._armed["ehlo"])

    def take_mishap(self, phase: str, recipients: tuple[str, ...]) -> str | None:
        with self._lock:
            if not self._armed[phase]:
                return None
            self.mishaps.append(Mishap(time.time(), phase, self._armed[phase].pop(0), recipients))
            return self.mishaps[-1].kind

    def converse(self, client: socket.socket) -> None:
        conversation = _Conversation(self, client)
        with conversation.lines:
            conversation.run()


class _Conversation:
    def __init__(self, relay: Relay, client: socket.socket) -> None:
        self.relay, self.client, self.lines = relay, client, client.makefile("rb")
        self.sender = ""
        self.recipients: tuple[str, ...] = ()

    def run(self) -> None:
        self.answer("greeting", "220 relay.example")
        while True:
            line = self.read().decode()
            verb, address = line[:4].upper(), line.partition("<")[2].partition(">")[0]
            if verb == "EHLO":
                self.answer("ehlo", "250 relay.example")
            elif verb == "MAIL":
                # A kept connection is never greeted again, so it is closed as an idle one would be.
                if self.sender and self.relay.wants_new_connections():
                    return
                self.sender, self.recipients = address, ()
                self.answer("mail", "250 OK")
            elif verb == "RCPT":
                self.recipients += (address,)
                self.answer("rcpt", "250 OK")
            elif verb == "DATA":
                self.answer("data", "354 Go on")
                self.receive()
            elif verb == "QUIT":
                self.say("221 Bye")
                return
            else:
                self.say("250 OK")

    def receive(self) -> None:
        lines = [self.read()]
        self.suffer(self.relay.take_mishap("body", self.recipients))
        while (line := self.read()) != b".\r\n":
            lines.append(line.removeprefix(b"."))
        mishap = self.relay.take_mishap("dot", self.recipients)
        if mishap not in REFUSALS:
            self.relay.mails.append(Mail(time.time(), self.sender, self.recipients, b"".join(lines), mishap is None))
        self.suffer(mishap)
        time.sleep(self.relay.latency)
        self.say("250 Queued")

    def answer(self, phase: str, reply: str) -> None:
        mishap = self.relay.take_mishap(phase, self.recipients)
        # The conversation goes on after a refused recipient, so that sending to the others would show.
        if phase == "rcpt" and mishap in REFUSALS:
            self.recipients = self.recipients[:-1]
            self.say(REFUSALS[mishap])
        else:
            self.suffer(mishap)
            self.say(reply)

    def suffer(self, mishap: str | None) -> None:
        if mishap is None:
            return
        if mishap in REFUSALS:
            self.say(REFUSALS[mishap])
        if mishap != "drop":
            self.lines.read()
        raise EOFError

    def read(self) -> bytes:
        line = self.lines.readline()
        if not line.endswith(b"\n"):
            raise EOFError
        return line

    def say(self, reply: str) -> None:
        self.client.sendall(f"{reply}\r\n".encode())
