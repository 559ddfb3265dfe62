import { expect, test } from "../support/fixtures.ts";

test("asking for changes tells the agent to try again", async ({ desk, agent }) => {
  const first = await agent.email();
  await desk.open(first);
  const form = await desk.unfold("Ask for changes");
  await form.getByLabel("The tone is wrong").check();
  await form.getByLabel("What should change?").fill("Apologise first.");
  await desk.button("Send back to the agent").click();
  const { reason } = await agent.reaches(first, "rejected");
  expect(reason?.code).toBe("changes_requested");
  expect(reason?.message).toMatch(/The tone is wrong.*Apologise first\./s);

  await desk.open(await agent.email({ text: "Sorry. Your refund is on its way." }, { supersedes: first.id }));
  await expect(desk.card("Changes from the earlier version")).toContainText("Apologise first.");
});

test("a quick reason is enough to reject", async ({ desk, agent }) => {
  const proposal = await agent.email();
  await desk.open(proposal);
  const form = await desk.unfold("Reject");
  await form.getByLabel("This has been handled already").check();
  await desk.button("Reject it").click();
  const { reason } = await agent.reaches(proposal, "rejected");
  expect(reason).toEqual({ code: "do_not_send", message: expect.stringContaining("This has been handled already") });
});

test("skipping leaves the item waiting, and goes round", async ({ desk, agent }) => {
  const [first, second] = await agent.emails(2);
  await desk.open(first);
  for (const next of [second, first]) {
    await desk.link(/^Skip$/).click();
    await desk.arrivesAt(next);
  }
  expect((await agent.read(first)).status).toBe("pending");
});

test("an item is handed to a colleague, with a note", async ({ desk, deskOf, tenant, agent }) => {
  const colleague = await deskOf(await tenant.addMember("ben"));
  const proposal = await agent.email();
  await desk.open(proposal);
  const form = await desk.unfold("Hand over");
  await form.getByLabel("Colleague").selectOption({ label: colleague.member.email });
  await form.getByLabel("Note for them").fill("You know this customer.");
  await desk.button("Hand it over").click();
  await expect(desk.page.getByText("Nothing waits for you")).toBeVisible();

  await colleague.page.goto("/");
  await colleague.link("handed to you").click();
  await expect(colleague.standing).toContainText("You know this customer.");
});

test("a note reaches neither the customer nor the agent", async ({ desk, agent, relay }) => {
  const proposal = await agent.email();
  await desk.open(proposal);
  const form = await desk.unfold("Add an internal note");
  await form.getByLabel("Note").fill("Chargeback risk");
  await desk.press("Control+Enter");
  await expect(desk.card("Timeline").getByRole("listitem").last()).toContainText("Chargeback risk");
  expect((await agent.read(proposal)).status).toBe("pending");

  await desk.approve();
  expect(JSON.stringify(await agent.reaches(proposal, "succeeded"))).not.toContain("Chargeback");
  expect(relay.mails[0].raw).not.toContain("Chargeback");
});

test.describe("an auditor", () => {
  test.use({ roles: ["auditor"] });

  test("can read, and is offered no decision", async ({ desk, page, agent }) => {
    await desk.open(await agent.email());
    await expect(desk.action).toContainText("Your refund");
    await expect(page.getByRole("region", { name: "Decision", includeHidden: true })).toBeEmpty();
  });
});
