import { expectAccessible } from "../support/axe.ts";
import { expect, test } from "../support/fixtures.ts";
import { png } from "../support/samples.ts";

test("the pages that need no sign-in", async ({ page, watchdog }) => {
  watchdog.allowStatus(404, 422);
  for (const path of ["/docs/api", "/nowhere", "/login"]) {
    await page.goto(path);
    await expectAccessible(page);
  }
  await page.getByLabel("Email address").fill("nobody@acme.example");
  await page.getByLabel("Password").fill("not the password");
  await page.getByLabel("Password").press("Enter");
  await expect(page.getByRole("alert")).toBeVisible();
  await expectAccessible(page, "a refused sign-in");
});

test("the lists, empty and filled", async ({ desk, page, agent, relay }) => {
  const checkLists = async () => {
    for (const path of ["/", "/checking", "/history"]) {
      await page.goto(path);
      await expectAccessible(page);
    }
  };
  await checkLists();
  relay.answer = "drop";
  const lost = await agent.email();
  await agent.email({ text: "Regards, [Your Name]" }, { uncertainties: ["The amount"] });
  await desk.open(lost);
  await desk.approve();
  await agent.reaches(lost, "unknown");
  await checkLists();
  await desk.open(lost);
  await expectAccessible(page, "an unknown outcome");
});

test("the review page, with its warnings and panels", async ({ desk, page, tenant, agent }) => {
  await tenant.addMember("ben");
  const proposal = await agent.email(
    {
      cc: '"boss@acme.example" <boss@\u0430cme.example>',
      html: '<a href="https://other.example">acme.example</a><p style="font-size:0">Hidden</p>',
      text: "Pay \u202e009 euros, [Your Name]",
      attachments: [png("photo.png"), { filename: "form.pdf.exe", text: "A stand-in" }],
    },
    { task: "Answer it.", uncertainties: ["The amount"], context: [{ text: "Hello", url: "https://desk.example/1" }] },
  );
  await desk.open(proposal);
  await expectAccessible(page);
  for (const summary of ["Reject", "Ask for changes", "Hand over", tenant.slug]) {
    await desk.unfold(summary);
    await expectAccessible(page, `the "${summary}" panel`);
    await desk.press("Escape");
  }
  await desk.press("?");
  await expectAccessible(page, "the list of keys");
});

test("an edit, its diff, and the time to undo", async ({ desk, page, tenant, agent, watchdog }) => {
  watchdog.allowStatus(422);
  await tenant.applyPolicy('undo_window = "5m"');
  const original = await agent.email({ attachments: [png("photo.png")] });
  await desk.open(original, "/edit");
  await page.getByLabel("Bcc").fill("not an address");
  await desk.button("Save and review").click();
  await expect(page.getByRole("alert")).toBeVisible();
  await expectAccessible(page, "a refused edit");

  await page.getByLabel("Bcc").clear();
  await page.getByLabel("Subject").fill("Your money");
  await desk.button("Save and review").click();
  await desk.approve();
  await expect(desk.button("Undo")).toBeVisible();
  await expectAccessible(page, "the offer to undo");

  await tenant.run(["pause"]);
  await desk.open(await agent.successorOf(original));
  await expectAccessible(page, "an approved edit, while paused");
});
