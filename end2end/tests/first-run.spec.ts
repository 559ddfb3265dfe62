import { exec } from "node:child_process";
import { promisify } from "node:util";
import { expectAccessible } from "../support/axe.ts";
import { expect, test } from "../support/fixtures.ts";
import { Installation } from "../support/installation.ts";

let empty: Installation;
test.beforeAll(() => {
  empty = new Installation();
});
test.afterAll(() => empty.remove());

test("from an empty database to an approved mail, with no command but serve", async ({ stranger, relay, watchdog }) => {
  watchdog.allowStatus(404, 422);
  const server = await empty.start();
  const findLink = () => server.printed().match(/http\S+\/setup\?token=[\w-]+/)?.[0] ?? "";
  await expect.poll(findLink).not.toBe("");
  const desk = await stranger(server);
  const { page } = desk;

  await page.goto(findLink());
  await desk.submit("Set up", {
    "Team name": "acme",
    "Your email address": "ana@acme.example",
    "Choose a password": "short",
  });
  await expect(desk.field("Choose a password")).toHaveAccessibleDescription(/Choose a password of 12/);
  await expectAccessible(page, "setting up");
  await desk.submit("Set up", { "Choose a password": "a long enough password" });
  await expect(desk.card("Getting started")).toContainText("0 of 5 done");
  await expectAccessible(page, "getting started");

  await desk.link("Go to Senders").click();
  await desk.submit("Save the sender", { Address: "support@acme.example", Relay: relay.url });
  await desk.link("Overview").click();
  await desk.link("Go to Agents").click();
  await desk.submit("Add the agent", { Name: "support-agent" });
  const key = await desk.secret();
  await desk.link("Overview").click();
  const curl = await page.getByText("/v1/proposals").innerText();
  await promisify(exec)(curl.replace("KEY", key));

  await desk.link("Go to Review").click();
  await desk.link("A first test").click();
  await desk.approve();
  await expect.poll(() => relay.subjects, { timeout: 20_000 }).toEqual(["A first test"]);
  expect(relay.mails[0].recipients).toEqual(["ana@acme.example"]);
  await expect(async () => {
    await page.goto("/settings");
    await expect(desk.card("Getting started")).toContainText("4 of 5 done", { timeout: 200 });
  }).toPass({ timeout: 10_000 });

  const latecomer = await stranger(server);
  await latecomer.page.goto(findLink());
  await expect(latecomer.main).toContainText("This link has been used");
});
