import { Desk, signIn } from "../support/desk.ts";
import { expect, test } from "../support/fixtures.ts";

for (const javaScriptEnabled of [true, false]) {
  test.describe(javaScriptEnabled ? "with JavaScript" : "without JavaScript", () => {
    test.use({ javaScriptEnabled });

    test("a review link survives signing in, and the approved bytes are sent", async ({
      page,
      tenant,
      agent,
      relay,
      watchdog,
    }) => {
      watchdog.allowStatus(422);
      const desk = new Desk(page, await tenant.addMember("ana"));
      const proposal = await agent.email({ bcc: "billing@acme.example" }, { explanation: "Charged twice." });
      await page.goto(proposal.review_url);
      await page.getByLabel("Email address").fill(desk.member.email);
      await page.getByLabel("Password").fill("not the password");
      await page.getByLabel("Password").press("Enter");
      await expect(page.getByRole("alert")).toBeVisible();
      await signIn(page, desk.member);

      await desk.arrivesAt(proposal);
      await expect(desk.action).toContainText(/jo@example.com.*Bcc.*billing@acme.example.*on its way/s);
      await expect(desk.action).not.toContainText("Charged twice.");
      await expect(desk.card("From the agent")).toContainText("Charged twice.");
      expect(relay.mails).toEqual([]);

      await desk.button("Approve and send to 2 recipients").click();
      await expect(page.getByText("Nothing waits for you")).toBeVisible();
      await agent.reaches(proposal, "succeeded");
      expect(relay.mails.map((mail) => mail.recipients.sort())).toEqual([["billing@acme.example", "jo@example.com"]]);
      expect(relay.mails[0].raw.replace(/^Date: .*\r\n/, "")).toBe(await agent.payload(proposal));

      await desk.open(proposal);
      await expect(desk.standing).toContainText("Accepted by the provider");
      await expect(desk.card("Timeline")).toContainText(`Approved by ${desk.member.email}`);

      await desk.unfold(tenant.slug);
      await desk.button("Sign out").click();
      await desk.arrivesAt("/login");
      await desk.open(proposal);
      await desk.arrivesAt("/login");
    });

    test("a draft is edited, approved, undone and rejected", async ({ desk, page, tenant, agent, relay }) => {
      await tenant.applyPolicy('undo_window = "5m"');
      const original = await agent.email();
      await desk.open(original);
      await desk.link(/^Edit/).click();
      await page.getByLabel("Subject").fill("Your full refund");
      await desk.button("Save and review").click();
      await desk.approve();
      await desk.button("Undo").click();

      const edited = await agent.successorOf(original);
      await desk.arrivesAt(edited);
      const form = await desk.unfold("Reject");
      await form.getByLabel("Reason", { exact: true }).fill("Jo has withdrawn the claim.");
      await desk.button("Reject it").click();
      const { reason } = await agent.reaches(edited, "rejected");
      expect(reason).toEqual({ code: "do_not_send", message: "Jo has withdrawn the claim." });
      expect(relay.mails).toEqual([]);
    });
  });
}
