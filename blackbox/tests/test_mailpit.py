"""Delivery to a mail server that is not ours."""

import base64
import shutil
import subprocess

import httpx
import pytest
import trustme

from blackbox.harness.agent import Agent, email
from blackbox.harness.installation import installation
from blackbox.harness.relay import parse_mail
from blackbox.harness.reviewer import Reviewer
from blackbox.harness.tenant import SENDER, Tenant
from blackbox.harness.waiting import free_port, is_listening, wait_for

pytestmark = pytest.mark.skipif(not shutil.which("mailpit"), reason="mailpit is not on PATH; conda-forge has it")


@pytest.fixture
def mailpit(tmp_path):
    """Takes mail only after STARTTLS and AUTH. Gives its SMTP port and a client of its API."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "server.pem")
    (tmp_path / "users").write_text("postmaster:open-sesame\n")
    smtp, web = free_port(), free_port()
    flags = f"""--smtp=127.0.0.1:{smtp} --listen=127.0.0.1:{web} --database=mail.db --smtp-auth-file=users
        --smtp-tls-cert=server.pem --smtp-tls-key=server.pem --smtp-require-starttls
        --smtp-disable-rdns --disable-version-check --quiet"""
    with subprocess.Popen(["mailpit", *flags.split()], cwd=tmp_path) as server:
        try:
            wait_for("Mailpit", lambda: is_listening(smtp) and is_listening(web))
            with httpx.Client(base_url=f"http://127.0.0.1:{web}/api/v1") as api:
                yield smtp, api
        finally:
            server.kill()


def test_mail_sent_with_starttls_and_auth_arrives_intact(postgres, mailpit, tmp_path):
    (port, api), content = mailpit, bytes(range(256)) * 400
    file = {"filename": "Übersicht.bin", "content_base64": base64.b64encode(content).decode()}
    request = email(subject="Grüße 🙂", text="One\n.\n..two", bcc=["copy@archive.example"], attachments=[file])
    with installation(postgres, SSL_CERT_FILE=str(tmp_path / "ca.pem")) as countersign:
        tenant, url = Tenant(countersign), countersign.start_node().url
        relay = f"smtp://postmaster@127.0.0.1:{port}"
        tenant.run("sender", "add", SENDER, "--url", relay, "--password-stdin", stdin="open-sesame")
        agent = Agent(url, tenant.add_agent("support-bot"))
        proposal = agent.propose(request)
        Reviewer(url, tenant.add_reviewer("ana")).approve(proposal)
        outcome, payload = agent.outcome(proposal), agent.payload(proposal)

    assert outcome["status"] == "succeeded", outcome["reason"]
    (stored,) = api.get("/messages").json()["messages"]
    assert (stored["Username"], stored["Subject"]) == ("postmaster", "Grüße 🙂")
    assert [mailbox["Address"] for mailbox in stored["Bcc"]] == ["copy@archive.example"]
    raw = api.get(f"/message/{stored['ID']}/raw").content
    # Mailpit puts headers of its own in front.
    assert raw.endswith(payload)
    (attachment,) = parse_mail(raw).iter_attachments()
    assert (attachment.get_filename(), attachment.get_content()) == ("Übersicht.bin", content)
