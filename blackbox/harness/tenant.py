"""The admin's commands for one tenant."""

import uuid

from .installation import Site

PASSWORD = "a long passphrase for tests"
SENDER = "support@acme.example"


class Tenant:
    def __init__(self, installation: Site, undo_window: str = "0s") -> None:
        self.installation = installation
        self.slug = f"acme-{uuid.uuid4().hex[:8]}"
        installation.run("tenant", "add", self.slug)
        self.apply_policy(undo_window=undo_window)

    def apply_policy(self, more: str = "", undo_window: str = "0s") -> None:
        policy = self.installation.folder / f"{self.slug}.toml"
        policy.write_text(f'undo_window = "{undo_window}"\nproposals_per_minute = 100000\n{more}')
        self.run("policy", "apply", str(policy))

    def run(self, *arguments: str, stdin: str = "") -> str:
        return self.installation.run(*arguments, "--tenant", self.slug, stdin=stdin)

    def add_sender(self, relay_port: int) -> None:
        self.run("sender", "add", SENDER, "--url", f"smtp://127.0.0.1:{relay_port}?tls=none")

    def add_agent(self, name: str, scope: str = "propose") -> str:
        """Returns the key."""
        return self.run("agent", "add", name, "--scope", scope)

    def add_reviewer(self, name: str, *flags: str) -> str:
        """Returns the address, which no other tenant has."""
        email = f"{name}@{self.slug}.example"
        self.run("member", "add", email, "--role", "reviewer", *flags, "--password-stdin", stdin=PASSWORD)
        return email
