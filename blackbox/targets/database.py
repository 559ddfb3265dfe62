"""A shop's database, reached with a password and few privileges, through a proxy that can hold a commit."""

import socket
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ..harness.postgres import Database
from ..harness.servers import tcp_server
from .base import Target

COMMIT = b"Q\0\0\0\x0bcommit\0"
SCHEMA = """
create role {role} login password '{secret}';
create role {analyst};
create table customers (id bigint primary key, name text, plan text);
insert into customers values (1, 'Jo', 'trial'), (2, 'Al', 'trial'), (3, 'Bo', 'paid');
grant select, insert, update, delete on customers to {role} with grant option;

create table effects (made_by text default session_user);
grant insert on effects to {role};
create function note_write() returns trigger language plpgsql as
    'begin insert into effects default values; return null; end';
create function note_grant() returns event_trigger language plpgsql as 'begin insert into effects default values; end';
create trigger noted after insert or update or delete on customers execute function note_write();
create event trigger noted on ddl_command_end when tag in ('GRANT', 'REVOKE') execute function note_grant();
"""

_spare: defaultdict[Database, list[Database]] = defaultdict(list)


@contextmanager
def _empty_database(postgres: Database) -> Iterator[Database]:
    """Emptying one is much quicker than making and removing one."""
    database = _spare[postgres].pop() if _spare[postgres] else postgres.create_another()
    yield database
    with database.connect() as owner:
        owner.execute("drop schema public cascade; create schema public; grant usage on schema public to public")
    _spare[postgres].append(database)


class Shop(Target):
    system = "postgres"

    def __init__(self, postgres: Database) -> None:
        super().__init__()
        self.database = self._stack.enter_context(_empty_database(postgres))
        self.role, self.analyst = (self.name.replace("postgres-", prefix) for prefix in ("gateway_", "analyst_"))
        self.allowed = ["customers"]
        self._owner = self._stack.enter_context(self.database.connect())
        self.sql(SCHEMA.format(role=self.role, analyst=self.analyst, secret=self.secret))
        port = self._stack.enter_context(tcp_server(self._converse))
        self.url = f"postgres://{self.role}@127.0.0.1:{port}/{self.database.name}?sslmode=disable"

    def sql(self, statements: str) -> list[tuple[Any, ...]]:
        """Runs as the owner."""
        cursor = self._owner.execute(statements)
        return cursor.fetchall() if cursor.description else []

    def add_table(self, name: str, columns: str, rows: str, privileges: str = "select, insert, update, delete") -> None:
        self.sql(f"create table {name} ({columns}); insert into {name} {rows}")
        self.sql(f"grant {privileges} on {name} to {self.role}")
        self.allowed.append(name)

    def effects(self) -> int:
        return len(self.sql(f"select 1 from effects where made_by = '{self.role}'"))

    def _converse(self, client: socket.socket) -> None:
        if self.is_down:
            return
        with socket.create_connection(("127.0.0.1", self.database.port)) as server:
            server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            is_committing = threading.Event()
            replies = threading.Thread(target=self._pass_replies, args=(server, client, is_committing), daemon=True)
            replies.start()
            try:
                while data := client.recv(65536):
                    if data.endswith(COMMIT):
                        if self._stalls("before"):
                            return
                        is_committing.set()
                    server.sendall(data)
            finally:
                server.shutdown(socket.SHUT_RDWR)

    def _pass_replies(self, server: socket.socket, client: socket.socket, is_committing: threading.Event) -> None:
        with suppress(OSError):
            while (data := server.recv(65536)) and not (is_committing.is_set() and self._stalls("after")):
                client.sendall(data)
            client.shutdown(socket.SHUT_RDWR)
