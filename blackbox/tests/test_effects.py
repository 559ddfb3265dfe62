"""Policy follows what an action does, whatever its kind."""

import json
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from blackbox.harness.agent import Agent
from blackbox.harness.reviewer import Reviewer, fields_of, page_of


def rule(name="A rule", **terms):
    return "[[rules]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in {"name": name, **terms}.items())


def allow(target, kind, **terms):
    return rule(f"Allow {kind}", kind=kind, connection=[target.name], decision="allow", **terms)


def post(api, path="/refunds", method="POST", **body):
    return api.request("http.request", method=method, path=path, **({"body": body} if body else {}))


@pytest.mark.parametrize("entries", [["customers=access"], ["customers", "public.customers=access"]])
def test_a_table_marked_as_access_needs_the_security_group(desk, reviewer, shop, entries):
    desk.connect(shop, allow=entries)
    desk.tenant.apply_policy(allow(shop, "record.update"))

    for table in ["public.customers", "customers"]:
        proposal = desk.agent.propose(shop.request("record.update", table=table, key={"id": 1}, set={"plan": "admin"}))
        assert proposal["status"] == "pending"
    with pytest.raises(AssertionError, match="Approve"):
        reviewer.approve(proposal)
    assert desk.approve(proposal)["status"] == "succeeded"


def test_no_spelling_of_a_path_slips_past_its_effect(desk, api):
    desk.connect(api, allow=["/", "/roles=access", "/purge=delete", "/refunds=spend"])
    desk.tenant.apply_policy(allow(api, "http.request"))
    spellings = ["/{}", "/{}/", "/{}/7", "/{}?a=b", "/a/../{}", "//{}", "/./{}", "/{};a", "/{}%20", "/{}.json"]
    paths = [spelling.format(name) for name in ("roles", "purge", "refunds") for spelling in spellings]
    requests = [post(api, path, amount=1) for path in [*paths, "/ROLES", "/%72oles"]]
    requests += [
        post(api, "/notes", "DELETE"),
        post(api, "/notes?_method=DELETE"),
        post(api, "/notes", _method="DELETE"),
    ]

    answers = [(request["arguments"], desk.agent.http.post("/v1/proposals", json=request)) for request in requests]

    assert [
        asked["path"] for asked, got in answers if got.status_code != 422 and got.json()["status"] != "pending"
    ] == []
    assert desk.agent.outcome(desk.agent.propose(post(api, "/notes", text="Hello")))["status"] == "succeeded"


def test_a_deletion_by_any_kind_needs_an_acknowledgement(desk, api, upstream):
    desk.connect(api)
    desk.connect(upstream, allow=["wipe=delete"])
    desk.tenant.apply_policy(allow(api, "http.request") + allow(upstream, "mcp.call"))

    for request in [post(api, "/orders/1", "DELETE"), upstream.request("mcp.call", tool="wipe")]:
        proposal = desk.agent.propose(request)
        form = desk.reviewer.page(page_of(proposal)).find("input", attrs={"name": "acknowledged"}).find_parent("form")
        unticked = {name: value for name, value in fields_of(form).items() if name != "acknowledged"}
        desk.reviewer.http.post(form["action"], data=unticked)
        assert desk.agent.read(proposal)["status"] == "pending"
        assert desk.approve(proposal)["status"] == "succeeded"


def test_spending_is_allowed_only_up_to_a_plainly_stated_amount(desk, api):
    desk.connect(api)
    too_much = rule(effect="spend", min_amount=1000, decision="deny")
    desk.tenant.apply_policy(allow(api, "http.request", max_amount=50, currency="EUR") + too_much)

    def status(path="/refunds", **body):
        return desk.agent.propose(post(api, path, **{"currency": "EUR"} | body))["status"]

    assert status(amount=50) in ("approved", "executing", "succeeded")
    assert status(amount="50.000000000000000001") == status(amount=5, currency="GBP") == "pending"
    assert status(amount=1000) == "denied"
    # An amount that cannot be told counts against the proposal.
    for unclear in [{}, {"amount": -5}, {"amount": "5e9"}, {"amount": 5, "items": [{"amount": 900}]}, {"Amount": 5}]:
        assert status(**unclear) == "denied", unclear
    assert status("/refunds?amount=900", amount=5) == "denied"


def test_a_row_rule_counts_dependants(desk, url, shop):
    shop.add_table("orders", "id int, customer bigint references customers on delete cascade", "values (1, 1), (2, 1)")
    desk.connect(shop)
    desk.tenant.apply_policy(rule(min_rows=3, decision="review", approvals=2))
    few, many = (desk.agent.propose(shop.request("records.delete", table="customers", where={"id": n})) for n in (2, 1))

    assert desk.approve(few)["status"] == "succeeded"
    desk.reviewer.approve(many)
    assert desk.agent.read(many)["status"] == "pending"
    Reviewer(url, desk.tenant.add_reviewer("kim")).approve(many)
    assert desk.agent.outcome(many)["status"] == "succeeded"


def test_a_daily_cap_holds_across_two_nodes(countersign, desk, api):
    desk.connect(api)
    desk.tenant.apply_policy(allow(api, "http.request", max_amount=50, daily_cap=7))
    second = countersign.start_node()
    agents = [desk.agent, Agent(second.url, desk.agent.key)]

    with ThreadPoolExecutor(16) as pool:
        proposals = list(pool.map(lambda n: agents[n % 2].propose(post(api, amount=5, order=n)), range(48)))

    ends = [found if found["status"] == "pending" else desk.agent.outcome(found) for found in proposals]
    second.stop()
    assert (Counter(end["status"] for end in ends), api.effects()) == ({"succeeded": 7, "pending": 41}, 7)
