"""An agent that speaks MCP through the official SDK."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import CallToolResult, Tool

from .agent import Agent, Json


@asynccontextmanager
async def connect(agent: Agent, mode: str = "auto") -> AsyncIterator[Client]:
    async with (
        httpx2.AsyncClient(headers=agent.headers, timeout=60) as http,
        Client(streamable_http_client(f"{agent.url}/mcp", http_client=http), mode=mode) as client,
    ):
        yield client


def list_tools(agent: Agent) -> list[Tool]:
    async def ask() -> list[Tool]:
        async with connect(agent) as client:
            return (await client.list_tools()).tools

    return asyncio.run(ask())


def call_tool(agent: Agent, name: str, arguments: Json) -> CallToolResult:
    async def ask() -> CallToolResult:
        async with connect(agent) as client:
            return await client.call_tool(name, arguments)

    return asyncio.run(ask())
