import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import type { LaunchOptions } from "@playwright/test";

const folders = (process.env.PATH ?? "").split(delimiter);
const candidates = ["chromium", "chromium-browser", "google-chrome"].flatMap((name) =>
  folders.map((folder) => join(folder, name)),
);

/** A Chromium on PATH, or else the one that `npx playwright install chromium` fetches. */
export const launchOptions: LaunchOptions = {
  executablePath: candidates.find(existsSync),
  args: ["--disable-background-networking", "--disable-component-update", "--disable-sync"],
};
