import { expect, test } from "../support/fixtures.ts";

test.describe("when the relay's answer is lost", () => {
  test.beforeEach(async ({ desk, page, agent, relay }) => {
    relay.answer = "drop";
    const proposal = await agent.email();
    await desk.open(proposal);
    await desk.approve();
    await agent.reaches(proposal, "unknown");
    relay.answer = "accept";

    await desk.link("Needs checking 1").click();
    await page.getByRole("row", { name: "Outcome unknown" }).getByRole("link").click();
    await expect(desk.card("What happened")).toContainText(`${relay.mails[0].messageId?.slice(1, -1)}`);
    await expect(desk.card("What happened")).toContainText("What to look for");
    await expect(desk.button(/^(Approve|Propose again)/)).toHaveCount(0);
  });

  test("finding that it was sent ends the matter", async ({ desk, page, relay }) => {
    await page.getByLabel("What did you find?").fill("It is in the relay's log.");
    await desk.button("It was sent").click();
    await expect(desk.standing).toContainText(/Confirmed by a person.*It is in the relay's log/);
    await expect(desk.button("Propose again")).toHaveCount(0);
    await desk.link("Needs checking").click();
    await expect(page.getByText("Nothing needs checking")).toBeVisible();
    expect(relay.mails).toHaveLength(1);
  });

  test("finding that it was not needs evidence, then a new approval", async ({ desk, page, relay, watchdog }) => {
    watchdog.allowStatus(422);
    await desk.button("It was not sent").click();
    await expect(page.getByRole("alert")).toBeVisible();
    await page.getByLabel("What did you find?").fill("The relay discarded it.");
    await desk.button("It was not sent").click();
    await desk.button("Propose again").click();
    await expect(desk.card("Changes from the earlier version")).toContainText("The relay discarded it.");
    expect(relay.mails).toHaveLength(1);
    await desk.approve();
    await expect.poll(() => relay.mails.length).toBe(2);
  });
});

test("a refused mail shows the relay's words, and can be marked as seen", async ({ desk, page, agent, relay }) => {
  relay.answer = "refuse";
  const proposal = await agent.email();
  await desk.open(proposal);
  await desk.approve();
  await agent.reaches(proposal, "failed");
  await desk.link("Needs checking 1").click();
  await page.getByRole("row", { name: "Failed" }).getByRole("link").click();
  await expect(desk.standing).toContainText("Nothing was sent.");
  await expect(desk.card("What happened")).toContainText("Refused as spam");
  await desk.button("Mark as seen").click();
  await expect(page.getByText("Nothing needs checking")).toBeVisible();
});

test("a draft that goes stale offers a new review in place of Approve", async ({ desk, tenant, agent, relay }) => {
  const helpdesk = await tenant.addAgent("helpdesk", "report-targets");
  const target = { id: "ticket:4471", revision: "81" };
  await helpdesk.report(target);
  const stale = await agent.email({}, { target });
  await desk.open(stale);
  await expect(desk.card("Checked by Countersign")).toContainText("ticket:4471 is still at revision 81");

  await helpdesk.report({ ...target, revision: "82" });
  await expect(desk.standing).toContainText("This is out of date");
  await expect(desk.button(/^Approve/)).toHaveCount(0);
  await desk.button("Propose again").click();
  await expect(desk.card("Changes from the earlier version").getByRole("insertion")).toHaveText("82");
  await desk.approve();
  await agent.reaches(await agent.successorOf(stale), "succeeded");
  expect(relay.mails).toHaveLength(1);
});
