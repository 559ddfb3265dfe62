import secrets
import threading
from abc import ABC, abstractmethod
from contextlib import ExitStack
from typing import Literal, Self

from ..harness.agent import Json

Moment = Literal["before", "after"]


class Target(ABC):
    system: str
    url: str
    allowed: list[str]

    def __init__(self) -> None:
        self.name = f"{self.system}-{secrets.token_hex(4)}"
        self.secret = f"{secrets.token_hex(8)}/{secrets.token_hex(8)}"
        self.is_down = False
        self._stack = ExitStack()
        self._stall: Moment | None = None
        self._stalled, self._released = threading.Event(), threading.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.release()
        self._stack.close()

    def request(self, kind: str, **arguments: object) -> Json:
        return {"kind": kind, "arguments": {"connection": self.name} | arguments}

    @abstractmethod
    def effects(self) -> int:
        """How many changes Countersign has made here."""

    def go_down(self) -> None:
        self.is_down = True

    def stall(self, moment: Moment) -> None:
        """The next change hangs, just before or just after it takes effect. It never gets further."""
        self._stall = moment

    def is_stalled(self) -> bool:
        return self._stalled.is_set()

    def release(self) -> None:
        self._released.set()

    def _stalls(self, moment: Moment) -> bool:
        if self._stall != moment:
            return False
        self._stall = None
        self._stalled.set()
        return self._released.wait()
