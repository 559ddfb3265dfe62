import { join } from "node:path";
import { expect, type Page } from "@playwright/test";
import axe from "axe-core";

const WCAG_22_AA = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"];

// The only frame holds the agent's own HTML, and lets no script run in it.
const OPTIONS: axe.RunOptions = { runOnly: WCAG_22_AA, iframes: false, resultTypes: ["violations"] };

/** Checks the page as it stands, at phone and desktop width, in both themes. */
export async function expectAccessible(page: Page, name = page.url()) {
  await page.evaluate(axe.source);
  for (const width of [390, 1440]) {
    await page.setViewportSize({ width, height: 900 });
    const overflow = await page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
    expect.soft(overflow, `${name} scrolls sideways at ${width} px`).toBeLessThanOrEqual(0);
    for (const colorScheme of ["dark", "light"] as const) {
      await page.emulateMedia({ colorScheme });
      const violations: axe.Result[] = await page.evaluate(
        `axe.run(${JSON.stringify(OPTIONS)}).then((all) => all.violations)`,
      );
      const found = violations.flatMap(({ id, nodes }) =>
        nodes.map((node) => `${id} at ${node.target}: ${node.failureSummary}`),
      );
      expect.soft(found, `${name} at ${width} px, ${colorScheme}`).toEqual([]);
    }
    if (process.env.PICTURES) {
      const file = `${name
        .replace(/^http:..[^/]+/, "")
        .replace(/\W+/g, "-")
        .replace(/^-/, "")}-${width}.png`;
      await page.screenshot({ path: join(process.env.PICTURES, file), fullPage: true, caret: "initial" });
    }
  }
}
