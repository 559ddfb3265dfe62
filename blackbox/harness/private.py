"""A Countersign that runs its own PostgreSQL."""

import os
import signal
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg

from .installation import Site
from .waiting import wait_for


class PrivateSite(Site):
    def postgres_pid(self) -> int | None:
        with suppress(FileNotFoundError):
            return int((self.data / "postgres/data/postmaster.pid").read_text().split()[0])
        return None

    def postgres_setting(self, name: str) -> str:
        with psycopg.connect(host=str(self.data / "postgres"), user="countersign", dbname="postgres") as connection:
            return str(connection.execute("select current_setting(%s)", [name]).fetchall()[0][0])


@contextmanager
def private_site() -> Iterator[PrivateSite]:
    with tempfile.TemporaryDirectory(prefix="countersign-") as folder:
        # Under root, PostgreSQL runs as another user, who has to get in.
        Path(folder).chmod(0o755)
        site = PrivateSite(Path(folder))
        try:
            yield site
        finally:
            for node in site.nodes:
                node.kill()
            with suppress(ProcessLookupError):
                if pid := site.postgres_pid():
                    os.kill(pid, signal.SIGQUIT)
                    wait_for("PostgreSQL to stop", lambda: site.postgres_pid() is None)
