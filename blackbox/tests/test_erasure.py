"""After an erasure, a dump of the database holds nothing of the customer."""

import base64
import re

import pytest

from blackbox.harness.agent import Agent, email, parsed
from blackbox.harness.installation import installation

ADDRESS, WORDS = "zelda.quill@customer.example", "rhinoceros"
TRACES = ["zelda", WORDS]


@pytest.fixture
def countersign(postgres):
    with installation(postgres) as made:
        yield made


@pytest.fixture
def url(countersign):
    return countersign.start_node().url


def traces_in(database):
    """The tables that hold a trace, as text, in hex, in Base64 or in both."""
    found = set()
    for table, rows in re.findall(rb"(?ms)^COPY (\S+) .*?\n(.*?)^\\\.$", database.dump("plain")):
        text = rows + b" ".join(bytes.fromhex(digits.decode()) for digits in re.findall(rb"\\x([0-9a-f]+)", rows))
        runs = re.findall(rb"[A-Za-z0-9+/]{12,}", text.replace(b"\r\n", b""))
        decoded = [base64.b64decode(run[at:] + b"A" * (-len(run[at:]) % 4)) for run in runs for at in range(4)]
        if any(trace.encode() in b" ".join([text, *decoded]).lower() for trace in TRACES):
            found.add(table.decode())
    return found


def assert_verifies(countersign, evidence):
    file = countersign.folder / "evidence.jsonl"
    file.write_text(evidence)
    countersign.run("audit", "verify", str(file), "--public-key", countersign.run("audit", "key"))


def test_erasing_leaves_no_trace_and_the_evidence_still_verifies(countersign, desk, shop, remote, api):
    agent, both = desk.agent, f"{ADDRESS} keeps a {WORDS}"
    shop.sql(f"update customers set name = '{both}' where id = 1")
    api.resources["/orders/1"] = both.encode()
    for target in (shop, remote, api):
        desk.connect(target)
    bystander = agent.propose(email())
    brief = {"task": both, "explanation": both, "context": [{"title": both, "text": both}]}
    sent = desk.carry_out(email(to=[f"Zelda <{ADDRESS}>"], subject=WORDS, text=WORDS) | brief)
    desk.reviewer.reject(agent.propose(email(bcc=[ADDRESS.upper()], text="Refused")), f"Not the {WORDS}")
    desk.reviewer.edit_and_approve(edited := agent.propose(email(text=both)), text=f"Only the {WORDS}")
    agent.outcome({"id": agent.read(edited)["superseded_by"]})
    file = {"filename": "a.bin", "content_base64": base64.b64encode(b"\0" + both.encode()).decode()}
    waiting = parsed(
        agent.http.post("/v1/proposals", json=email(attachments=[file]), headers={"Idempotency-Key": ADDRESS})
    )
    parsed(agent.http.post("/v1/uploads", content=both))
    desk.carry_out(shop.request("records.delete", table="customers", where={"id": 1}))
    desk.carry_out(remote.request("files.edit", branch="task", files=[{"path": f"docs/{ADDRESS}", "text": WORDS}]))
    agent.propose(api.request("http.request", method="GET", path="/orders/1"))
    agent.propose(api.request("http.request", method="GET", path=f"/orders/{ADDRESS.replace('@', '%40')}"))
    reporter = Agent(agent.url, desk.tenant.add_agent("reporter", "report-targets"))
    reporter.http.put(f"/v1/targets/customer:{ADDRESS}", json={"revision": "1"}).raise_for_status()
    agent.propose(email(text="About a target") | {"target": {"id": f"customer:{ADDRESS}", "revision": "1"}})
    assert "public.chunks" in traces_in(countersign.database)

    desk.tenant.run("erase", ADDRESS)

    assert traces_in(countersign.database) == set()
    assert [agent.read(one)["status"] for one in (sent, waiting)] == ["succeeded", "cancelled"]
    assert "erased" in desk.shown(sent).lower()
    assert desk.approve(bystander)["status"] == "succeeded"
    assert_verifies(countersign, desk.tenant.run("audit", "export"))
    assert_verifies(countersign, desk.tenant.run("audit", "bundle", sent["id"]))
