// Takes the README's pictures from the demo.

import { join } from "node:path";
import { chromium } from "@playwright/test";
import { launchOptions } from "../support/chromium.ts";
import { startDemo } from "../support/demo.ts";
import { signIn } from "../support/desk.ts";
import { Installation } from "../support/installation.ts";

const PICTURES = [
  { file: "review.png", draft: "Two payments", colorScheme: "light" },
  { file: "warnings.png", draft: "Locked out", colorScheme: "dark" },
] as const;

const browser = await chromium.launch(launchOptions);
const installation = new Installation();
try {
  const demo = await startDemo(installation);
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, locale: "en-GB", timezoneId: "UTC" });
  await page.goto(demo.url);
  await signIn(page, demo.member);
  for (const { file, draft, colorScheme } of PICTURES) {
    await page.emulateMedia({ colorScheme });
    await page.goto(demo.url);
    await page.getByRole("link", { name: draft }).click();
    await page.waitForURL("**/proposals/*");
    await page.mouse.move(0, 0);
    await page.screenshot({ path: join(import.meta.dirname, "../../docs/images", file) });
  }
} finally {
  await browser.close();
  await installation.remove();
}
