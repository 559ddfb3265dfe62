import { expectAccessible } from "../support/axe.ts";
import { signIn } from "../support/desk.ts";
import { expect, test } from "../support/fixtures.ts";
import { Tenant } from "../support/tenant.ts";

test.use({ roles: ["reviewer", "admin"] });
const password = "a newly chosen password";

test("an invitation works once", async ({ desk, stranger, tenant, watchdog }) => {
  watchdog.allowStatus(403, 404);
  const email = `ben@${tenant.slug}.example`;
  await desk.settings("members");
  await desk.submit("Make an invitation link", { "Email address": email, Groups: "legal, security" });
  const link = await desk.secret();
  await expectAccessible(desk.page, "an invitation link");
  await desk.link("Done").click();
  await expect(desk.row(email)).toContainText("legal, security");
  await expectAccessible(desk.page);

  const ben = await stranger();
  await ben.page.goto(link);
  await expectAccessible(ben.page, "joining");
  await ben.submit("Save and sign in", { Password: password });
  await expect(ben.main).toContainText("Nothing waits for you");
  for (const path of ["/settings", "/settings/policy/export", "/audit", "/insights"]) {
    expect((await ben.page.goto(path))?.status(), path).toBe(403);
  }
  await ben.page.goto(link);
  await expect(ben.main).toContainText("This link has been used");
});

test("a reset link replaces the password, and ends older sign-ins", async ({
  desk,
  deskOf,
  stranger,
  tenant,
  watchdog,
}) => {
  watchdog.allowStatus(422);
  const ben = await deskOf(await tenant.addMember("ben"));
  await desk.settings("members", ben.member.email);
  await expectAccessible(desk.page, "a member");
  await desk.submit("Make a reset link");
  const elsewhere = await stranger();
  await elsewhere.page.goto(await desk.secret());
  await elsewhere.submit("Save and sign in", { Password: password });

  await ben.page.goto("/");
  await ben.submit("Sign in", { "Email address": ben.member.email, Password: ben.member.password });
  await expect(ben.problem).toContainText("do not match");
  await signIn(ben.page, { ...ben.member, password });
});

test("a new role opens its pages, and removal voids an unused approval", async ({
  desk,
  deskOf,
  tenant,
  agent,
  relay,
}) => {
  const ben = await deskOf(await tenant.addMember("ben"));
  await desk.settings("members", ben.member.email);
  await desk.page.getByLabel("Auditor:").check();
  await desk.submit("Save");
  await expect(desk.row(ben.member.email)).toContainText("auditor");

  await tenant.run(["pause"]);
  const proposal = await agent.email();
  await ben.open(proposal);
  await expect(ben.link("Audit")).toBeVisible();
  await ben.submit("Approve");
  await ben.page.goto("about:blank");
  await desk.settings("members", ben.member.email);
  await desk.acknowledge("Remove this member");
  await desk.submit("Remove this member");
  await expect(desk.row(ben.member.email)).toHaveCount(0);
  await ben.page.goto("/");
  await ben.arrivesAt("/login");

  await desk.page.goto("/settings");
  await desk.submit("Resume");
  expect((await agent.reaches(proposal, "invalidated")).reason?.code).toBe("approver_revoked");
  expect(relay.mails).toEqual([]);
});

test("the last admin can be neither demoted nor removed", async ({ desk, watchdog }) => {
  watchdog.allowStatus(409, 422);
  await desk.settings("members", desk.member.email);
  await desk.page.getByLabel("Admin:").uncheck();
  await desk.submit("Save");
  await expect(desk.problem).toContainText(/(last|only) admin/);
  await desk.acknowledge("Remove this member");
  await desk.submit("Remove this member");
  await expect(desk.main).toContainText(/(last|only) admin/);
  await desk.settings("members");
  await expect(desk.row(desk.member.email)).toContainText("admin");
});

test("a person switches between two tenants, and one's admin cannot reach the other", async ({
  desk,
  deskOf,
  stranger,
  installation,
  server,
  tenant,
  agent,
  relay,
  watchdog,
}) => {
  watchdog.allowStatus(404);
  const other = new Tenant(installation, server.url);
  await other.create();
  const member = await tenant.addMember("ben");
  await other.run(["member", "add", member.email, "--role=reviewer", "--password-stdin"], member.password);
  await other.addSender("help@other.example", relay.url);
  const theirs = await (await other.addAgent("other-agent")).email({ subject: "Of the other tenant" });
  await agent.email({ subject: "Of this tenant" });

  const ben = await deskOf(member);
  await ben.page.goto("/");
  await expect(ben.main).toContainText("Of this tenant");
  await ben.unfold(tenant.slug);
  await ben.submit(`Switch to ${other.slug}`);
  await expect(ben.main).toContainText("Of the other tenant");
  await expect(ben.main).not.toContainText("Of this tenant");

  // The admin uses the reset link herself.
  await desk.settings("members", member.email);
  await desk.submit("Make a reset link");
  const admin = await stranger();
  await admin.page.goto(await desk.secret());
  await admin.submit("Save and sign in", { Password: password });
  for (const each of [admin, await deskOf({ ...member, password })]) {
    await each.open(theirs);
    await expect(each.main).toContainText("There is no such proposal");
    await expect(each.button("Switch to")).toHaveCount(0);
  }
  await ben.open(theirs);
  await expect(ben.action).toContainText("Of the other tenant");
});
