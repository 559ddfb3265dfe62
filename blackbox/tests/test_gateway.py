"""Reads and tools that pass through to an upstream."""

import json

import pytest

from blackbox.harness.agent import parsed
from blackbox.harness.installation import CommandError
from blackbox.harness.mcp_client import call_tool, list_tools


def get(api, path="/orders/1"):
    return api.request("http.request", method="GET", path=path)


def test_an_allowed_read_passes_at_once_and_is_recorded(desk, api):
    desk.connect(api)

    first = desk.agent.propose(get(api))
    api.resources["/orders/1"] = b'{"state": "shipped"}'
    second = desk.agent.propose(get(api))

    assert [read["result"]["body"] for read in (first, second)] == [{"state": "open"}, {"state": "shipped"}]
    assert desk.agent.read(first)["result"] == first["result"]
    events = [json.loads(line).get("event", {}) for line in desk.tenant.run("audit", "export").splitlines()]
    assert [event["proposal"] for event in events if event.get("type") == "proposal.succeeded"] == [
        first["id"],
        second["id"],
    ]


def test_only_a_get_of_a_marked_path_is_a_read(desk, api):
    desk.connect(api)
    write = api.request("http.request", method="POST", path="/orders/1")

    for request in [write, get(api, "/refunds"), get(api, "/orders/1?_method=DELETE")]:
        assert desk.agent.propose(request)["status"] == "pending"
    assert (api.reads, api.writes) == ([], [])


def test_reads_are_limited_in_size_and_rate(desk, api):
    desk.connect(api)
    desk.tenant.apply_policy("reads_per_minute = 3")
    api.resources["/orders"] = b"x" * (2 << 20)

    huge = desk.agent.propose(get(api, "/orders"))
    answers = [desk.agent.http.post("/v1/proposals", json=get(api)) for _ in range(3)]

    assert (huge["status"], huge["result"]) == ("failed", None)
    assert ([answer.status_code for answer in answers], len(api.reads)) == ([201, 201, 429], 3)
    assert int(answers[-1].headers["retry-after"]) > 0


def test_naming_a_target_does_not_lift_the_limit_on_reads(desk, api):
    desk.connect(api)
    desk.tenant.apply_policy("reads_per_minute = 3")
    requests = [get(api) | {"target": {"id": f"order:{n}", "revision": "1"}} for n in range(4)]

    assert [desk.agent.http.post("/v1/proposals", json=one).status_code for one in requests] == [201, 201, 201, 429]


def test_over_mcp_a_read_answers_and_all_else_is_proposed(desk, upstream):
    desk.connect(upstream)
    desk.tenant.apply_policy("reads_per_minute = 2")

    proposal = call_tool(desk.agent, f"{upstream.name}__refund", {"order": 4, "amount": 5}).structured_content
    read, limited = (call_tool(desk.agent, f"{upstream.name}__look_up", {"order": 4}) for _ in range(2))

    assert (read.content[0].text, limited.is_error) == ("Order 4 is open, says [secret]", True)
    assert desk.tenant.run("audit", "export").count('"proposal.succeeded"') == 1
    assert (proposal["status"], upstream.refunds) == ("pending", [])
    assert "EUR" in desk.shown(proposal), "the schema's default is filled in"
    assert desk.approve(proposal)["status"] == "succeeded"


def test_a_revised_call_replaces_the_first_and_hands_the_tool_nothing_of_countersigns(desk, upstream):
    desk.connect(upstream)
    first = call_tool(desk.agent, f"{upstream.name}__refund", {"order": 4, "amount": 50}).structured_content
    revised = {"order": 4, "amount": 5, "supersedes": first["id"], "explanation": "Less"}

    second = call_tool(desk.agent, f"{upstream.name}__refund", revised).structured_content

    assert second["supersedes"] == first["id"]
    assert "supersedes" not in desk.agent.http.get(f"/v1/proposals/{second['id']}/arguments").text


def test_a_read_that_fails_is_an_error_in_plain_words(desk, upstream):
    desk.connect(upstream)
    upstream.go_down()

    read = call_tool(desk.agent, f"{upstream.name}__look_up", {"order": 4})

    assert read.is_error
    assert "rmcp" not in read.content[0].text, read.content[0].text


def test_an_unclassified_tool_is_not_offered(desk, upstream):
    with pytest.raises(CommandError, match="effect"):
        desk.connect(upstream, allow=["wipe"])
    desk.connect(upstream)

    offered = {tool.name.partition("__")[2]: tool for tool in list_tools(desk.agent) if "__" in tool.name}

    assert set(offered) == {"refund", "look_up"}
    assert offered["refund"].input_schema["required"] == ["order", "amount"]
    assert "offered" in desk.agent.refusal(upstream.request("mcp.call", tool="wipe"))
    assert desk.agent.refusal(upstream.request("mcp.call", tool="refund", arguments={"order": "all"}))


@pytest.mark.parametrize("slash", ["/", "\\/"], ids=["plain", "escaped"])
def test_the_agent_never_sees_a_credential_that_an_api_repeats(desk, api, slash):
    desk.connect(api)
    api.resources["/orders/1"] = f'{{"token": "{api.secret.replace("/", slash)}"}}'.encode()

    read = desk.agent.propose(get(api))
    write = desk.agent.propose(api.request("http.request", method="PUT", path="/orders/1", body={}))

    assert read["result"]["body"] == {"token": "[secret]"}
    assert api.secret not in desk.agent.http.get(f"/v1/proposals/{write['id']}/payload").text


def test_numbers_reach_an_api_digit_for_digit(desk, api):
    desk.connect(api)
    body = '{"amount":0.100000000000000000000000000000010,"order":123456789012345678901234567890}'
    request = f'{{"kind": "http.request", "arguments": {{"method": "POST", "path": "/refunds", "body": {body}}}}}'

    proposal = parsed(
        desk.agent.http.post("/v1/proposals", content=request, headers={"Content-Type": "application/json"})
    )
    desk.approve(proposal)

    assert api.writes[0].body.decode() == body
    assert body in desk.agent.http.get(f"/v1/proposals/{proposal['id']}").text


def test_of_two_requests_that_create_one_resource_only_one_runs(desk, api):
    desk.connect(api)
    api.latency = 0.3
    requests = [api.request("http.request", method="PUT", path="/orders/2", body={"by": n}) for n in range(2)]
    proposals = [desk.agent.propose(request) for request in requests]
    desk.tenant.run("pause")
    for proposal in proposals:
        desk.reviewer.approve(proposal)

    desk.tenant.run("resume")

    assert sorted(desk.agent.outcome(proposal)["status"] for proposal in proposals) == ["invalidated", "succeeded"]
