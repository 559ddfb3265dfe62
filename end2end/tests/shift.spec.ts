// What a reviewer meets over a long shift: hurried hands, a long queue, and colleagues' notes.

import { expect, test } from "../support/fixtures.ts";

test("a second click or key press does not approve the next draft unread", async ({ desk, page, agent }) => {
  const [first, second] = await agent.emails(2);
  // The moment is held still, so that a slow machine cannot miss it.
  await page.addInitScript(() => {
    addEventListener("DOMContentLoaded", () => document.querySelector("#approve")?.getAnimations()[0]?.pause());
  });
  await desk.open(first);
  await desk.approve();
  await page.waitForURL(new RegExp(second.id));
  const submissions = await desk.holdSubmissions();

  await desk.button(/^Approve/).click({ force: true });
  await desk.press("Control+Enter");

  expect(await submissions()).toBe(0);
});

test("a long draft that is far down the queue opens at its top", async ({ desk, page, agent }) => {
  await agent.emails(20);
  await desk.open(await agent.email({ text: "A line.\n".repeat(200) }));
  await expect(page.locator(".queue [aria-current]")).toBeInViewport();
  expect(await page.evaluate(() => scrollY)).toBe(0);
});

test("what is typed after opening a note goes into it, and stays on top of the next version", async ({
  desk,
  page,
  agent,
}) => {
  const first = await agent.email();
  await desk.open(first);
  await desk.unfold("Add an internal note");
  await expect(page.getByRole("textbox", { name: "Note", exact: true })).toBeFocused();
  await page.keyboard.type("Legal is involved\nDo not send");
  await desk.submit("Add the note");

  await desk.open(await agent.email({ text: "Another try" }, { supersedes: first.id }));

  await expect(desk.standing).toContainText(/on an earlier version\s+Legal is involved\s+Do not send/);
});

test("a draft says when a later copy of it has gone through", async ({ desk, agent }) => {
  const same = { subject: "Refund", text: "It is on its way." };
  const older = await agent.email(same, { explanation: "One" });
  const newer = await agent.email(same, { explanation: "Two" });
  await desk.open(newer);
  await desk.approve();
  await agent.reaches(newer, "succeeded");

  await desk.open(older);

  await expect(desk.standing).toContainText("A later proposal with the same content has gone through");
});

test("a draft that is about to expire comes next", async ({ desk, agent }) => {
  const [first] = await agent.emails(3);
  await desk.open(first);
  const urgent = await agent.email({}, { expires_in: 300 });
  await desk.approve();
  await desk.arrivesAt(urgent);
});

test("what is handed over heads the colleague's queue", async ({ desk, deskOf, tenant, agent }) => {
  const lead = await deskOf(await tenant.addMember("lead"));
  const [, , last] = await agent.emails(3);
  await desk.open(last);
  await desk.unfold("Hand over");
  await desk.submit("Hand it over");

  await lead.page.goto("/");
  await expect(lead.queue.first()).toContainText("handed to you");
  await lead.link("Start reviewing").click();
  await lead.arrivesAt(last);
});

test("a wide message is scaled to fit, and the keys work inside it", async ({ desk, agent }) => {
  const html = '<table width="1200"><tr><td>Item</td><td align="right">84.10</td></tr></table>';
  const draft = await agent.email({ html, text: "Item 84.10" });
  await desk.open(draft);
  const frame = desk.page.getByTitle("The message, as HTML");
  const overflow = ({ contentDocument }: HTMLIFrameElement) =>
    contentDocument && contentDocument.documentElement.scrollWidth - contentDocument.documentElement.clientWidth;
  await expect.poll(() => frame.evaluate(overflow)).toBe(0);

  await frame.click();
  await desk.press("e");

  await desk.arrivesAt(draft, "/edit");
});

test("the editor warns that an approved version still goes, and that the text was left behind", async ({
  desk,
  tenant,
  agent,
  watchdog,
}) => {
  watchdog.allowStatus(422);
  await tenant.applyPolicy('undo_window = "5m"');
  const draft = await agent.email({ html: "<p>We refund it</p>", text: "We refund it" });
  await desk.open(draft);
  await desk.submit("Approve");
  await desk.open(draft, "/edit");
  await expect(desk.main).toContainText("This version has been approved");

  await desk.submit("Save and review", { HTML: "<p>We cannot refund it</p>" });

  await expect(desk.main).toContainText("This still has the old wording");
});
