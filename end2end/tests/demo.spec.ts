import { exec } from "node:child_process";
import { promisify } from "node:util";
import { expectAccessible } from "../support/axe.ts";
import { expect, test } from "../support/demo-fixtures.ts";
import { Desk, signIn } from "../support/desk.ts";

test("a new user follows what the demo prints, and reads the mail", async ({ page, demo }) => {
  const desk = new Desk(page, demo.member);
  const { stdout } = await promisify(exec)(demo.curl);
  await page.goto(JSON.parse(stdout).review_url);
  await signIn(page, demo.member);
  await expect(desk.action).toContainText("Your parcel is on its way");
  await desk.approve();
  await expect(desk.toasts).toContainText(/Approved, starts in \d+ s/);

  await desk.link("Please cancel my plan").click();
  await expect(desk.standing).toContainText("out of date");

  await page.goto(demo.mailbox);
  const mail = desk.card("Received over SMTP");
  await expect(mail).toContainText("It left our warehouse this morning.", { timeout: 20_000 });
  await expect(mail).toContainText("jo@example.com");
  await expectAccessible(page);
});
