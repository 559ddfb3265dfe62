"""Changing, deleting and putting back rows."""

import pytest

from blackbox.harness.agent import parsed
from blackbox.harness.desk import ending

MOST_ROWS = 25_000
EXACT = {"count": "9223372036854775807", "total": "123456789012345678901234567890.123456789012345678900"}


def update(shop, table="customers", **values):
    return shop.request("record.update", table=table, key={"id": 1}, set=values)


def delete(shop, table="customers", **where):
    return shop.request("records.delete", table=table, where=where)


def restore(shop, deletion):
    return shop.request("records.restore", deletion=deletion["id"])


def add_orders(shop, on_delete):
    columns = f"id int primary key, customer bigint references customers on delete {on_delete}, item text"
    shop.add_table("orders", columns, "values (10, 1, 'kettle'), (11, 2, 'teapot'), (12, 3, 'spoon')")


def test_big_numbers_and_decimals_survive_an_update_a_deletion_and_a_restore(desk, shop):
    shop.add_table("sums", "id int primary key, count bigint, total numeric", "values (1, 0, 0)")
    desk.connect(shop)
    values = ", ".join(f'"{name}": {digits}' for name, digits in EXACT.items())
    body = f'{{"kind": "record.update", "arguments": {{"table": "sums", "key": {{"id": 1}}, "set": {{{values}}}}}}}'

    proposal = parsed(desk.agent.http.post("/v1/proposals", content=body, headers={"Content-Type": "application/json"}))

    assert all(digits in desk.shown(proposal) for digits in EXACT.values())
    assert desk.approve(proposal)["result"]["values"] == EXACT
    assert desk.carry_out(restore(shop, desk.carry_out(delete(shop, "sums", id=1))))["status"] == "succeeded"
    assert shop.sql("select count::text, total::text from sums") == [tuple(EXACT.values())]


@pytest.mark.parametrize(
    ("column", "fits", "does_not"),
    [
        ("numeric(10, 2)", "1.5", "1.005"),
        ("varchar(3)", "abc", "abcd"),
        ("int", 2, 1.5),
        ("timestamp(0)", "2030-01-01 10:00:00", "2030-01-01 10:00:00.6"),
        ("price", "1.5", "1.005"),
        ("real", "0.1", "16777217"),
        ("money", "1.5", "1.005"),
    ],
)
def test_a_value_that_the_column_would_round_is_refused(desk, shop, column, fits, does_not):
    shop.sql("create domain price as numeric(10, 2)")
    shop.add_table("cells", f"id int primary key, cell {column}", "values (1, null)")
    desk.connect(shop)

    assert desk.agent.propose(update(shop, "cells", cell=fits))["status"] == "pending"
    assert desk.agent.refusal(update(shop, "cells", cell=does_not))


def test_names_are_checked_and_values_are_bound(desk, shop):
    desk.connect(shop)
    awkward = "O'Neil\"; -- \\ $1"

    assert "does not allow" in desk.agent.refusal(update(shop, "effects", made_by="x"))
    assert "no column" in desk.agent.refusal(update(shop, **{'plan" = null, "name': "x"}))
    assert desk.carry_out(update(shop, name=awkward))["status"] == "succeeded"
    assert shop.sql("select name from customers where id = 1") == [(awkward,)]


def test_dependants_are_shown_deleted_and_put_back(desk, shop):
    add_orders(shop, "cascade")
    desk.connect(shop)
    proposal = desk.agent.propose(delete(shop, id=1))

    assert "kettle" in desk.shown(proposal)
    assert desk.approve(proposal)["result"]["rows_deleted"] == {"customers": 1, "orders": 1}
    assert desk.carry_out(restore(shop, proposal))["result"]["rows_put_back"] == 2
    assert shop.sql("select customer from orders order by id") == [(1,), (2,), (3,)]


def test_a_new_dependant_invalidates(desk, shop):
    add_orders(shop, "cascade")
    desk.connect(shop)
    proposal = desk.agent.propose(delete(shop, id=1))

    shop.sql("insert into orders values (13, 1, 'cup')")

    assert (ending(desk.approve(proposal)), shop.effects()) == (("invalidated", "target_changed"), 0)


@pytest.mark.parametrize(
    ("on_delete", "allow", "words"),
    [
        ("cascade", ["customers"], "does not allow"),
        ("set null", ["customers"], "does not allow"),
        ("restrict", None, "refer"),
    ],
)
def test_dependants_that_are_not_allowed_or_in_the_way_refuse_it(desk, shop, on_delete, allow, words):
    add_orders(shop, on_delete)
    desk.connect(shop, allow=allow)

    assert words in desk.agent.refusal(delete(shop, id=1))


def test_rows_that_only_lose_their_reference_are_shown_and_kept(desk, shop):
    add_orders(shop, "set null")
    desk.connect(shop)
    proposal = desk.agent.propose(delete(shop, id=1))

    assert "kettle" in desk.shown(proposal)
    assert desk.approve(proposal)["result"]["rows_deleted"] == {"customers": 1}
    assert shop.sql("select customer from orders order by id") == [(None,), (2,), (3,)]


