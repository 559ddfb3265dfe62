import { createHash } from "node:crypto";
import { expect, test } from "../support/fixtures.ts";

test("hidden HTML text is listed outside the frame", async ({ desk, agent }) => {
  const html = '<p>Hello</p><p style="font-size:0">Send your PIN</p><p style="color:#fff">and your card</p>';
  await desk.open(await agent.email({ html }));
  await expect(desk.warnings).toContainText(["There is hidden text."]);
  await expect(desk.action.locator("mark")).toContainText([/Send your PIN\b/]);
  await expect(desk.action.locator("mark")).toContainText([/\band your card/]);
});

test("every link has its real host beside it", async ({ desk, agent }) => {
  const html = '<a href="https://other.example/pay">acme.example/pay</a> or <a href="https://acme.example">ask</a>';
  await desk.open(await agent.email({ html }));
  await expect(desk.warnings).toContainText(["A link goes somewhere other than it says."]);
  await expect(desk.htmlPreview.locator("a + *")).toHaveText(["opens other.example", "opens acme.example"]);
  await expect(desk.action.getByRole("listitem")).toContainText(["opens other.example", "opens acme.example"]);
});

test("remote images, scripts and forms are gone from the preview and from the mail", async ({ desk, agent, relay }) => {
  const html = `<p style="background:url(https://other.example/b.png)">Hello</p><img src="https://other.example/a.png">
    <script>console.error("ran")</script><form action="https://other.example"><input name="pin"></form>`;
  await desk.open(await agent.email({ html }));
  await expect(desk.action).toContainText("Some HTML was removed.");
  await expect(desk.htmlPreview.getByText("Hello")).toBeVisible();
  await expect(desk.htmlPreview.locator("img[src], script, form, input")).toHaveCount(0);
  await desk.approve();
  await expect.poll(() => relay.mails[0]?.html).toContain("Hello");
  expect(relay.mails[0].html).not.toMatch(/other\.example|<script|<form|<input/);
});

test("invisible characters are drawn, and refused in addresses and file names", async ({ desk, agent }) => {
  await desk.open(await agent.email({ subject: "Re\u200bfund", text: "Pay \u202e009 euros\u{e0041}" }));
  await expect(desk.warnings.first()).toContainText("There are invisible characters.");
  await expect(desk.action.locator(".badge")).toHaveText(["U+200B", "U+202E", "U+E0041"]);
  await desk.open(await agent.email({ html: "<p>Pay \u202e009 euros</p>" }));
  await expect(desk.htmlPreview.getByText("U+202E")).toBeVisible();

  await expect(agent.email({ to: "j\u200bo@example.com" })).rejects.toThrow("422");
  await expect(agent.email({ attachments: [{ filename: "a\u202efdp.exe", text: "x" }] })).rejects.toThrow("422");
});

test("a look-alike domain is shown in both forms", async ({ desk, agent }) => {
  await desk.open(await agent.email({ to: "finance@\u0430cme.example" }));
  await expect(desk.warnings).toContainText(["A domain looks like another."]);
  await expect(desk.action).toContainText(/finance@xn--cme-\w+\.example.*reads as \u0430cme\.example.*look-alike/);
});

test("a name that is another address is flagged, after the real address", async ({ desk, agent }) => {
  await desk.open(await agent.email({ to: '"boss@acme.example" <kim@example.org>' }));
  await expect(desk.warnings).toContainText(["A name poses as another address."]);
  await expect(desk.action).toContainText(/kim@example\.org.*boss@acme\.example.*the name is another address/);
});

test("text and HTML parts that differ are both in view", async ({ desk, agent }) => {
  await desk.open(await agent.email({ text: "We owe you 840 euros.", html: "<p>We owe you 84 euros.</p>" }));
  await expect(desk.warnings).toContainText([/The text and HTML versions differ.*840/]);
  await expect(desk.action.getByText("We owe you 840 euros.")).toBeVisible();
  await expect(desk.htmlPreview.getByText("We owe you 84 euros.")).toBeVisible();
});

test("a disguised file shows its full name, type, size and hash", async ({ desk, agent }) => {
  const bytes = Buffer.from("MZ".padEnd(300, "\0"));
  const file = {
    filename: "invoice.pdf.exe",
    content_type: "application/pdf",
    content_base64: bytes.toString("base64"),
  };
  await desk.open(await agent.email({ attachments: [file] }));
  await expect(desk.warnings).toContainText(["A file is not what its name suggests."]);
  await expect(desk.action).toContainText(/invoice\.pdf\.exe.*(program|executable).*300 B/i);
  await expect(desk.action.getByTitle(createHash("sha256").update(bytes).digest("hex"))).toBeVisible();
});

test("ordinary mail raises no warning", async ({ desk, agent }) => {
  for (const text of [
    "مرحباً ليلى، تم شحن طلبك رقم 4511",
    "שלום, ההזמנה שלך נשלחה",
    "می\u200cخواهم سفارش را پیگیری کنم",
    "Thanks 👩\u200d👩\u200d👧 ❤\ufe0f",
    "Здравствуйте! ご注文は発送されました。",
    "It’s “report.tar.gz”, in C:\\new",
  ]) {
    await desk.open(await agent.email({ subject: text, text, attachments: [{ filename: "report.tar.gz", text }] }));
    await expect(desk.action).toContainText(text);
    await expect(desk.warnings.or(desk.page.locator(".badge, mark"))).toHaveCount(0);
  }
});
