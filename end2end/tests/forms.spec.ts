import { expectAccessible } from "../support/axe.ts";
import { expect, test } from "../support/fixtures.ts";
import { expectAsText, markup } from "../support/markup.ts";

test.use({ roles: ["reviewer", "admin"] });

/** Each form gets markup in every field that is named. The first of them is at fault. */
const FORMS = [
  ["members", "Make an invitation link", "Groups"],
  ["agents", "Add the agent", "Name"],
  ["senders", "Save the sender", "Relay", "Address", "Signature", "Archive Bcc"],
  ["connections", "Save the connection", "Name", "URL", "What it may touch"],
  ["webhooks", "Add the webhook", "URL"],
  ["notices", "Save", "Minutes between notices"],
  ["sign-on", "Save", "Issuer URL", "Client id"],
  ["data", "Save", "Erase the content of finished proposals after this many days"],
  ["policy", "Preview the change", "Time to undo"],
  ["policy/rule", "Preview the change", "Approvals", "Name of the rule"],
  ["policy/file", "Preview the change", "Policy file"],
];

test("a form with a mistake comes back as typed, with the fault beside its field", async ({ desk, page, watchdog }) => {
  watchdog.allowStatus(422);
  for (const [tab, button, ...labels] of FORMS) {
    await test.step(tab, async () => {
      await desk.settings(tab);
      if (tab === "data") await desk.acknowledge(button);
      if (tab === "members") await desk.field("Email address").fill("ben@acme.example");
      await desk.submit(button, Object.fromEntries(labels.map((label) => [label, markup(label)])));
      await expect(desk.problem).toBeVisible();
      for (const label of labels) expect.soft(await desk.field(label).inputValue()).toBe(markup(label));
      expect.soft(await desk.field(labels[0]).getAttribute("aria-invalid"), `${tab}: ${labels[0]}`).toBe("true");
      await expectAsText(page);
      if (["notices", "sign-on", "policy/rule", "policy/file"].includes(tab))
        await expectAccessible(page, `refused ${tab}`);
    });
  }
});

test("markup in settings stays text wherever it is shown", async ({ desk, page, agent }) => {
  const proposal = await agent.email({ subject: markup("subject") });
  await desk.settings("policy/rule");
  await desk.submit("Preview the change", { "Name of the rule": markup("rule"), Approvals: "2" });
  await expectAsText(page, "rule", "subject");
  await desk.submit("Save as version");
  await expectAsText(page, "rule");
  await desk.open(proposal);
  await expectAsText(page, "rule");
  await desk.settings("agents", "support-agent");
  await expectAsText(page, "subject");
  await desk.settings("senders", "support@");
  await desk.submit("Save the sender", { Signature: markup("signature") });
  await desk.settings("senders", "support@");
  await expect(desk.field("Signature")).toHaveValue(markup("signature"));
  for (const path of [
    "/settings/policy/versions",
    "/insights",
    "/audit",
    `/audit?proposal=${encodeURIComponent(markup("id"))}`,
  ]) {
    await page.goto(path);
    await expectAsText(page);
  }
});
