import { expect, test } from "../support/fixtures.ts";

const LONG_BRIEF = {
  task: "Answer the ticket. ".repeat(40),
  context: [{ text: "The customer wrote at length.\n".repeat(100) }],
  uncertainties: ["Whether the card is still valid."],
};

test("uncertainties are in view, however long the context", async ({ desk, page, agent }) => {
  await desk.open(await agent.email({ text: "A long answer.\n".repeat(100) }, LONG_BRIEF));
  await expect(page.getByText(LONG_BRIEF.uncertainties[0])).toBeInViewport({ ratio: 1 });
});

test.describe("on a phone", () => {
  test.use({ viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true });

  test("uncertainties come before the Approve button", async ({ desk, page, agent }) => {
    const proposal = await agent.email({}, LONG_BRIEF);
    await desk.open(proposal);
    const doubt = await page.getByText(LONG_BRIEF.uncertainties[0]).boundingBox();
    const button = await desk.button(/^Approve/).boundingBox();
    expect(doubt?.y).toBeLessThan(button?.y ?? 0);
    await desk.button(/^Approve/).tap();
    await agent.reaches(proposal, "succeeded");
  });

  test("a long address is shown whole", async ({ desk, agent }) => {
    const bcc = `${"a".repeat(60)}@${"b".repeat(60)}.example.org`;
    await desk.open(await agent.email({ bcc }));
    await expect(desk.action.getByText(bcc)).toBeInViewport({ ratio: 1 });
  });
});
