import { createHmac } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import { text } from "node:stream/consumers";
import { expectAccessible } from "../support/axe.ts";
import { test as base, expect } from "../support/fixtures.ts";
import { listen } from "../support/http.ts";

const test = base.extend<{ endpoint: { url: string; received: { headers: IncomingHttpHeaders; body: string }[] } }>({
  endpoint: async ({}, use) => {
    const { server, url, stop } = await listen();
    const received: { headers: IncomingHttpHeaders; body: string }[] = [];
    server.on("request", async (request, response) => {
      received.push({ headers: request.headers, body: await text(request) });
      response.end();
    });
    await use({ url, received });
    stop();
  },
});
test.use({ roles: ["reviewer", "admin"] });

test("a delivery is signed, logged, and can be sent again", async ({
  desk,
  page,
  agent,
  endpoint: { url, received },
}) => {
  await desk.settings("webhooks");
  await desk.submit("Add the webhook", { URL: `${url}/outcomes` });
  const key = Buffer.from((await desk.secret()).replace("whsec_", ""), "base64");
  await desk.link("Done").click();
  await expectAccessible(page);
  await desk.open(await agent.email());
  await desk.submit("Approve");

  const successes = () => received.filter(({ body }) => body.includes("proposal.succeeded"));
  await expect.poll(successes).toHaveLength(1);
  const [{ headers, body }] = successes();
  const signed = `${headers["webhook-id"]}.${headers["webhook-timestamp"]}.${body}`;
  expect(headers["webhook-signature"]).toBe(`v1,${createHmac("sha256", key).update(signed).digest("base64")}`);

  await expect(async () => {
    await desk.settings("webhooks", "/outcomes");
    await expect(desk.row("proposal.succeeded")).toContainText("delivered", { timeout: 200 });
  }).toPass({ timeout: 10_000 });
  await expectAccessible(page, "a webhook's log");
  await desk.row("proposal.succeeded").getByRole("button", { name: "Send again" }).click();
  await expect.poll(successes).toMatchObject([{ body }, { body }]);
});
