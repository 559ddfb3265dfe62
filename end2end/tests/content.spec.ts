import { readFile } from "node:fs/promises";
import { expect, test } from "../support/fixtures.ts";
import { PNG, png } from "../support/samples.ts";

test("Markdown is shown as the message, its text part and its source", async ({ desk, page, agent }) => {
  await desk.open(await agent.email({ markdown: "It is **due on Tuesday**." }));
  await expect(desk.htmlPreview.locator("strong")).toHaveText("due on Tuesday");
  await expect(desk.action.locator("details")).toContainText("due on Tuesday");
  await desk.link("Source").click();
  await expect(page.locator("body")).toContainText(/multipart\/alternative.*text\/plain.*text\/html/s);
});

test("an inline image shows in the HTML preview", async ({ desk, agent }) => {
  const attachments = [{ ...png("logo.png"), content_id: "logo" }];
  await desk.open(await agent.email({ html: '<p>Hello</p><img src="cid:logo" alt="Our logo">', attachments }));
  // A broken image would take the size of its alternative text.
  await expect
    .poll(() => desk.htmlPreview.getByAltText("Our logo").boundingBox())
    .toMatchObject({ width: 40, height: 20 });
});

test("the HTML preview grows to show all of a long message", async ({ desk, agent }) => {
  await desk.open(await agent.email({ html: `${"<p>Terms apply.</p>".repeat(80)}<p>The end</p>` }));
  const hidden = () => desk.htmlPreview.locator("html").evaluate((root) => root.scrollHeight - innerHeight);
  await expect.poll(hidden).toBeLessThanOrEqual(0);
});

test("images and text have previews, and download unchanged", async ({ desk, page, agent }) => {
  await desk.open(await agent.email({ attachments: [png("Größe.png"), { filename: "sums.csv", text: "4471,84.00" }] }));
  await expect(page.getByAltText("Preview of Größe.png")).toHaveJSProperty("naturalWidth", 40);
  await expect((await desk.unfold("Preview")).getByText("4471,84.00")).toBeVisible();

  const [download] = await Promise.all([page.waitForEvent("download"), desk.link(/^Größe.png/).click()]);
  expect(download.suggestedFilename()).toBe("Größe.png");
  expect(await readFile(await download.path())).toEqual(PNG);
});

test("an attached page or SVG cannot run on this origin", async ({ desk, page, agent }) => {
  const text = '<svg xmlns="http://www.w3.org/2000/svg"><script>console.error("ran")</script></svg>';
  const proposal = await agent.email({
    attachments: ["page.html", "image.svg"].map((filename) => ({ filename, text })),
  });
  for (const position of [0, 1]) {
    const headers = (await page.request.get(`${proposal.review_url}/files/${position}`)).headers();
    expect(headers["content-disposition"]).toMatch(/^attachment/);
    expect(headers["content-security-policy"]).toMatch(/^sandbox;/);
    await desk.open(proposal, `/files/${position}/preview`);
    await expect(page.locator("body")).toHaveText(text);
  }
});

test.describe("in Kolkata", () => {
  test.use({ timezoneId: "Asia/Kolkata" });

  test("times are in the viewer's zone", async ({ desk, page, agent }) => {
    const proposal = await agent.email();
    await desk.open(proposal);
    const clock = new Date(Date.parse(proposal.expires_at) + 5.5 * 3_600_000).toISOString().slice(11, 16);
    await expect(page.locator("article time").last()).toContainText(`${clock} GMT+5:30`);
  });
});

test("a review page with a full queue weighs under 100 KB", async ({ desk, page, agent }) => {
  const [first] = await agent.emails(40);
  const bodies: Promise<Buffer>[] = [];
  page.on("response", (response) => {
    if (!["fetch", "eventsource"].includes(response.request().resourceType())) bodies.push(response.body());
  });
  await desk.open(first);
  await expect(desk.queue).toHaveCount(30);
  expect(bodies.length, "the page, its style and a script").toBeGreaterThanOrEqual(3);
  expect(Buffer.concat(await Promise.all(bodies)).length).toBeLessThan(100_000);
});
