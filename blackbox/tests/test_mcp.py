import asyncio

import pytest

from blackbox.harness.agent import email
from blackbox.harness.mcp_client import connect, list_tools

STRICT_KEYWORDS = {"type", "description", "enum", "properties", "required", "additionalProperties", "items", "anyOf"}
STRICT_TYPES = {"string", "number", "integer", "boolean", "object", "array", "null"}


@pytest.mark.parametrize(("mode", "is_stateless"), [("auto", True), ("legacy", False)])
def test_the_python_client_proposes_and_follows_an_email(agent, reviewer, relay, mode, is_stateless):
    async def converse():
        async with connect(agent, mode) as client:
            assert (client.protocol_version >= "2026-07-28") == is_stateless
            arguments = email()["arguments"] | {"idempotency_key": "refund-1"}
            first, again = [await client.call_tool("propose_email", arguments) for _ in range(2)]
            proposal = first.structured_content
            assert "do not resubmit" in first.content[0].text
            assert proposal["review_url"] in first.content[0].text
            assert again.structured_content["id"] == proposal["id"]
            assert relay.mails == []

            reviewer.approve(proposal)
            return (await client.call_tool("wait_for_proposal", {"id": proposal["id"]})).structured_content

    outcome = asyncio.run(converse())

    assert outcome["status"] == "succeeded"
    assert [mail.payload for mail in relay.mails] == [agent.payload(outcome)]


def assert_strict(schema, path, depth=1):
    assert depth <= 10, path
    assert set(schema) <= STRICT_KEYWORDS, path
    if "anyOf" in schema:
        for choice in schema["anyOf"]:
            assert_strict(choice, path, depth)
        return
    types = set(schema["type"]) if isinstance(schema["type"], list) else {schema["type"]}
    assert types <= STRICT_TYPES, path
    if "object" in types:
        assert schema["additionalProperties"] is False, path
        assert sorted(schema["required"]) == sorted(schema["properties"]), path
        for name, inner in schema["properties"].items():
            assert_strict(inner, f"{path}.{name}", depth + 1)
    if "array" in types:
        assert_strict(schema["items"], f"{path}[]", depth + 1)


def test_every_tool_schema_of_our_own_obeys_strict_mode(desk, shop, remote, api, upstream):
    for target in (shop, remote, api, upstream):
        desk.connect(target)

    # An upstream's tool carries the upstream's schema.
    tools = [tool for tool in list_tools(desk.agent) if not tool.name.startswith(f"{upstream.name}__")]

    assert {"propose_email", "get_proposal", "wait_for_proposal", "cancel_proposal"} < {tool.name for tool in tools}
    for tool in tools:
        assert tool.input_schema["type"] == "object"
        assert_strict(tool.input_schema, tool.name)
