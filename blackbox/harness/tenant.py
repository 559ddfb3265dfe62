"""The admin's commands for one tenant."""

import uuid

from .installation import Installation

PASSWORD = "a long passphrase for tests"
SENDER = "support@acme.example"


class Tenant:
    def __init__(self, installation: Installation, undo_window: str = "0s") -> None:
        self.installation = installation
        self.slug = f"acme-{uuid.uuid4().hex[:8]}"
        installation.run("tenant", "add", self.slug)
        policy = installation.folder / f"{self.slug}.toml"
        policy.write_text(f'undo_window = "{undo_window}"\nproposals_per_minute = 100000\n')
        self.run("policy", "apply", str(policy))

    def run(self, *arguments: str, stdin: str = "") -> str:
        return self.installation.run(*arguments, "--tenant", self.slug, stdin=stdin)

    def add_sender(self, relay_port: int) -> None:
        self.run("sender", "add", SENDER, "--url", f"smtp://127.0.0.1:{relay_port}?tls=none")

    def add_agent(self, name: str, scope: str = "propose") -> str:
        """Returns the key."""
        return self.run("agent", "add", name, "--scope", scope)

    def add_reviewer(self, name: str) -> str:
        """Returns the address, which no other tenant has."""
        email = f"{name}@{self.slug}.example"
        self.run("member", "add", email, "--role", "reviewer", "--password-stdin", stdin=PASSWORD)
        return email
