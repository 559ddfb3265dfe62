import type { Agent } from "../support/agent.ts";
import { expectAccessible } from "../support/axe.ts";
import { expect, test } from "../support/demo-fixtures.ts";
import type { Desk } from "../support/desk.ts";
import { expectAsText, markup } from "../support/markup.ts";
import { Tenant } from "../support/tenant.ts";

async function openSeeded(desk: Desk, agent: Agent, kind: string) {
  const proposal = (await agent.pending()).findLast((each) => each.kind === kind);
  if (!proposal) throw new Error(`The demo has no ${kind} that waits.`);
  await desk.open(proposal);
  await expectAccessible(desk.page, kind);
  return proposal;
}

async function carryOut(desk: Desk, agent: Agent, proposal: { id: string }) {
  await desk.submit("Approve and");
  await agent.reaches(proposal, "succeeded");
  await desk.open(proposal);
  await expect(desk.standing).toContainText("Done.");
}

test.beforeAll(({ installation, demo }) =>
  new Tenant(installation, demo.url, "demo").applyPolicy('undo_window = "0s"'),
);

const KINDS = [
  { kind: "record.update", shown: [/plan\s*basic\s*pro/, /balance\s*0\.00\s*10\.00/, "Jo Li"], result: "went through" },
  { kind: "access.change", shown: ["analyst", "customers", /select\s*no\s*granted/i], result: "went through" },
  { kind: "files.edit", shown: ["task/shipping", "North America", "the Americas"], result: /[0-9a-f]{40}/ },
  {
    kind: "release.publish",
    shown: ["2.4.1", /Did not pass:\s*Links/, "Readers may copy it"],
    result: /[0-9a-f]{40}/,
  },
  { kind: "http.request", shown: ["POST", "/refunds", "84.00 EUR", "cannot be called in again"], result: "refund-1" },
  {
    kind: "mcp.call",
    shown: ["close_ticket", /notify.customer/i, "The customer is told"],
    result: "Ticket 4460 is closed.",
  },
];

for (const { kind, shown, result } of KINDS) {
  test(`${kind} is shown in full, and runs once approved`, async ({ desk, agent }) => {
    const proposal = await openSeeded(desk, agent, kind);
    for (const words of shown) await expect(desk.action).toContainText(words);
    await carryOut(desk, agent, proposal);
    await expect(desk.card("What happened")).toContainText(result);
    if (kind === "http.request") await expectAccessible(desk.page, "an answered request");
  });
}

test("a deletion needs an acknowledgement, and its rows can be put back", async ({ desk, page, agent }) => {
  const deletion = await openSeeded(desk, agent, "records.delete");
  const rows = ["Tom Weiss", "Ines Duarte", "Noor Aziz", "Never signed in"];
  for (const words of ["3 rows", "2 dependent rows", ...rows]) await expect(desk.action).toContainText(words);
  const acknowledgement = desk.field("I understand what cannot be recovered");
  await desk.approve();
  await expect(acknowledgement).toBeFocused();
  await acknowledgement.check();
  await carryOut(desk, agent, deletion);

  await desk.submit("Propose putting the rows back");
  for (const words of ["To be put back: 3 rows", ...rows]) await expect(desk.action).toContainText(words);
  await expectAccessible(page, "records.restore");
  await carryOut(desk, agent, { id: new URL(page.url()).pathname.split("/")[2] });
  await desk.open(await agent.propose("records.delete", { table: "customers", where: { id: 5 } }));
  await expect(desk.action).toContainText(/Noor Aziz.*Never signed in/);
});

test("markup in any kind stays text", async ({ desk, page, agent }) => {
  const value = markup("value");
  for (const [kind, action] of [
    ["record.update", { table: "customers", key: { id: 2 }, set: { name: value } }],
    [
      "files.edit",
      {
        branch: "task/markup",
        files: [{ path: "notes/a.md", text: value }],
        checks: [{ name: value, status: "failed" }],
      },
    ],
    ["http.request", { method: "POST", path: `/refunds?why=${encodeURIComponent(value)}`, body: { [value]: [value] } }],
    ["mcp.call", { tool: "close_ticket", arguments: { ticket: 1, resolution: value } }],
  ] as const) {
    const proposal = await agent.propose(kind, action);
    await desk.open(proposal);
    await expectAsText(page, "value");
    await agent.call("POST", `/v1/proposals/${proposal.id}/cancel`);
  }
});

test("an agent's page shows what it is offered, and its reads", async ({ desk, page, agent }) => {
  await agent.reaches(await agent.propose("mcp.call", { tool: "find_ticket", arguments: { ticket: 7 } }), "succeeded");
  await desk.settings("agents", "support-agent");
  const offered = desk.card("What it is offered").getByRole("row");
  await expect(offered.filter({ hasText: "find_ticket" })).toContainText(/read.*(allow|without review)/i);
  await expect(offered.filter({ hasText: "/refunds" })).toContainText(/spend.*(review|approval)/i);
  await expect(desk.card("Recent calls")).toContainText("find_ticket");
  await expectAccessible(page, "an agent");
});

test("a connection can be tested, and shows its pinned tools", async ({ desk, page }) => {
  await desk.settings("connections");
  await expectAccessible(page);
  await desk.settings("connections", "helpdesk");
  await expect(desk.card("Pinned tools")).toContainText("Closes a ticket.");
  await expectAccessible(page, "a connection");
  await desk.submit("Test");
  await expect(desk.main).toContainText("It works.");
});
