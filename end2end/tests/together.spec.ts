import { expect, test } from "../support/fixtures.ts";

test("of two reviewers who approve at once, the second is told who was first", async ({
  desk,
  deskOf,
  tenant,
  agent,
  relay,
}) => {
  const desks = [desk, await deskOf(await tenant.addMember("ben"))];
  const proposal = await agent.email();
  for (const each of desks) {
    await each.open(proposal);
    // The focus keeps a live update from taking the button away.
    await each.button(/^Approve/).focus();
  }
  await Promise.all(desks.map((each) => each.press("Enter")));
  await Promise.all(desks.map((each) => each.page.waitForURL(/[?&](late|last)=/)));

  const [first, second] = desk.page.url().includes("late=") ? desks.toReversed() : desks;
  await expect(second.standing).toContainText(`${first.member.email} was first.`);
  await expect(first.page.getByText("Nothing waits for you")).toBeVisible();
  await agent.reaches(proposal, "succeeded");
  expect(relay.mails).toHaveLength(1);
});

test("an approval that comes after a rejection sends nothing", async ({ desk, deskOf, tenant, agent, relay }) => {
  const colleague = await deskOf(await tenant.addMember("ben"));
  const proposal = await agent.email();
  await desk.open(proposal);
  await desk.button(/^Approve/).hover();
  await colleague.open(proposal);
  await colleague.press("r");
  await colleague.page.keyboard.type("Wrong customer");
  await colleague.press("Control+Enter");
  await expect(desk.standing).toContainText(`Rejected by ${colleague.member.email}`);

  await desk.approve();
  await expect(desk.standing).toContainText(`${colleague.member.email} was first.`);
  expect((await agent.read(proposal)).status).toBe("rejected");
  expect(relay.mails).toEqual([]);
});

test("what a colleague has open is marked, and passed over", async ({ desk, deskOf, tenant, agent }) => {
  const colleague = await deskOf(await tenant.addMember("ben"));
  const [first, second, third] = await agent.emails(3);
  await desk.open(first);
  await colleague.open(first);
  await expect(desk.card("Checked by Countersign")).toContainText(`${colleague.member.email} has this open too`);

  await colleague.open(second);
  await expect(desk.queue.nth(1)).toContainText(`open by ${colleague.member.email}`);
  await desk.approve();
  await desk.arrivesAt(third);
});

test("the queue follows another node, but never moves under the pointer", async ({
  installation,
  deskOf,
  tenant,
  agent,
}) => {
  await agent.email({ subject: "Can wait" });
  const otherNode = await installation.start();
  const desk = await deskOf(await tenant.addMember("ben"), otherNode);
  await desk.page.goto("/");
  await agent.email({ subject: "Soon" }, { expires_in: 7200 });
  await expect(desk.queue).toContainText(["Soon", "Can wait"]);

  await desk.queue.first().hover();
  const place = await desk.queue.first().boundingBox();
  await agent.email({ subject: "Urgent" }, { expires_in: 600 });
  await expect(desk.link("Review 3")).toBeVisible();
  await expect(desk.queue).toHaveText([/Soon/, /Can wait/]);
  expect(await desk.queue.first().boundingBox()).toEqual(place);

  await desk.page.mouse.move(0, 0);
  await expect(desk.queue).toContainText(["Urgent", "Soon", "Can wait"]);
  await desk.page.close();
  await otherNode.stop();
});
