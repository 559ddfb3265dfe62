import socket
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def poll(condition: Callable[[], T | None], seconds: float, every: float = 0.02) -> T | None:
    """Returns the condition's first true value, or None once the time is up."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            return None
        time.sleep(every)
    return value


def wait_for(what: str, condition: Callable[[], T | None], seconds: float = 30) -> T:
    value = poll(condition, seconds)
    if value is None:
        raise TimeoutError(f"waited {seconds} s for {what}")
    return value


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])
