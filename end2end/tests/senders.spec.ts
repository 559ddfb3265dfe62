import { expectAccessible } from "../support/axe.ts";
import { expect, test } from "../support/fixtures.ts";
import { SENDER } from "../support/tenant.ts";

test.use({ roles: ["reviewer", "admin"] });

test("a sender's test names the step that fails", async ({ desk, page, relay }) => {
  await desk.settings("senders");
  await expectAccessible(page);
  await desk.submit("Test");
  await expect(desk.main).toContainText("It works.");

  // The relay offers no STARTTLS.
  await desk.settings("senders", SENDER);
  await desk.submit("Save the sender", { Relay: relay.url.replace("?tls=none", "") });
  await desk.submit("Test");
  await expect(desk.main).toContainText(/It does not work.*TLS/);
  await expectAccessible(page, "a failed test");
  expect(relay.mails).toEqual([]);
});

test("the signature, Reply-To and archive appear once each, after an edit too", async ({
  desk,
  page,
  agent,
  relay,
}) => {
  const extras = {
    Signature: "The Acme team",
    "Default Reply-To": "replies@acme.example",
    "Archive Bcc": "archive@acme.example",
  };
  await desk.settings("senders", SENDER);
  await desk.submit("Save the sender", extras);
  const expectOnceEach = async () => {
    const shown = await desk.action.innerText();
    for (const extra of Object.values(extras)) expect(shown.split(extra), extra).toHaveLength(2);
  };
  const original = await agent.email();
  await desk.open(original);
  await expectOnceEach();
  await desk.open(original, "/edit");
  await page.getByLabel("Subject").fill("Your money");
  await desk.submit("Save and review");
  await expectOnceEach();

  await desk.approve();
  await agent.reaches(await agent.successorOf(original), "succeeded");
  const [mail] = relay.mails;
  expect(mail.recipients.toSorted()).toEqual(["archive@acme.example", "jo@example.com"]);
  expect(mail.replyTo).toMatchObject([{ address: "replies@acme.example" }]);
  expect(mail.text?.match(/The Acme team/g)).toHaveLength(1);
  expect(mail.raw).not.toContain("archive@");
});
