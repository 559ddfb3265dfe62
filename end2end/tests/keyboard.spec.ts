import { expect, test } from "../support/fixtures.ts";

test("20 drafts are cleared with one keystroke each", async ({ desk, page, agent, relay }) => {
  const drafts = await agent.emails(20);
  await page.goto("/");
  await desk.press("j");
  await desk.press("Enter");
  for (const draft of drafts) {
    await desk.arrivesAt(draft);
    await desk.press("Control+Enter");
  }
  await expect(page.getByText("Nothing waits for you")).toBeVisible();
  await expect.poll(() => relay.subjects.sort()).toEqual(drafts.map((_, at) => `Draft ${at + 1}`).sort());
});

test("a held key approves one item only", async ({ desk, page, agent }) => {
  const [first, second] = await agent.emails(2);
  await desk.open(first);
  await page.keyboard.down("Control");
  await page.keyboard.down("Enter");
  await desk.arrivesAt(second);
  const submissions = await desk.holdSubmissions();
  for (let repeat = 0; repeat < 10; repeat++) await page.keyboard.down("Enter");
  await page.keyboard.up("Control");
  await desk.button(/^Approve/).focus();
  for (let repeat = 0; repeat < 10; repeat++) await page.keyboard.down("Enter");
  await page.keyboard.up("Enter");

  expect(await submissions()).toBe(0);
  await agent.reaches(first, "succeeded");
  expect((await agent.read(second)).status).toBe("pending");
});

test("no bare letter, Alt chord or composed key approves", async ({ desk, page, agent }) => {
  await desk.open(await agent.email());
  const submissions = await desk.holdSubmissions();
  await page.keyboard.type("abcdfghilmnopqstuvwxy\n");
  await desk.press("Control+Alt+Enter");
  await page.dispatchEvent("body", "keydown", { key: "Enter", ctrlKey: true, isComposing: true });
  expect(await submissions()).toBe(0);
});

test("the approval key does nothing behind the list of keys", async ({ desk, agent }) => {
  await desk.open(await agent.email());
  const submissions = await desk.holdSubmissions();
  await desk.press("?");
  await desk.press("Control+Enter");
  expect(await submissions()).toBe(0);
  await desk.press("Escape");
  await desk.press("Control+Enter");
  expect(await submissions()).toBe(1);
});

test("z undoes the latest approval from the next item", async ({ desk, tenant, agent, relay }) => {
  await tenant.applyPolicy('undo_window = "5m"');
  const [first, second, third] = await agent.emails(3);
  await desk.open(first);
  await desk.press("Meta+Enter");
  await desk.arrivesAt(second);
  await desk.press("Control+Enter");
  await desk.arrivesAt(third);
  await expect(desk.toasts).toContainText(/Approved, starts in \d+ s/);

  await desk.press("z");
  await desk.arrivesAt(second);
  await expect(desk.card("Timeline")).toContainText("Approval undone");
  expect((await agent.read(second)).status).toBe("pending");
  expect((await agent.read(first)).status).toBe("approved");
  expect(relay.mails).toEqual([]);
});

test("j and k move, r rejects, and / searches", async ({ desk, page, agent }) => {
  const [first, second] = await agent.emails(2);
  await desk.open(first);
  await desk.press("j");
  await desk.arrivesAt(second);
  await desk.press("k");
  await desk.arrivesAt(first);

  await desk.press("r");
  await page.keyboard.type("Jo asked us to keep quiet");
  await desk.press("Control+Enter");
  await desk.arrivesAt(second);
  expect((await agent.read(first)).reason).toEqual({ code: "do_not_send", message: "Jo asked us to keep quiet" });

  await desk.press("/");
  await page.keyboard.type("jo@example.com\n");
  await expect(page.locator("tbody tr")).toHaveCount(2);
});

test("? lists the keys, and single keys can be switched off", async ({ desk, page, agent }) => {
  const proposal = await agent.email();
  await desk.open(proposal);
  await desk.press("?");
  await page.getByRole("dialog", { name: "Keyboard shortcuts" }).getByLabel("Use single-key shortcuts").uncheck();
  await page.reload();
  await desk.press("r");
  await expect(desk.button("Reject it")).toBeHidden();
  await desk.press("Control+Enter");
  await agent.reaches(proposal, "succeeded");
});
