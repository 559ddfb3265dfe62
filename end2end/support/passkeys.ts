import { expect, type Page } from "@playwright/test";
import type { Desk } from "./desk.ts";

/** Plugs in Chromium's virtual authenticator, and adds its passkey to the member's account. */
export async function addPasskey(desk: Desk, name = "Laptop") {
  const devtools = await desk.page.context().newCDPSession(desk.page);
  await devtools.send("WebAuthn.enable");
  await devtools.send("WebAuthn.addVirtualAuthenticator", {
    options: {
      protocol: "ctap2",
      transport: "internal",
      hasResidentKey: true,
      hasUserVerification: true,
      isUserVerified: true,
    },
  });
  await desk.page.goto("/account");
  await desk.submit("Add a passkey", { "Name of the new passkey": name });
  await expect(desk.row(name)).toBeVisible();
}

/** Presses Approve, and gives the form's fields in place of letting them reach the server. */
export async function interceptApproval(desk: Desk) {
  await desk.page.route("**/fn/approve", (route) => route.fulfill({ status: 204 }), { times: 1 });
  const [response] = await Promise.all([desk.page.waitForResponse("**/fn/approve"), desk.approve()]);
  return Object.fromEntries(new URLSearchParams(response.request().postData() ?? ""));
}

export async function postApproval(page: Page, form: Record<string, string>) {
  return (await page.request.post("/fn/approve", { form, maxRedirects: 0 })).status();
}
