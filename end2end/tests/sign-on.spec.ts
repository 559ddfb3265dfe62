import { expectAccessible } from "../support/axe.ts";
import { test as base, expect } from "../support/fixtures.ts";
import { CLIENT, startProvider } from "../support/provider.ts";

const test = base.extend<{ provider: Awaited<ReturnType<typeof startProvider>> }>({
  provider: async ({ desk, server, watchdog }, use) => {
    const provider = await startProvider(`${server.url}/sso/callback`);
    watchdog.allowVisit(provider.url);
    await desk.settings("sign-on");
    await desk.submit("Save", {
      "Issuer URL": provider.url,
      "Client id": CLIENT.client_id,
      "Client secret": CLIENT.client_secret,
    });
    await expect(desk.main).toContainText("Saved.");
    await use(provider);
    provider.stop();
  },
});
test.use({ roles: ["admin"] });

test("a member signs in through the provider, and arrives where they were going", async ({
  provider,
  stranger,
  tenant,
  agent,
}) => {
  provider.person.email = (await tenant.addMember("ben")).email;
  const proposal = await agent.email();
  const ben = await stranger();
  await ben.open(proposal);
  await ben.unfold("Single sign-on");
  await ben.field("Team name").fill(tenant.slug);
  await ben.button("Continue to your provider").click();
  await ben.arrivesAt(proposal);
  await ben.approve();
  await agent.reaches(proposal, "succeeded");
});

test("a non-member and an unverified address are refused", async ({ provider, stranger, desk, tenant, watchdog }) => {
  watchdog.allowStatus(403);
  const refusals = [
    [{ email: "eve@elsewhere.example", email_verified: true }, "is not a member"],
    [{ email: desk.member.email, email_verified: false }, "did not give a verified email address"],
  ] as const;
  for (const [person, words] of refusals) {
    Object.assign(provider.person, person);
    const visitor = await stranger();
    await visitor.page.goto(`/login?tenant=${tenant.slug}`);
    if (person.email_verified) await expectAccessible(visitor.page, "single sign-on");
    await visitor.button("Continue to your provider").click();
    await expect(visitor.main).toContainText(words);
    await visitor.page.goto("/");
    await visitor.arrivesAt("/login");
  }
});
