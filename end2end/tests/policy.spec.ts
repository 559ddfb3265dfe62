import { expectAccessible } from "../support/axe.ts";
import { expect, test } from "../support/fixtures.ts";

test.use({ roles: ["reviewer", "admin"] });

test("a rule is replayed before it is saved, and becomes a version", async ({ desk, page, agent }) => {
  await agent.email();
  await agent.email({ to: "desk@rival.example", subject: "Our prices" });
  await desk.settings("policy", "Add a rule");
  await desk.field("The action is").selectOption("email.send");
  await desk.field("Decision").selectOption("It is denied");
  await desk.submit("Preview the change", {
    "Name of the rule": "Nothing to rivals",
    "To these domains": "rival.example",
  });
  const replay = desk.card("What it would have decided otherwise");
  await expect(replay).toContainText("1 of the latest 2 proposals");
  await expect(replay).toContainText("Our prices");
  await expectAccessible(page, "a policy's preview");
  expect((await agent.email({ to: "before@rival.example" })).status).toBe("pending");

  await desk.submit("Save as version 2");
  await expect(desk.card("Rules")).toContainText(/Nothing to rivals.*rival\.example/);
  await expectAccessible(page, "the policy");
  expect((await agent.email({ to: "after@rival.example" })).status).toBe("denied");

  await desk.settings("policy", "Earlier versions");
  await expect(desk.card("Version 2")).toContainText(desk.member.email);
  await expect(desk.card("Version 2").getByRole("insertion").filter({ hasText: "Nothing to rivals" })).toBeVisible();
  await expectAccessible(page);

  await desk.settings("policy", "Nothing to rivals");
  await desk.submit("Preview without this rule");
  await desk.submit("Save as version 3");
  await expect(desk.card("Rules")).toContainText("There are no rules");
});

test("two admins cannot overwrite each other", async ({ desk, deskOf, tenant, watchdog }) => {
  watchdog.allowStatus(409);
  const ben = await deskOf(await tenant.addMember("ben", { roles: ["admin"] }));
  for (const [each, name] of [
    [desk, "Rule of Ana"],
    [ben, "Rule of Ben"],
  ] as const) {
    await each.settings("policy/rule");
    await each.submit("Preview the change", { "Name of the rule": name, "To these domains": "example.com" });
  }
  await desk.submit("Save as version 2");
  await ben.submit("Save as version 2");
  await expect(ben.main).toContainText("version 2");
  await expect(ben.card("What changes")).toContainText("Rule of Ana");
  await desk.settings("policy");
  await expect(desk.card("Rules")).toContainText("Rule of Ana");
  await expect(desk.card("Rules")).not.toContainText("Rule of Ben");
});

test("a file from Windows is imported, and its export changes nothing", async ({ desk, agent }) => {
  const lines = [
    'undo_window = "0s"',
    "[[rules]]",
    'name = "Colleagues"',
    'kind = "email.send"',
    'recipient_domain = ["acme.example"]',
    'decision = "allow"',
  ];
  await desk.settings("policy", "Import or edit as a file");
  await desk.submit("Preview the change", { "Policy file": `\ufeff${lines.join("\r\n")}` });
  await desk.submit("Save as version 2");
  await agent.reaches(await agent.email({ to: "kim@acme.example" }), "succeeded");

  const { name, text } = await desk.download(desk.link("Export"));
  expect(name).toBe("policy.toml");
  await desk.settings("policy/file");
  await desk.submit("Preview the change", { "Policy file": text });
  await expect(desk.card("What changes")).toContainText("Nothing that it decides changes");
  await desk.settings("policy/versions");
  await expect(desk.card("Version 2")).toContainText("Colleagues");
  await expect(desk.card("Version 2")).not.toContainText("U+");
});

test("a quorum of two waits for a second person", async ({ desk, deskOf, tenant, agent, relay }) => {
  const ben = await deskOf(await tenant.addMember("ben"));
  await desk.settings("policy");
  await desk.submit("Preview the change", { "Approvals needed": "2" });
  await desk.submit("Save as version 2");
  const proposal = await agent.email();
  await desk.open(proposal);
  await desk.submit("Approve, and wait for the others");
  await desk.open(proposal);
  await expect(desk.card("Checked by Countersign")).toContainText("Still needs 1 more approval");
  await expect(desk.button(/^Approve/)).toHaveCount(0);
  expect((await agent.read(proposal)).status).toBe("pending");

  await ben.open(proposal);
  await expect(ben.card("Checked by Countersign")).toContainText(`Approved by ${desk.member.email}`);
  await ben.submit("Approve and send");
  await agent.reaches(proposal, "succeeded");
  expect(relay.mails).toHaveLength(1);
});
