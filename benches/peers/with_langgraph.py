"""Unloaded cycles through LangGraph, which of those libraries is the quickest from approval to relay."""

from collections.abc import Callable
from typing import TypedDict

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

from .outbox import DATABASE, Outbox, new_mail, warm_up


class Draft(TypedDict):
    mail: dict[str, str]


def ask(state: Draft) -> None:
    interrupt(state["mail"])


def deliver(state: Draft) -> None:
    outbox.send(**state["mail"])


def cycle(read: Callable[[], None]) -> None:
    mail = new_mail()
    thread = RunnableConfig(configurable={"thread_id": mail["order"]})
    # With "sync", the answer to the first node is stored before the second one sends.
    graph.invoke(Draft(mail=mail), thread, durability="sync")
    read()
    graph.invoke(Command(resume=True), thread, durability="sync")


with PostgresSaver.from_conn_string(DATABASE) as checkpoints:
    checkpoints.setup()
    outbox, steps = Outbox(), StateGraph(Draft).add_sequence([ask, deliver]).add_edge(START, "ask")
    graph = steps.compile(checkpointer=checkpoints)
    warm_up(cycle)
    outbox.time_unloaded(cycle)
