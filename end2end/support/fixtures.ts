import { type BrowserContext, test as base, expect, type Page } from "@playwright/test";
import type { Agent } from "./agent.ts";
import { Desk } from "./desk.ts";
import { Installation, type Server } from "./installation.ts";
import { Relay } from "./relay.ts";
import { type Member, SENDER, Tenant } from "./tenant.ts";
import { Watchdog } from "./watchdog.ts";

export { expect };

interface PerWorker {
  installation: Installation;
  server: Server;
}

interface PerTest {
  /** The tenant's policy file. Change it with `test.use`. */
  policy: string;
  /** The roles of the member at `desk`. */
  roles: string[];
  watchdog: Watchdog;
  relay: Relay;
  /** A new tenant, with one sender that leads to `relay`. */
  tenant: Tenant;
  agent: Agent;
  /** `page`, signed in as a member of `tenant`. */
  desk: Desk;
  /** Opens a browser in which no one is signed in. */
  stranger: (server?: Server) => Promise<Desk>;
  /** Signs a member in, in a browser of their own. */
  deskOf: (member: Member, server?: Server) => Promise<Desk>;
}

export async function seat(page: Page, member: Member) {
  const response = await page.request.post("/fn/sign-in", { form: { ...member, next: "/" }, maxRedirects: 0 });
  expect(response.status(), `signing in as ${member.email}`).toBe(303);
  return new Desk(page, member);
}

export const test = base.extend<PerTest, PerWorker>({
  installation: [
    async ({}, use) => {
      const installation = new Installation();
      await use(installation);
      await installation.remove();
    },
    { scope: "worker" },
  ],
  server: [async ({ installation }, use) => use(await installation.start()), { scope: "worker", timeout: 60_000 }],
  baseURL: ({ server }, use) => use(server.url),

  policy: ['undo_window = "0s"', { option: true }],
  roles: [["reviewer"], { option: true }],

  watchdog: async ({}, use) => {
    const watchdog = new Watchdog();
    await use(watchdog);
    expect(watchdog.complaints).toEqual([]);
  },
  context: async ({ context, watchdog }, use) => {
    watchdog.watch(context);
    await use(context);
  },
  relay: async ({}, use) => {
    const relay = new Relay();
    await relay.start();
    await use(relay);
    await relay.stop();
  },
  tenant: async ({ installation, server, relay, policy }, use) => {
    const tenant = new Tenant(installation, server.url);
    await tenant.create();
    await Promise.all([tenant.addSender(SENDER, relay.url), tenant.applyPolicy(policy)]);
    await use(tenant);
  },
  agent: async ({ tenant }, use) => use(await tenant.addAgent("support-agent")),
  desk: async ({ page, tenant, roles }, use) => use(await seat(page, await tenant.addMember("ana", { roles }))),
  deskOf: ({ stranger }, use) => use(async (member, server) => seat((await stranger(server)).page, member)),
  stranger: async ({ browser, server, watchdog }, use) => {
    const contexts: BrowserContext[] = [];
    await use(async ({ url } = server) => {
      const context = await browser.newContext({ baseURL: url });
      contexts.push(context);
      watchdog.watch(context);
      return new Desk(await context.newPage(), { email: "", password: "" });
    });
    for (const context of contexts) await context.close();
  },
});
