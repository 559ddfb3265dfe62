"""Reads the database's side of a history. A row's xmin gives the commit time of its last change."""

from ..harness.postgres import Database
from .history import History, Row

COMMITTED = "extract(epoch from pg_xact_commit_timestamp(xmin))::float8"
REVOCATIONS = f"""
    select email, {COMMITTED} from members where removed_at is not null
    union all select name, {COMMITTED} from agents where revoked_at is not null
    union all select encode(key, 'hex'), {COMMITTED} from targets where revision = 'changed'
"""
CLAIMS = f"select proposal_id::text, {COMMITTED} from events where type = 'proposal.executing'"


def is_settled(database: Database) -> bool:
    with database.connect() as connection:
        return not connection.execute("select 1 from states where status in ('approved', 'executing')").fetchone()


def read_into(history: History, database: Database) -> None:
    with database.connect() as connection:
        for proposal, status, reason in connection.execute("select id::text, status, reason_code from states"):
            history.rows[proposal] = Row(status, reason)
        for proposal, committed in connection.execute(CLAIMS):
            history.rows[proposal].claims.append(committed)
        for grant, committed in connection.execute(REVOCATIONS):
            history.revocations[grant] = min(committed, history.revocations.get(grant, committed))
