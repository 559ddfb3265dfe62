import { expect, test } from "../support/fixtures.ts";

test("an edit is shown as a diff, and one more keystroke sends it", async ({ desk, page, agent, relay }) => {
  const original = await agent.email({ text: "We refunded 48 euros today." });
  await desk.open(original);
  await desk.press("e");
  await desk.arrivesAt(original, "/edit");
  await expect(page.getByLabel("Message")).toBeFocused();
  await page.getByLabel("Message").fill("We refunded 84 euros today.");
  await desk.press("Control+Enter");

  const edited = await agent.successorOf(original);
  await desk.arrivesAt(edited);
  const changes = desk.card("Changes from the earlier version");
  await expect(changes.getByRole("deletion")).toHaveText(["48"]);
  await expect(changes.getByRole("insertion")).toHaveText(["84"]);
  expect(edited.status).toBe("pending");

  await desk.press("Control+Enter");
  await agent.reaches(edited, "succeeded");
  expect((await agent.read(original)).status).toBe("superseded");
  expect(relay.mails.map((mail) => mail.text?.trim())).toEqual(["We refunded 84 euros today."]);
});

test("an edit voids earlier approvals", async ({ desk, deskOf, tenant, agent }) => {
  const colleague = await deskOf(await tenant.addMember("ben"));
  await tenant.applyPolicy("approvals = 2");
  const original = await agent.email();
  await colleague.open(original);
  await colleague.approve();
  await desk.open(original);
  await expect(desk.card("Checked by Countersign")).toContainText(`Approved by ${colleague.member.email}`);

  await desk.link(/^Edit/).click();
  await desk.page.getByLabel("Subject").fill("Your full refund");
  await desk.button("Save and review").click();
  await expect(desk.card("Checked by Countersign")).toContainText("You edited it, so others must approve it");
  await expect(desk.card("Checked by Countersign")).not.toContainText("Approved by");
});

test("an attachment can be left out", async ({ desk, page, agent, relay }) => {
  const attachments = ["keep.txt", "private.txt"].map((filename) => ({ filename, text: filename }));
  await desk.open(await agent.email({ attachments }), "/edit");
  await page.getByLabel("Leave out private.txt").check();
  await desk.button("Save and review").click();
  await desk.approve();
  await expect.poll(() => relay.mails[0]?.attachments.map((file) => file.filename)).toEqual(["keep.txt"]);
});

test.describe("a failed save keeps the text", () => {
  const TYPED = "\nTen minutes of careful wording & more.";

  test.beforeEach(async ({ desk, page, agent }) => {
    await desk.open(await agent.email(), "/edit");
    await page.getByLabel("Message").fill(TYPED);
  });

  test("when an address is wrong", async ({ desk, page, watchdog }) => {
    watchdog.allowStatus(422);
    await page.getByLabel("Cc", { exact: true }).fill("not an address");
    await desk.button("Save and review").click();
    await expect(page.getByLabel("Cc", { exact: true })).toHaveAttribute("aria-invalid", "true");
    await expect(page.getByLabel("Message")).toHaveValue(TYPED);

    await page.getByLabel("Cc", { exact: true }).clear();
    await desk.button("Save and review").click();
    await expect(desk.action).toContainText(TYPED);
  });

  test("when the sign-in has ended", async ({ desk, page, context, watchdog }) => {
    watchdog.allowStatus(401);
    await context.clearCookies();
    await desk.button("Save and review").click();
    await expect(page.getByText("Not saved.")).toBeVisible();
    await expect(page.getByLabel("Message")).toHaveValue(TYPED);
  });

  test("when a colleague has sent it meanwhile", async ({ desk, page, deskOf, tenant, agent, relay, watchdog }) => {
    watchdog.allowStatus(409);
    const colleague = await deskOf(await tenant.addMember("ben"));
    await colleague.page.goto(page.url().replace("/edit", ""));
    await colleague.approve();
    await expect.poll(() => relay.mails.length).toBe(1);
    // The open editor asks for itself again, which must neither fail nor touch the text.
    const [refresh] = await Promise.all([page.waitForRequest(page.url()), agent.email({ subject: "Another" })]);
    await refresh.response();
    await desk.button("Save and review").click();
    await expect(page.getByRole("alert")).toBeVisible();
    await expect(page.getByLabel("Message")).toHaveValue(TYPED);
  });
});

test("leaving an unsaved edit asks first", async ({ desk, page, agent }) => {
  await desk.open(await agent.email(), "/edit");
  await page.getByLabel("Message").pressSequentially("Sorry. ");
  const asked = page.waitForEvent("dialog").then((dialog) => dialog.dismiss());
  await desk.link("History").click({ noWaitAfter: true });
  await asked;
  await expect(page.getByLabel("Message")).toHaveValue(/Sorry\./);
});
