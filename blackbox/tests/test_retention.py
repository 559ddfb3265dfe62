"""Retention erases only what a tenant has asked it to."""

from blackbox.harness.agent import email
from blackbox.harness.desk import Desk
from blackbox.harness.installation import installation
from blackbox.harness.tenant import Tenant
from blackbox.harness.waiting import wait_for

ID_COLUMNS = """
    select table_name, column_name
    from information_schema.columns join information_schema.tables using (table_schema, table_name)
    where table_schema = 'public' and table_type = 'BASE TABLE' and data_type = 'uuid' and table_name <> 'events'
"""


def aged(database, proposal):
    """An id starts with the time at which it was made. This gives a proposal one from 2004."""
    old_id = "01000000" + proposal["id"][8:]
    with database.connect() as owner:
        owner.execute("set session_replication_role = replica")
        for table, column in owner.execute(ID_COLUMNS).fetchall():
            owner.execute(f"update {table} set {column} = %s where {column} = %s", [old_id, proposal["id"]])
    return old_id


def test_nothing_is_erased_by_default_and_only_old_finished_work_on_request(postgres, relay_port):
    with installation(postgres) as countersign:
        node = countersign.start_node()
        keeps, erases = desks = [Desk(Tenant(countersign), node.url) for _ in range(2)]
        for desk in desks:
            desk.tenant.add_sender(relay_port)
        erases.tenant.run("retention", "--days", "30")
        kept = [keeps.carry_out(email()), erases.agent.propose(email(subject="Waiting"))]
        old, recent = (erases.carry_out(email(subject=subject)) for subject in ("Old", "Recent"))
        node.stop()
        *kept_ids, old_id = (aged(countersign.database, proposal) for proposal in [*kept, old])

        node.start()

        with countersign.database.connect() as owner:

            def with_content():
                return {row[0] for row in owner.execute("select id::text from contents")}

            wait_for("the old one to go", lambda: old_id not in with_content())
            assert with_content() == {*kept_ids, recent["id"]}
