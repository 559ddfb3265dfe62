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

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()


@dataclass
class Installation:
    database: Database
    folder: Path
    settings: dict[str, str]
    nodes: list[Node] = field(default_factory=list)

    def _environment(self, database: Database) -> dict[str, str]:
        return {
            "PATH": os.environ["PATH"],
            "DATABASE_URL": database.url,
            "COUNTERSIGN_DATA_DIR": str(self.folder / "data"),
            "COUNTERSIGN_ALLOW_NETWORKS": "127.0.0.1/32",
            **self.settings,
        }

    def run(self, *arguments: str, stdin: str = "") -> str:
        environment = self._environment(self.database)
        done = subprocess.run(
            [BINARY, *arguments], env=environment, input=stdin, capture_output=True, text=True, timeout=60
        )
        if done.returncode != 0:
            raise CommandError(f"{' '.join(arguments)}: {done.stderr.strip()}")
        return done.stdout.strip()

    def start_node(self, through_port: int | None = None) -> Node:
        """`through_port` is that of a proxy in front of the database."""
        database = Database(through_port or self.database.port, self.database.name)
        node = Node(self._environment(database), self.folder)
        self.nodes.append(node)
        return node


@contextmanager
def installation(postgres: Database, **settings: str) -> Iterator[Installation]:
    with tempfile.TemporaryDirectory(prefix="countersign-") as folder:
        made = Installation(postgres.create_another(), Path(folder), settings)
        try:
            yield made
        finally:
            for node in made.nodes:
                node.kill()
