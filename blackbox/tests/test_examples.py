import asyncio
import os
import subprocess
import sys

import pytest
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from langchain_core.language_models import FakeListChatModel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from blackbox.harness.agent import email
from blackbox.harness.installation import ROOT
from blackbox.harness.relay import parse_mail
from blackbox.harness.reviewer import page_of
from blackbox.harness.waiting import wait_for
from examples import langgraph_agent, openai_agent

EXAMPLES = ROOT / "examples"
SCRIPTS = {
    "curl": ["sh", "curl.sh"],
    "python": [sys.executable, "plain.py"],
    "typescript": ["node", "--import=tsx", "mcp-client.ts"],
}
FEEDBACK = "Say that it takes five days"


@pytest.fixture(autouse=True)
def settings(monkeypatch, agent):
    monkeypatch.setenv("COUNTERSIGN_URL", agent.url)
    monkeypatch.setenv("COUNTERSIGN_KEY", agent.key)


@pytest.fixture(params=SCRIPTS)
def script(request, settings):
    if request.param == "typescript" and not (EXAMPLES / "node_modules").exists():
        pytest.fail("Run `npm ci` in examples/ first.")
    with subprocess.Popen(SCRIPTS[request.param], cwd=EXAMPLES, env=os.environ, stdout=subprocess.PIPE) as process:
        yield process
        process.kill()


def next_pending(agent):
    return wait_for("a proposal", agent.pending)[0]


def last_line(script):
    output, _ = script.communicate(timeout=30)
    assert script.returncode == 0
    return output.decode().splitlines()[-1]


def sent_texts(relay):
    return [parse_mail(mail.data).get_content().strip() for mail in relay.mails]


def test_a_script_revises_its_draft_when_asked(script, agent, reviewer, relay):
    first = next_pending(agent)
    reviewer.reject(first, FEEDBACK, wants_changes=True)
    second = next_pending(agent)
    reviewer.approve(second)

    assert last_line(script).startswith("succeeded")
    assert second["supersedes"] == first["id"]
    assert [FEEDBACK in text for text in sent_texts(relay)] == [True]


def test_a_script_revises_the_version_that_the_reviewer_edited(script, agent, reviewer, relay):
    first = next_pending(agent)
    reviewer.press(f"{page_of(first)}/edit", "Save", {"edit[to]": "right@example.com"})
    reviewer.reject(next_pending(agent), FEEDBACK, wants_changes=True)
    reviewer.approve(next_pending(agent))

    assert last_line(script).startswith("succeeded")
    assert [parse_mail(mail.data)["To"] for mail in relay.mails] == ["right@example.com"]


def test_a_script_stops_when_told_not_to_send(script, agent, reviewer, relay):
    reviewer.reject(next_pending(agent), "Handled by phone")

    assert last_line(script) == "rejected Handled by phone"
    assert (agent.pending(), relay.mails) == ([], [])


def test_a_script_follows_a_reviewers_edit(script, agent, reviewer, relay):
    reviewer.edit_and_approve(next_pending(agent), text="In my own words.")

    assert last_line(script).startswith("succeeded")
    assert sent_texts(relay) == ["In my own words."]


def test_langgraph_sleeps_through_each_review(agent, reviewer, relay):
    graph = langgraph_agent.build(FakeListChatModel(responses=["Soon.", "In five days."]), InMemorySaver())
    thread = {"configurable": {"thread_id": "ticket-4471"}}

    graph.invoke({"to": "jo@customer.example", "question": "Where is my refund?"}, thread)
    assert "__interrupt__" in graph.invoke(Command(resume=True), thread), "woken early, it must sleep again"
    (first,) = agent.pending()
    reviewer.reject(first, FEEDBACK, wants_changes=True)
    graph.invoke(Command(resume=True), thread)
    (second,) = agent.pending()
    reviewer.approve(second)
    agent.outcome(second)
    state = graph.invoke(Command(resume=True), thread)

    assert (state["proposal"]["status"], second["supersedes"]) == ("succeeded", first["id"])
    assert sent_texts(relay) == ["In five days."]


def test_the_openai_agents_sdk_proposes_and_hears_the_outcome(agent, reviewer, relay):
    def propose(call):
        # In strict mode a model fills every field, with null for those that it does not use.
        (schema,) = (tool.params_json_schema for tool in call.tools if tool.name == "propose_email")
        return [function_call("propose_email", dict.fromkeys(schema["required"]) | email()["arguments"], call_id="1")]

    def approve_and_wait(_):
        (proposal,) = agent.pending()
        reviewer.approve(proposal)
        return [function_call("wait_for_proposal", {"id": proposal["id"], "seconds": None}, call_id="2")]

    model = ScriptedModel(
        [
            ModelStep.respond(propose),
            ModelStep.respond(approve_and_wait),
            [assistant_message("It was sent.")],
        ]
    )

    assert asyncio.run(openai_agent.answer("Tell Jo about the refund.", model)) == "It was sent."
    assert all(tool.strict_json_schema for tool in model.calls[0].tools)
    assert "do not resubmit" in str(model.calls[1].input[-1])
    assert "the provider accepted it" in str(model.calls[2].input[-1])
    assert sent_texts(relay) == ["It is on its way."]
