import { expectAccessible } from "../support/axe.ts";
import { test as base, expect } from "../support/fixtures.ts";

/** One mail to Jo that was sent, and one to Kim that was rejected. */
const test = base.extend<{ past: Record<"sent" | "rejected", { id: string }> }>({
  past: async ({ desk, agent }, use) => {
    const sent = await agent.email();
    const rejected = await agent.email({ to: "kim@example.org", subject: "Your plan", text: "Regards, [Your Name]" });
    await desk.open(sent);
    await desk.submit("Approve");
    await agent.reaches(sent, "succeeded");
    await desk.open(rejected);
    await (await desk.unfold("Reject")).getByRole("radio").first().check();
    await desk.submit("Reject it");
    await use({ sent, rejected });
  },
});
test.use({ roles: ["reviewer", "admin"] });

test("an auditor filters the trail, and downloads what matches", async ({ past, desk, deskOf, tenant }) => {
  const auditor = await deskOf(await tenant.addMember("aud", { roles: ["auditor"] }));
  await auditor.page.goto("/audit");
  await expect(auditor.row("agent.added")).toBeVisible();
  await expectAccessible(auditor.page);
  await auditor.field("About").selectOption("proposal");
  await auditor.field("By").selectOption(`member:${desk.member.email}`);
  await auditor.submit("Filter");
  await expect(auditor.row("proposal.")).toHaveText([/proposal\.rejected/, /proposal\.approved/]);
  await auditor.submit("Filter", { "Proposal id": past.sent.id });
  await expect(auditor.row("proposal.")).toHaveText([/proposal\.approved/]);

  const { text } = await auditor.download(auditor.button("Download these as CSV"));
  expect(text.trim().split("\r\n")).toEqual([
    "time,event,actor,proposal,digest,details,id",
    expect.stringContaining(past.sent.id),
  ]);
  await auditor.submit("Filter", { "Until (UTC)": "2020-01-01" });
  await expect(auditor.main).toContainText("No events match");
});

test("downloaded evidence verifies, and so does the trail after an erasure", async ({
  past,
  desk,
  page,
  installation,
}) => {
  await page.goto("/audit");
  const key = (await desk.main.getByRole("code").innerText()).split(" ").at(-1) ?? "";
  const verify = (path: string) => installation.run(["audit", "verify", path, "--public-key", key]);
  await desk.open(past.sent);
  const evidence = await desk.download(desk.button("Download the evidence"));
  expect(evidence.text).toContain(desk.member.email);
  await verify(evidence.path);

  await desk.settings("data");
  await desk.acknowledge("Erase this customer's data");
  await desk.submit("Erase this customer's data", { "The customer's email address": "jo@example.com" });
  await expect(desk.main).toContainText("Erased the content of 1 proposal.");
  await expectAccessible(page, "an erasure");
  await desk.open(past.sent);
  await expect(desk.main).toContainText("Its content has been erased.");
  await expectAccessible(page, "an erased proposal");
  for (const path of [`/proposals/${past.sent.id}`, "/history", "/audit"]) {
    await page.goto(path);
    expect(await page.content(), path).not.toMatch(/jo@example\.com|Your refund/);
  }
  await verify((await desk.download(desk.button("Download the signed trail"))).path);
  await desk.open(past.rejected);
  await expect(desk.action).toContainText("kim@example.org");
});

test("Insights counts what reviewers did", async ({ past: _, desk, page }) => {
  await expect(async () => {
    await page.goto("/insights?days=7");
    const cells = desk.row("support-agent").getByRole("cell");
    await expect(cells).toHaveText(["support-agent", "2", "0 (0%)", "1 (50%)", "0 (0%)"], { timeout: 200 });
  }).toPass({ timeout: 20_000 });
  await expect(desk.row(desk.member.email)).toContainText("1 (100%)");
  await expect(desk.card("Commonest warnings")).toContainText(/placeholder/i);
  await expectAccessible(page, "insights");
});
