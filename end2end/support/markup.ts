import { expect, type Page } from "@playwright/test";

/** Leaves an attribute, a text area or a title, and plants an element, wherever it is not escaped. */
export const markup = (field: string) => `'"></textarea></title><i data-planted>${field}</i>&amp;`;

export async function expectAsText(page: Page, ...fields: string[]) {
  for (const field of fields) await expect(page.locator("body")).toContainText(markup(field));
  await expect(page.locator("[data-planted]")).toHaveCount(0);
}
