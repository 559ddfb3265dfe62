"""A tenant at work: an agent, and a reviewer who may approve anything."""

from ..targets.base import Target
from .agent import Agent, Json
from .reviewer import Reviewer, page_of
from .tenant import Tenant


class Desk:
    def __init__(self, tenant: Tenant, url: str) -> None:
        self.tenant = tenant
        self.agent = Agent(url, tenant.add_agent("desk-bot"))
        self.reviewer = Reviewer(url, tenant.add_reviewer("sam", "--group", "security"))

    def connect(self, target: Target, *flags: str, allow: list[str] | None = None) -> None:
        """Adds the connection, or replaces it."""
        entries = [f"--allow={entry}" for entry in allow or target.allowed]
        address = ["--url", target.url, "--kind", target.system, "--secret-stdin"]
        self.tenant.run("connection", "add", target.name, *address, *entries, *flags, stdin=target.secret)

    def carry_out(self, request: Json) -> Json:
        return self.approve(self.agent.propose(request))

    def approve(self, proposal: Json) -> Json:
        """Returns the outcome."""
        self.reviewer.approve(proposal)
        return self.agent.outcome(proposal)

    def shown(self, proposal: Json) -> str:
        return self.reviewer.page(page_of(proposal)).get_text(" ")


def ending(proposal: Json) -> tuple[str, str | None]:
    return proposal["status"], proposal["reason"] and proposal["reason"]["code"]
