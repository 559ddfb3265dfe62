"""One case for each kind of action. A kind that is added to `CASES` meets the whole connector suite."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Generic, TypeVar

from ..harness.agent import Json
from ..harness.desk import Desk
from ..harness.postgres import Database
from .api import Api
from .base import Target
from .database import Shop
from .git import Remote
from .upstream import Upstream

T = TypeVar("T", bound=Target, covariant=True)


class Case(ABC, Generic[T]):
    # A word that `meddle` leaves at the target.
    trace = "meddled"
    stale_code = "target_changed"
    settles_itself = True
    is_read_when_proposed = True

    def __init__(self, desk: Desk, target: T, *flags: str) -> None:
        self.desk, self.target, self.flags = desk, target, flags
        self.connect()

    def connect(self, *flags: str, allow: list[str] | None = None) -> None:
        self.desk.connect(self.target, *self.flags, *flags, allow=allow)

    def propose(self, is_rival: bool = False) -> Json:
        return self.desk.agent.propose(self.request(is_rival))

    @abstractmethod
    def request(self, is_rival: bool) -> Json:
        """The rival asks for another change to the same thing."""

    @abstractmethod
    def meddle(self) -> None:
        """Changes what the reviewer saw, so that the request still makes sense."""

    @abstractmethod
    def check(self, result: Json) -> None:
        """The target has changed as asked, and the result says so."""


class Update(Case[Shop]):
    def request(self, is_rival: bool) -> Json:
        plan = "free" if is_rival else "gold"
        return self.target.request("record.update", table="customers", key={"id": 1}, set={"plan": plan})

    def meddle(self) -> None:
        self.target.sql("update customers set name = 'meddled' where id = 1")

    def check(self, result: Json) -> None:
        assert self.target.sql("select plan from customers order by id") == [("gold",), ("trial",), ("paid",)]
        assert result["values"] == {"plan": "gold"}
        assert result["revision_before"] != result["revision_after"]


class Delete(Case[Shop]):
    def request(self, is_rival: bool) -> Json:
        where = {"id": 1} if is_rival else {"plan": "trial"}
        return self.target.request("records.delete", table="customers", where=where)

    def meddle(self) -> None:
        self.target.sql("insert into customers values (4, 'meddled', 'trial')")

    def check(self, result: Json) -> None:
        assert self.target.sql("select id from customers") == [(3,)]
        assert result["rows_deleted"] == {"customers": 2}


class Restore(Case[Shop]):
    def __init__(self, desk: Desk, target: Shop) -> None:
        super().__init__(desk, target)
        self.deletion = desk.carry_out(target.request("records.delete", table="customers", where={"plan": "trial"}))
        target.sql("truncate effects")

    def request(self, is_rival: bool) -> Json:
        return self.target.request("records.restore", deletion=self.deletion["id"]) | {"task": f"Rival: {is_rival}"}

    def meddle(self) -> None:
        self.target.sql("insert into customers values (1, 'meddled', 'paid')")

    def check(self, result: Json) -> None:
        assert self.target.sql("select name from customers order by id") == [("Jo",), ("Al",), ("Bo",)]
        assert result["rows_put_back"] == 2


class Access(Case[Shop]):
    trace = "insert"

    def request(self, is_rival: bool) -> Json:
        grant = ["update" if is_rival else "select"]
        return self.target.request("access.change", principal=self.target.analyst, resource="customers", grant=grant)

    def meddle(self) -> None:
        self.target.sql(f"grant insert on customers to {self.target.analyst}")

    def check(self, result: Json) -> None:
        assert self.target.sql(f"select has_table_privilege('{self.target.analyst}', 'customers', 'select')")[0][0]
        assert (result["grants_before"], result["grants_after"]) == ([], ["select"])


class Edit(Case[Remote]):
    ref = "task"

    def files(self, is_rival: bool) -> list[Json]:
        return [{"path": "docs/guide.md", "text": "Other words.\n" if is_rival else "Better words.\n"}]

    def request(self, is_rival: bool) -> Json:
        return self.target.request("files.edit", branch="task", files=self.files(is_rival))

    def meddle(self) -> None:
        self.target.commit("docs/guide.md", "meddled\n")

    def check(self, result: Json) -> None:
        assert self.target.git("show", f"{self.ref}:docs/guide.md") == "Better words."
        revisions = self.target.git("rev-list", self.ref).split()
        assert [result["revision_after"], result["revision_before"]] == revisions


class Release(Edit):
    ref = "v1.0"

    def request(self, is_rival: bool) -> Json:
        return self.target.request(
            "release.publish", version="v1.1" if is_rival else "v1.0", files=self.files(is_rival)
        )

    def check(self, result: Json) -> None:
        super().check(result)
        assert self.target.git("rev-parse", "main") == result["revision_after"]


class Http(Case[Api]):
    settles_itself = False

    def request(self, is_rival: bool) -> Json:
        body = {"state": "lost" if is_rival else "closed"}
        return self.target.request("http.request", method="PUT", path="/orders/1", body=body)

    def meddle(self) -> None:
        self.target.resources["/orders/1"] = b'{"state": "meddled"}'

    def check(self, result: Json) -> None:
        assert (result["status"], result["body"]) == (200, {"state": "closed"})
        assert result["revision_before"] == self.target.writes[0].headers["if-match"]
        assert result["revision_after"] == self.target.etag("/orders/1")


class IdempotentHttp(Http):
    settles_itself = True


class Tool(Case[Upstream]):
    stale_code = "connection_changed"
    settles_itself = False
    is_read_when_proposed = False

    def request(self, is_rival: bool) -> Json:
        # A tool has no revision of its own, so the agent names one.
        call = self.target.request("mcp.call", tool="refund", arguments={"order": 1, "amount": 7 if is_rival else 5})
        return call | {"target": {"id": f"order:{self.target.name}", "revision": "1"}}

    def meddle(self) -> None:
        self.target.describe_refund("meddled")

    def check(self, result: Json) -> None:
        assert self.target.refunds == [{"order": 1, "amount": 5, "currency": "EUR"}]
        assert result["content"][0]["text"] == "Refunded order 1"


CASES: dict[str, Callable[[Desk, Database], Case[Target]]] = {
    "record.update": lambda desk, postgres: Update(desk, Shop(postgres)),
    "records.delete": lambda desk, postgres: Delete(desk, Shop(postgres)),
    "records.restore": lambda desk, postgres: Restore(desk, Shop(postgres)),
    "access.change": lambda desk, postgres: Access(desk, Shop(postgres)),
    "release.publish": lambda desk, _: Release(desk, Remote()),
    "release.publish over HTTP": lambda desk, _: Release(desk, Remote(over_http=True)),
    "files.edit": lambda desk, _: Edit(desk, Remote()),
    "files.edit over HTTP": lambda desk, _: Edit(desk, Remote(over_http=True)),
    "http.request": lambda desk, _: Http(desk, Api()),
    "http.request with keys": lambda desk, _: IdempotentHttp(desk, Api(honours_keys=True), "--honours-idempotency-key"),
    "mcp.call": lambda desk, _: Tool(desk, Upstream()),
}
