import { Agent } from "./agent.ts";
import { type Demo, startDemo } from "./demo.ts";
import { test as base, seat } from "./fixtures.ts";

export { expect } from "@playwright/test";

/** For tests that share one demo. `desk` and `agent` are the demo's own. */
export const test = base.extend<object, { demo: Demo }>({
  demo: [async ({ installation }, use) => use(await startDemo(installation)), { scope: "worker", timeout: 60_000 }],
  baseURL: ({ demo }, use) => use(demo.url),
  agent: ({ demo }, use) => use(new Agent(new URL(demo.url).origin, demo.key)),
  desk: async ({ page, demo }, use) => use(await seat(page, demo.member)),
});
