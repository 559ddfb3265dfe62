import { expectAccessible } from "../support/axe.ts";
import { expect, test } from "../support/fixtures.ts";
import { expectAsText, markup } from "../support/markup.ts";
import { addPasskey, interceptApproval, postApproval } from "../support/passkeys.ts";

const RULE = '[[rules]]\nname = "Mail"\nkind = "email.send"\ndecision = "review"\nrequire_passkey = true';
test.use({ policy: `undo_window = "0s"\n${RULE}` });

test("a passkey signs in, until it is removed", async ({ desk, page, tenant, watchdog }) => {
  watchdog.allowStatus(403);
  const signInAgain = async () => {
    await desk.unfold(tenant.slug);
    await desk.submit("Sign out");
    await desk.submit("Use a passkey");
  };
  await addPasskey(desk, markup("key"));
  await expectAsText(page, "key");
  await expectAccessible(page, "your account");
  await signInAgain();
  await expect(desk.main).toContainText("Nothing waits for you");

  await page.goto("/account");
  await desk.submit("Remove");
  await signInAgain();
  await expect(desk.main).toContainText("The passkey was not accepted");
});

test("a rule that asks for a passkey is met by nothing less", async ({ desk, page, agent, relay }) => {
  const proposal = await agent.email();
  await desk.open(proposal);
  await desk.approve();
  await expect(page.getByText("You have no passkey yet")).toBeVisible();
  await expectAccessible(page, "approving with no passkey");

  await addPasskey(desk);
  await desk.open(proposal);
  const { id, digest } = await interceptApproval(desk);
  expect(await postApproval(page, { id, digest })).toBe(403);
  expect((await agent.read(proposal)).status).toBe("pending");

  await desk.approve();
  await agent.reaches(proposal, "succeeded");
  expect(relay.mails).toHaveLength(1);
});

test("an answer approves no other proposal, and works once", async ({ desk, page, tenant, agent }) => {
  await tenant.run(["pause"]);
  await addPasskey(desk);
  const [first, second] = await agent.emails(2);
  await desk.open(second);
  const { id, digest } = await interceptApproval(desk);
  await desk.open(first);
  expect(await postApproval(page, { ...(await interceptApproval(desk)), id, digest })).toBe(403);
  expect((await agent.read(second)).status).toBe("pending");

  const answer = await interceptApproval(desk);
  expect(await postApproval(page, answer)).toBe(303);
  await agent.reaches(first, "approved");
  await desk.open(first);
  await page.locator(".decision").getByRole("button", { name: "Undo" }).click();
  await agent.reaches(first, "pending");
  expect(await postApproval(page, answer)).toBe(403);
  expect((await agent.read(first)).status).toBe("pending");
});
