"""A scratch PostgreSQL, as durable as a real one."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import psycopg

from .waiting import free_port, wait_for

SETTINGS = ["listen_addresses=127.0.0.1", "unix_socket_directories=", "fsync=on", "track_commit_timestamp=on"]
SIGN_IN = "host all postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"


@cache
def programs() -> Path:
    folders = [Path(found).resolve().parent for found in [shutil.which("initdb")] if found]
    if shutil.which("pg_config"):
        folders.append(Path(subprocess.check_output(["pg_config", "--bindir"], text=True).strip()))
    folders += sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    for folder in folders:
        if (folder / "initdb").exists():
            return folder
    raise FileNotFoundError("PostgreSQL's initdb was not found. Install PostgreSQL, or put its programs on PATH.")


@dataclass(frozen=True)
class Database:
    port: int
    name: str

    @property
    def url(self) -> str:
        return f"postgres://postgres@127.0.0.1:{self.port}/{self.name}?sslmode=disable"

    def connect(self) -> psycopg.Connection[tuple[Any, ...]]:
        return psycopg.connect(self.url, autocommit=True)

    def create_another(self) -> "Database":
        name = f"test_{uuid.uuid4().hex}"
        with self.connect() as connection:
            connection.execute(f"create database {name}")
        return Database(self.port, name)

    def dump(self, form: str = "custom") -> bytes:
        return subprocess.check_output([programs() / "pg_dump", f"--format={form}", self.url])

    def restore(self, dump: bytes) -> None:
        """Replaces whatever the database holds."""
        flags = ["--clean", "--if-exists", "--single-transaction", "--dbname", self.url]
        subprocess.run([programs() / "pg_restore", *flags], input=dump, check=True)


def _unprivileged(folder: str) -> dict[str, Any]:
    """PostgreSQL refuses to run as root."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    os.chown(folder, nobody.pw_uid, nobody.pw_gid)
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


@contextmanager
def scratch_postgres() -> Iterator[Database]:
    with tempfile.TemporaryDirectory(prefix="countersign-postgres-") as folder:
        options = {"cwd": folder, "stdout": subprocess.DEVNULL, **_unprivileged(folder)}
        flags = ["--username=postgres", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
        subprocess.run([programs() / "initdb", *flags, "data"], check=True, **options)
        Path(folder, "data/pg_hba.conf").write_text(SIGN_IN)
        database = Database(free_port(), "postgres")
        command = [str(programs() / "postgres"), "-D", "data", "-p", str(database.port), *(f"--{s}" for s in SETTINGS)]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL, **options) as server:
            try:
                is_ready = [str(programs() / "pg_isready"), "--quiet", "--dbname", database.url]
                wait_for("PostgreSQL to start", lambda: subprocess.call(is_ready) == 0)
                yield database
            finally:
                server.send_signal(signal.SIGQUIT)
