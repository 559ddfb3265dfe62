import { expect, test } from "../support/fixtures.ts";
import { expectAsText, markup } from "../support/markup.ts";

test("markup from an agent stays text on every page", async ({ desk, page, agent, watchdog }) => {
  watchdog.allowStatus(422);
  const proposal = await agent.email(
    {
      to: `${JSON.stringify(markup("name"))} <jo@example.com>`,
      subject: markup("subject"),
      text: markup("text"),
      attachments: [{ filename: "it's &amp; more.txt", text: markup("file") }],
    },
    {
      task: markup("task"),
      explanation: markup("explanation"),
      uncertainties: [markup("doubt")],
      context: [{ title: markup("title"), text: markup("context"), url: 'https://desk.example/"><i/data-planted>' }],
      target: { id: "<i/data-planted>", revision: '"><i/data-planted>' },
    },
  );
  const brief = ["task", "explanation", "doubt", "title", "context"];
  await desk.open(proposal);
  await expectAsText(page, "name", "subject", "text", "file", ...brief);
  await expect(desk.link("it's &amp; more.txt")).toBeVisible();
  for (const list of ["/", "/history"]) {
    await page.goto(list);
    await expectAsText(page, "subject");
  }
  await desk.open(proposal, "/source");
  await expectAsText(page);

  await desk.open(proposal, "/edit");
  await expectAsText(page, ...brief);
  await expect(page.getByLabel("Subject")).toHaveValue(markup("subject"));
  await expect(page.getByLabel("Message")).toHaveValue(markup("text"));
  await page.getByLabel("Message").fill(markup("edit"));
  await page.getByLabel("Bcc").fill(markup("bcc"));
  await desk.button("Save and review").click();
  await expect(page.getByRole("alert")).toBeVisible();
  await expect(page.getByLabel("Message")).toHaveValue(markup("edit"));
  await expectAsText(page);

  await page.getByLabel("Bcc").clear();
  await desk.button("Save and review").click();
  await expect(desk.card("Changes from the earlier version")).toBeVisible();
  await expectAsText(page, "edit");
  await desk.approve();
  await expect(desk.toasts).toContainText("jo@example.com");
  await expectAsText(page);
});

test("markup in HTML and Markdown source stays text in the editor", async ({ desk, page, agent }) => {
  await desk.open(await agent.email({ markdown: markup("markdown") }), "/edit");
  await expect(page.getByLabel("Message")).toHaveValue(markup("markdown"));
  await expectAsText(page);
  await desk.open(await agent.email({ html: "<p>&lt;/textarea&gt;&lt;i data-planted&gt;</p>" }), "/edit");
  await expect(page.getByLabel("HTML")).toHaveValue("<p>&lt;/textarea&gt;&lt;i data-planted&gt;</p>");
  await desk.link("Discard changes").click();
  await expect(desk.htmlPreview.locator("p")).toHaveText("</textarea><i data-planted>");
  await expectAsText(page);
});

test("markup from a reviewer stays text on every page", async ({ desk, page, tenant, agent, relay }) => {
  await tenant.addMember("ben");
  const proposal = await agent.email({ subject: markup("subject") });
  for (const [summary, field, button] of [
    ["Add an internal note", "note", "Add the note"],
    ["Hand over", "handover", "Hand it over"],
    ["Reject", "reason", "Reject it"],
  ]) {
    await desk.open(proposal);
    await (await desk.unfold(summary)).getByRole("textbox").fill(markup(field));
    await desk.button(button).click();
    await desk.open(proposal);
    await expectAsText(page, field);
  }

  relay.answer = "drop";
  await desk.button("Propose again").click();
  await desk.approve();
  await desk.link("Needs checking 1").click();
  await expectAsText(page, "subject");
  await page.getByRole("table").getByRole("link").click();
  await page.getByLabel("What did you find?").fill(markup("finding"));
  await desk.button("It was sent").click();
  await expectAsText(page, "finding", "reason");
});

test("markup in an address bar stays text", async ({ desk: { page } }) => {
  const value = encodeURIComponent(markup("query"));
  for (const path of ["/login?next=/", "/?agent=", "/?group=", "/history?q="]) {
    await page.goto(path + value);
    await expectAsText(page);
  }
  await expect(page.getByLabel("Address or subject")).toHaveValue(markup("query"));
});
