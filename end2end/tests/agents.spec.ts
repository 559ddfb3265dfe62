import { Agent } from "../support/agent.ts";
import { expectAccessible } from "../support/axe.ts";
import { expect, test } from "../support/fixtures.ts";

test.use({ roles: ["reviewer", "admin"] });

test("a key is shown once, and lasts until it is replaced or revoked", async ({ desk, page, server }) => {
  await desk.settings("agents");
  await desk.submit("Add the agent", { Name: "billing-agent" });
  const key = await desk.secret();
  await desk.link("Done").click();
  await expect(desk.row("billing-agent")).toContainText("Never");
  await expectAccessible(page);
  const first = new Agent(server.url, key);
  await first.email();

  const rotate = async (overlap: string) => {
    await desk.settings("agents", "billing-agent");
    expect(await page.content()).not.toContain(key);
    await desk.field("The old key stops working").selectOption(overlap);
    await desk.submit("Make a new key");
    return new Agent(server.url, await desk.secret());
  };
  const second = await rotate("After an hour");
  await Promise.all([first.email(), second.email()]);
  const third = await rotate("At once");
  for (const old of [first, second]) await expect(old.email()).rejects.toThrow("401");
  await third.email();

  await desk.settings("agents", "billing-agent");
  await desk.acknowledge("Revoke this agent");
  await desk.submit("Revoke this agent");
  await expect(third.email()).rejects.toThrow("401");
});

test("an agent uses only the senders and kinds that it is granted", async ({ desk, tenant, agent, relay }) => {
  await tenant.addSender("sales@acme.example", relay.url);
  await desk.settings("agents", "support-agent");
  await desk.field("support@acme.example").check();
  await desk.submit("Save the grants");
  await expect(desk.card("What it is offered")).not.toContainText("sales@acme.example");
  await agent.email({ from: "support@acme.example" });
  await expect(agent.email({ from: "sales@acme.example" })).rejects.toThrow(/gave 4(03|22)/);

  await desk.field("Edit files").check();
  await desk.submit("Save the grants");
  await expect(agent.email({ from: "support@acme.example", subject: "Another" })).rejects.toThrow(/gave 4(03|22)/);
});

test("nothing of a paused agent's starts, while another's does", async ({ desk, tenant, agent, relay }) => {
  const other = await tenant.addAgent("other-agent");
  await desk.settings("agents", "support-agent");
  await desk.submit("Pause this agent");
  const [held, free] = [await agent.email({ subject: "Held" }), await other.email({ subject: "Free" })];
  await desk.open(held);
  await expect(desk.card("Checked by Countersign")).toContainText("This agent is paused");
  await desk.submit("Approve");
  await desk.open(free);
  await desk.submit("Approve");
  await other.reaches(free, "succeeded");
  expect(relay.subjects).toEqual(["Free"]);

  await desk.settings("agents", "support-agent");
  await desk.submit("Resume");
  await agent.reaches(held, "succeeded");
});
