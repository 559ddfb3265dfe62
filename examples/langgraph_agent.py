"""A LangGraph graph that sleeps while a person reviews its mail.

Wake it with `graph.invoke(Command(resume=True), config)`, from a webhook or a timer. Waking grants nothing: the graph
asks Countersign what was decided. Give each question a `thread_id` of its own.
"""

import os
from typing import Any, NotRequired, TypedDict

import httpx
from langchain_core.language_models import BaseChatModel
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import interrupt


class State(TypedDict):
    to: str
    question: str
    mail: NotRequired[dict[str, Any]]
    proposal: NotRequired[dict[str, Any]]


def api(method: str, path: str, body: object = None, headers: dict[str, str] | None = None) -> Any:
    headers = {"Authorization": f"Bearer {os.environ['COUNTERSIGN_KEY']}", **(headers or {})}
    url = f"{os.environ['COUNTERSIGN_URL']}/v1{path}"
    response = httpx.request(method, url, json=body, headers=headers)
    if response.is_error:
        # The problem names every field that is wrong, in words that a model can act on.
        raise RuntimeError(response.text)
    return response.json()


def propose(state: State, config: RunnableConfig) -> dict[str, Any]:
    earlier = state.get("proposal", {}).get("id")
    request = {
        "kind": "email.send",
        "arguments": state["mail"],
        "context": [{"title": "Customer's message", "text": state["question"]}],
        "supersedes": earlier,
    }
    # LangGraph runs a node again after a crash. Under the same key, that returns the same proposal.
    key = f"{config['configurable']['thread_id']}/{earlier}"
    return {"proposal": api("POST", "/proposals", request, {"Idempotency-Key": key})}


def wait(state: State) -> dict[str, Any]:
    interrupt({"review_url": state["proposal"]["review_url"]})
    proposal = api("GET", f"/proposals/{state['proposal']['id']}")
    while proposal["superseded_by"]:
        proposal = api("GET", f"/proposals/{proposal['superseded_by']}")
    return {"proposal": proposal}


def next_step(state: State) -> str:
    proposal = state["proposal"]
    if proposal["status"] in ("pending", "approved", "executing"):
        return "wait"
    return "draft" if proposal["reason"] and proposal["reason"]["code"] == "changes_requested" else END


def build(model: BaseChatModel, checkpointer: BaseCheckpointSaver[str]) -> CompiledStateGraph[State]:
    def draft(state: State) -> dict[str, Any]:
        prompt = f"Write a short reply to this customer:\n{state['question']}"
        mail = {"to": [state["to"]], "subject": "Your question"}
        if "proposal" in state:
            # The stored mail has the reviewer's edits, which the graph's own copy lacks.
            stored = api("GET", f"/proposals/{state['proposal']['id']}/arguments")
            mail = {field: stored[field] for field in ("to", "cc", "bcc", "subject")}
            feedback = state["proposal"]["reason"]["message"]
            prompt += f"\n\nYour draft:\n{stored['text']}\n\nThe reviewer says: {feedback}"
        return {"mail": {**mail, "text": model.invoke(prompt).text}}

    graph = StateGraph(State).add_node(draft).add_node(propose).add_node(wait)
    graph.add_edge(START, "draft").add_edge("draft", "propose")
    graph.add_conditional_edges("propose", next_step).add_conditional_edges("wait", next_step)
    return graph.compile(checkpointer)
