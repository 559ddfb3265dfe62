"""An agent of the OpenAI Agents SDK, whose only way to send mail is Countersign's MCP server."""

import asyncio
import os
import sys

from agents import Agent, Model, Runner, set_tracing_disabled
from agents.mcp import MCPServerStreamableHttp

# Traces would carry every draft to OpenAI's dashboard.
set_tracing_disabled(True)


async def answer(task: str, model: Model | None = None) -> str:
    countersign = MCPServerStreamableHttp(
        {
            "url": f"{os.environ['COUNTERSIGN_URL']}/mcp",
            "headers": {"Authorization": f"Bearer {os.environ['COUNTERSIGN_KEY']}"},
            "timeout": 60,
        },
        # The default of 5 s is shorter than a call of wait_for_proposal.
        client_session_timeout_seconds=60,
    )
    async with countersign:
        agent = Agent(
            name="Support",
            instructions="Propose the mail, wait for the outcome, and do what the tool's answer says.",
            model=model,
            mcp_servers=[countersign],
            mcp_config={"convert_schemas_to_strict": True},
        )
        return str((await Runner.run(agent, task)).final_output)


if __name__ == "__main__":
    print(asyncio.run(answer(sys.argv[1])))
