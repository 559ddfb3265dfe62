"""Stands between a node and PostgreSQL, and reads enough of the protocol to strike at a chosen statement."""

import socket
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from io import BufferedReader

from .history import Outage

# Once it has made every check, a transaction writes its events. Their types say what it is.
MARKS = {
    b'"type":"proposal.executing"': "claim",
    b'"type":"proposal.succeeded"': "finish",
    b'"type":"proposal.failed"': "finish",
    b'"type":"proposal.unknown"': "finish",
}
GATE = b"pg_advisory_xact_lock_shared"
LOSSES = ("reply", "commit_reply", "claim_commit", "claim_commit_reply", "finish_commit", "finish_commit_reply")
CLAIM_DELAY = 0.01
LONGEST_HOLD = 4
SILENCE = 1


@dataclass
class Trap:
    """Holds one proposal's claim between its checks and its commit."""

    sprung: threading.Event = field(default_factory=threading.Event)
    released: threading.Event = field(default_factory=threading.Event)
    # The held connection, as pg_stat_activity names it.
    client_port: int = 0


@dataclass
class Sabotage:
    """What the proxies of all nodes are to do."""

    outages: list[Outage]
    removes_gate: bool = False
    losses: list[str] = field(default_factory=list)
    traps: dict[bytes, Trap] = field(default_factory=dict)

    @contextmanager
    def trap(self, proposal: str) -> Iterator[Trap]:
        key = uuid.UUID(proposal).bytes
        trap = self.traps[key] = Trap()
        try:
            yield trap
        finally:
            del self.traps[key]
            trap.released.set()

    def take_loss(self, *kinds: str) -> str | None:
        for kind in kinds:
            with suppress(ValueError):
                self.losses.remove(kind)
                self.outages.append(Outage(f"lose_{kind}", time.time(), time.time() + SILENCE))
                return kind
        return None


class Proxy:
    def __init__(self, database_port: int, sabotage: Sabotage) -> None:
        self.database_port, self.sabotage = database_port, sabotage
        self.claim_committed = threading.Event()
        self._links: set[_Link] = set()

    def cut_all(self) -> None:
        for link in self._links.copy():
            link.cut()

    def converse(self, client: socket.socket) -> None:
        with socket.create_connection(("127.0.0.1", self.database_port)) as server, client.makefile("rb") as requests:
            server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            link = _Link(self, client, server)
            self._links.add(link)
            replies = threading.Thread(target=link.pass_replies, daemon=True)
            replies.start()
            try:
                link.pass_requests(requests)
            finally:
                link.cut()
                replies.join()
                self._links.discard(link)


def _read_sized(stream: BufferedReader) -> bytes:
    length = stream.read(4)
    if len(length) < 4:
        raise EOFError
    return length + stream.read(int.from_bytes(length) - 4)


class _Link:
    def __init__(self, proxy: Proxy, client: socket.socket, server: socket.socket) -> None:
        self.proxy, self.sabotage, self.client, self.server = proxy, proxy.sabotage, client, server
        self.is_deaf = False
        self.transaction = "other"

    def cut(self) -> None:
        for end in (self.client, self.server):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def pass_replies(self) -> None:
        with suppress(OSError):
            while data := self.server.recv(65536):
                if not self.is_deaf:
                    self.client.sendall(data)
        self.cut()

    def pass_requests(self, requests: BufferedReader) -> None:
        self.server.sendall(_read_sized(requests))
        unsent = b""
        while tag := requests.read(1):
            message = _read_sized(requests)
            loss = self.inspect(tag, message[4:])
            if tag == b"Q" and self.sabotage.removes_gate:
                message = message.replace(GATE, b"abs".rjust(len(GATE)))
            unsent += tag + message
            if loss:
                return self.lose(unsent if loss.endswith("reply") else b"")
            # Parse, Bind, Describe, Execute and Close wait for their Sync, which saves most of the writes.
            if tag not in b"PBDEC":
                self.server.sendall(unsent)
                unsent = b""
        return None

    def lose(self, delivered: bytes) -> None:
        self.is_deaf = True
        self.server.sendall(delivered)
        time.sleep(SILENCE)

    def inspect(self, tag: bytes, body: bytes) -> str | None:
        """Returns the loss that this message is to suffer."""
        if tag == b"B" and (mark := next((mark for words, mark in MARKS.items() if words in body), None)):
            self.transaction = mark
            if mark == "claim":
                self.hold(body)
        elif tag == b"Q" and body.upper().startswith((b"COMMIT", b"ROLLBACK")):
            ended, self.transaction = self.transaction, "other"
            if body.upper().startswith(b"COMMIT"):
                if ended == "claim":
                    self.proxy.claim_committed.set()
                return self.sabotage.take_loss(f"{ended}_commit", f"{ended}_commit_reply", "commit_reply")
        elif tag == b"S" and self.transaction != "other":
            return self.sabotage.take_loss("reply")
        return None

    def hold(self, parameters: bytes) -> None:
        time.sleep(CLAIM_DELAY)
        deadline = time.monotonic() + LONGEST_HOLD
        traps = [trap for proposal, trap in self.sabotage.traps.copy().items() if proposal in parameters]
        for trap in traps:
            trap.client_port = self.server.getsockname()[1]
            trap.sprung.set()
        for trap in traps:
            trap.released.wait(deadline - time.monotonic())
