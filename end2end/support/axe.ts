import { join } from "node:path";
import { AxeBuilder } from "@axe-core/playwright";
import { expect, type Page } from "@playwright/test";

const WCAG_22_AA = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"];

/** Checks the page as it stands, at phone and desktop width, in both themes. */
export async function expectAccessible(page: Page, name = page.url()) {
  for (const width of [390, 1440]) {
    await page.setViewportSize({ width, height: 900 });
    const overflow = await page.evaluate(() => document.documentElement.scrollWidth - innerWidth);
    expect.soft(overflow, `${name} scrolls sideways at ${width} px`).toBeLessThanOrEqual(0);
    for (const colorScheme of ["dark", "light"] as const) {
      await page.emulateMedia({ colorScheme });
      // The only frame holds the agent's own HTML, and lets no script run in it.
      const axe = new AxeBuilder({ page }).setLegacyMode().options({ iframes: false, resultTypes: ["violations"] });
      const { violations } = await axe.withTags(WCAG_22_AA).analyze();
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
