"""One Countersign: a database, a data directory, and the commands and nodes that share them."""

import os
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from .postgres import Database
from .waiting import free_port, is_listening, wait_for

ROOT = Path(__file__).parents[2]
BINARY = Path(os.environ.get("COUNTERSIGN_BINARY", ROOT / "target/debug/countersign")).resolve()


class CommandError(Exception):
    pass


class Node:
    def __init__(self, environment: dict[str, str], folder: Path) -> None:
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.log = folder / f"node-{self.port}.log"
        self._environment = {"COUNTERSIGN_PUBLIC_URL": self.url} | environment
        self.start()

    def start(self) -> None:
        command = [str(BINARY), "serve", "--listen", f"127.0.0.1:{self.port}"]
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(command, env=self._environment, stdout=log, stderr=log)
        try:
            wait_for("the node to listen", lambda: not self.is_running or is_listening(self.port))
        except BaseException:
            self.kill()
            raise
        if not self.is_running:
            raise CommandError(self.log.read_text()[-2000:])

    @property
    def is_running(self) -> bool:
        return self.process.poll() is None

    def stop(self) -> int:
        self.process.terminate()
        return self.process.wait(40)

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


@dataclass
class Site:
    """Without a database of its own choosing, Countersign runs a private one in the data directory."""

    folder: Path
    settings: dict[str, str] = field(default_factory=dict)
    nodes: list[Node] = field(default_factory=list)

    @property
    def data(self) -> Path:
        return self.folder / "data"

    def environment(self) -> dict[str, str]:
        return {
            "PATH": os.environ["PATH"],
            "COUNTERSIGN_DATA_DIR": str(self.data),
            "COUNTERSIGN_ALLOW_NETWORKS": "127.0.0.1/32",
            **self.settings,
        }

    def run(self, *arguments: str, stdin: str = "") -> str:
        done = subprocess.run(
            [BINARY, *arguments], env=self.environment(), input=stdin, capture_output=True, text=True, timeout=60
        )
        if done.returncode != 0:
            raise CommandError(f"{' '.join(arguments)}: {done.stdout}{done.stderr.strip()}")
        return done.stdout.strip()

    def serve(self, **settings: str) -> Node:
        self.nodes.append(Node(self.environment() | settings, self.folder))
        return self.nodes[-1]


@dataclass(kw_only=True)
class Installation(Site):
    database: Database

    def environment(self) -> dict[str, str]:
        return super().environment() | {"DATABASE_URL": self.database.url}

    def start_node(self, through_port: int | None = None) -> Node:
        """`through_port` is that of a proxy in front of the database."""
        return self.serve(DATABASE_URL=Database(through_port or self.database.port, self.database.name).url)


@contextmanager
def installation(postgres: Database, **settings: str) -> Iterator[Installation]:
    with tempfile.TemporaryDirectory(prefix="countersign-") as folder:
        made = Installation(Path(folder), settings, database=postgres.create_another())
        try:
            yield made
        finally:
            for node in made.nodes:
                node.kill()
