import { readFile } from "node:fs/promises";
import { expect, type Locator, type Page } from "@playwright/test";
import type { Proposal } from "./agent.ts";
import type { Member } from "./tenant.ts";

export async function signIn(page: Page, { email, password }: Member) {
  await page.getByLabel("Email address").fill(email);
  await page.getByLabel("Password").fill(password);
  await page.getByRole("button", { name: "Sign in", exact: true }).click();
  await page.waitForURL(({ pathname }) => !/^\/(login|fn\/)/.test(pathname));
}

/** A member's browser tab, and the parts of the pages that most tests use. */
export class Desk {
  constructor(
    readonly page: Page,
    readonly member: Member,
  ) {}

  /** The banners that say where the open proposal stands. */
  get standing() {
    return this.page.locator("article").getByRole("status");
  }

  get warnings() {
    return this.page.locator("article > .banner");
  }

  get action() {
    return this.card(/^Exactly what/);
  }

  get htmlPreview() {
    return this.page.getByTitle("The message, as HTML").contentFrame();
  }

  get queue() {
    return this.page.locator(".queue li");
  }

  get toasts() {
    return this.page.getByRole("complementary", { name: "Your latest decisions" });
  }

  get main() {
    return this.page.getByRole("main");
  }

  /** Why a form was refused. */
  get problem() {
    return this.page.getByRole("alert");
  }

  field(label: string) {
    return this.page.getByLabel(label, { exact: true });
  }

  row(text: string | RegExp) {
    return this.page.getByRole("row").filter({ hasText: text });
  }

  /** Fills fields by their labels, presses the button, and waits for the next page. */
  async submit(button: string, fields: Record<string, string> = {}) {
    for (const [label, value] of Object.entries(fields)) await this.field(label).fill(value);
    await Promise.all([this.page.waitForEvent("load"), this.button(button).click()]);
  }

  /** Ticks the acknowledgement in this button's form. */
  async acknowledge(button: string) {
    await this.page
      .locator("form", { has: this.button(button) })
      .getByLabel("I understand")
      .check();
  }

  /** The key or link that the page shows once. */
  async secret() {
    await expect(this.main).toContainText("it is shown only once");
    return this.main.getByRole("code").innerText();
  }

  async download(control: Locator) {
    const [download] = await Promise.all([this.page.waitForEvent("download"), control.click()]);
    const path = await download.path();
    return { path, name: download.suggestedFilename(), text: await readFile(path, "utf8") };
  }

  /** Opens a tab of Settings, and then one of the things that it lists. */
  async settings(tab: string, item?: string) {
    await this.page.goto(`/settings/${tab}`);
    if (item) await Promise.all([this.page.waitForEvent("load"), this.main.getByRole("link", { name: item }).click()]);
  }

  card(title: string | RegExp) {
    return this.page.locator("section", { has: this.page.getByRole("heading", { name: title, level: 2 }) });
  }

  button(name: string | RegExp) {
    return this.page.getByRole("button", { name });
  }

  link(name: string | RegExp) {
    return this.page.getByRole("link", { name });
  }

  /** Unfolds the `<details>` with this summary. */
  async unfold(summary: string) {
    const details = this.page.locator("details", { has: this.page.locator("summary", { hasText: summary }) });
    await details.locator("summary").click();
    return details;
  }

  async open({ id }: { id: string }, subpage = "") {
    await this.page.goto(`/proposals/${id}${subpage}`);
  }

  /** Waits until the page at this path has loaded, and so listens for keys. */
  async arrivesAt(place: Proposal | string, subpage = "") {
    const path = typeof place === "string" ? place : `/proposals/${place.id}${subpage}`;
    await expect(this.page).toHaveURL(({ pathname }) => pathname === path);
    await this.page.waitForLoadState();
    // After a decision, the page takes no approval for a moment.
    await this.page.waitForFunction(() => !document.querySelector("#approve")?.getAnimations().length);
  }

  async approve() {
    await this.button(/^Approve/).click();
  }

  /** Counts the page's form submissions in place of sending them, so that "none" can be known without waiting. */
  async holdSubmissions() {
    const held = await this.page.evaluateHandle(() => {
      const held = { count: 0 };
      addEventListener("submit", (event) => {
        event.preventDefault();
        held.count++;
      });
      return held;
    });
    return () => held.evaluate(({ count }) => count);
  }

  press(key: string) {
    return this.page.keyboard.press(key);
  }
}
