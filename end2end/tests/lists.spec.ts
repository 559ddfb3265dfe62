import { expect, test } from "../support/fixtures.ts";

const LEGAL_RULE = `
[[rules]]
name = "Legal reads mail to the regulator"
recipient_domain = ["regulator.example"]
decision = "review"
group = "legal"`;

test("the queue starts with what I may decide, soonest expiry first", async ({ desk, page, tenant, agent }) => {
  await tenant.applyPolicy(LEGAL_RULE);
  await agent.email({ to: "desk@regulator.example", subject: "Filing" }, { expires_in: 600 });
  await agent.email({ subject: "Later", text: "Regards, [Your Name]" });
  await agent.email({ subject: "Sooner" }, { expires_in: 3600, uncertainties: ["The amount"] });
  await page.goto("/");
  await expect(desk.queue).toHaveText([/Sooner.*agent unsure/, /Later.*1 warning/, /Filing.*for legal/]);
  await expect(page.getByRole("heading", { name: "Waiting for others" })).toBeVisible();
});

test("the queue is filtered, and deciding stays inside the filter", async ({ desk, page, tenant, agent, relay }) => {
  await tenant.applyPolicy(LEGAL_RULE);
  await tenant.addSender("billing@acme.example", relay.url);
  const billing = await tenant.addAgent("billing-agent");
  await billing.email({ from: "billing@acme.example", subject: "Invoice" });
  await agent.email({ from: "support@acme.example", subject: "Welcome" });
  await agent.email({ from: "support@acme.example", subject: "Filing", to: "desk@regulator.example" });
  const reminder = await billing.email({ from: "support@acme.example", subject: "Reminder" });

  for (const [label, choice, rows] of [
    ["Sender", "billing@acme.example", [/Invoice/]],
    ["Group", "legal", [/Filing/]],
    ["Agent", "billing-agent", [/Invoice/, /Reminder/]],
  ] as const) {
    await page.goto("/");
    await page.getByRole("combobox", { name: label }).selectOption(choice);
    await desk.button("Filter").click();
    await expect(desk.queue).toHaveText(rows);
  }
  await desk.link("Start reviewing").click();
  await desk.approve();
  await desk.arrivesAt(reminder);
});

test("history is searched by address, subject, status, agent and reviewer", async ({ desk, page, tenant, agent }) => {
  const sent = await agent.email({ subject: "Broken kettle" });
  await agent.email({ subject: "Late parcel", bcc: "kim@example.org" });
  await (await tenant.addAgent("billing-agent")).email({ subject: "Invoice" });
  await desk.open(sent);
  await desk.approve();
  await agent.reaches(sent, "succeeded");

  for (const [label, value, found] of [
    ["Address or subject", "kim@example.org", "Late parcel"],
    ["Address or subject", "KETTLE", "Broken kettle"],
    ["Status", "succeeded", "Broken kettle"],
    ["Agent", "billing-agent", "Invoice"],
    ["Reviewer", desk.member.email, "Broken kettle"],
  ]) {
    await page.goto("/history");
    await (label === "Address or subject"
      ? page.getByLabel(label).fill(value)
      : page.getByLabel(label).selectOption(value));
    await desk.button("Search").click();
    await expect(page.locator("tbody tr")).toHaveText([new RegExp(found)]);
  }
  await page.goto("/history?q=teapot");
  await expect(page.getByText("Nothing found")).toBeVisible();
});

test("paging misses and repeats nothing, while more arrives", async ({ desk, page, agent }) => {
  await agent.email({ subject: "Unrelated" });
  const subjects = (await agent.emails(55)).map((_, at) => `Draft ${at + 1}`);
  const shown = page.locator("main a[href^='/proposals/'] > span");

  await page.goto("/history?q=draft");
  await expect(shown).toHaveText(subjects.toReversed().slice(0, 50));
  await agent.email({ subject: "Draft 56" });
  await desk.link("Next page").click();
  await expect(shown).toHaveText(subjects.toReversed().slice(50));

  await page.goto("/");
  await expect(shown).toHaveText(subjects.slice(0, 30));
  await desk.link("Next page").click();
  await expect(shown).toHaveText([...subjects.slice(30), "Unrelated", "Draft 56"]);
});