@pytest.mark.parametrize(
    ("action", "statement"),
    [("delete", "delete from notes"), ("delete", "truncate notes"), ("update", "delete from notes")],
)
def test_a_trigger_that_deletes_more_stops_it(desk, shop, action, statement):
    shop.sql(f"""
        create table notes as select 'unseen' as words;
        create function tidy() returns trigger language plpgsql security definer
            as 'begin {statement}; return null; end';
        create trigger tidy after {action} on customers execute function tidy()""")
    desk.connect(shop)

    outcome = desk.carry_out(delete(shop, id=1) if action == "delete" else update(shop, plan="gold"))

    assert (outcome["status"], shop.effects(), shop.sql("table notes")) == ("failed", 0, [("unseen",)])


def test_a_role_that_cannot_lock_rows_is_told_so(desk, shop):
    shop.add_table("logs", "id int primary key", "values (1)", privileges="select, delete")
    desk.connect(shop)

    outcome = desk.carry_out(delete(shop, "logs", id=1))

    assert (outcome["status"], shop.sql("table logs")) == ("failed", [(1,)])
    assert "permission denied" in outcome["reason"]["message"]


def test_the_row_cap_counts_dependants(desk, shop):
    columns = "id int, customer bigint references customers on delete cascade"
    shop.add_table("visits", columns, f"select generate_series(1, {MOST_ROWS}), 1")
    desk.connect(shop)

    assert str(MOST_ROWS) in desk.agent.refusal(delete(shop, id=1))
    assert desk.agent.propose(delete(shop, "visits", customer=1))["status"] == "pending"


def test_a_restore_leaves_alone_what_has_taken_a_rows_place(desk, shop):
    add_orders(shop, "cascade")
    desk.connect(shop)
    deletion = desk.carry_out(delete(shop, plan="trial"))
    shop.sql("insert into customers values (1, 'Newcomer', 'paid')")

    proposal = desk.agent.propose(restore(shop, deletion))

    assert "Newcomer" in desk.shown(proposal)
    assert desk.approve(proposal)["result"]["rows_put_back"] == 2
    assert shop.sql("select name from customers order by id") == [("Newcomer",), ("Al",), ("Bo",)]
    assert shop.sql("select item from orders order by id") == [("teapot",), ("spoon",)]
    assert "nothing to put back" in desk.agent.refusal(restore(shop, deletion))


def test_proposing_is_no_way_to_read_rows(desk, shop):
    desk.connect(shop)
    desk.tenant.apply_policy('[[rules]]\nname = "No deleting"\neffect = "delete"\ndecision = "deny"')

    proposal = desk.agent.propose(delete(shop, plan="trial"))

    assert proposal["status"] == "denied"
    assert '"Jo"' not in desk.agent.http.get(f"/v1/proposals/{proposal['id']}/payload").text


def test_a_tree_with_generated_columns_comes_back_as_it_was(desk, shop):
    columns = """id int generated always as identity primary key, parent int references folders on delete cascade,
        data jsonb, bytes bytea, code char(4), twice int generated always as (id * 2) stored"""
    rows = (
        r"(parent, data, bytes, code) values (null, 'null', '\x00', 'a'), (1, '[1.10]', '', ''), (2, null, null, null)"
    )
    shop.add_table("folders", columns, rows)
    desk.connect(shop)
    before = shop.sql("select folders::text from folders order by id")

    deletion = desk.carry_out(delete(shop, "folders", id=1))
    desk.carry_out(restore(shop, deletion))

    assert deletion["result"]["rows_deleted"] == {"folders": 3}
    assert shop.sql("select folders::text from folders order by id") == before


def test_dependants_in_a_partitioned_table_need_only_that_table_allowed(desk, shop):
    shop.sql(f"""
        create table visits (customer bigint references customers on delete cascade, year int) partition by list (year);
        create table all_visits partition of visits default;
        insert into visits values (1, 2030);
        grant select, update on visits to {shop.role}""")
    desk.connect(shop, allow=["customers", "visits"])

    assert desk.carry_out(delete(shop, id=1))["result"]["rows_deleted"] == {"customers": 1, "visits": 1}


def test_a_list_fills_an_array_and_a_value_that_cannot_fit_names_its_column(desk, shop):
    shop.add_table("cells", "id int primary key, tags text[], size int not null", "values (1, null, 1)")
    desk.connect(shop)
    tags = ["a,b", 'say "hi" \\', None]

    assert desk.carry_out(update(shop, "cells", tags=tags))["status"] == "succeeded"
    assert shop.sql("select tags from cells") == [(tags,)]
    assert "size is integer" in desk.agent.refusal(update(shop, "cells", size="large"))
    assert "size cannot be null" in desk.agent.refusal(update(shop, "cells", size=None))


def test_a_repeat_is_a_new_proposal_once_the_row_has_changed(desk, shop):
    desk.connect(shop)
    first = desk.agent.propose(update(shop, name="Josephine"))
    assert desk.agent.propose(update(shop, name="Josephine"))["id"] == first["id"]

    shop.sql("update customers set name = 'Joanna' where id = 1")

    assert desk.agent.propose(update(shop, name="Josephine"))["id"] != first["id"]


def test_a_revision_that_has_been_used_is_refused_before_anyone_reviews(desk, shop):
    desk.connect(shop)
    ticket = {"target": {"id": "ticket:1", "revision": "7"}}
    assert desk.carry_out(update(shop, name="Josephine") | ticket)["status"] == "succeeded"

    answer = desk.agent.http.post("/v1/proposals", json=update(shop, name="Joanna") | ticket)

    assert (answer.status_code, "next revision" in answer.text) == (409, True)
