import Provider from "oidc-provider";
import { listen } from "./http.ts";

export const CLIENT = { client_id: "countersign", client_secret: "a secret of the tests" };

/** An OpenID Connect provider that signs in `person`, whoever that is at the time. */
export async function startProvider(redirectUri: string) {
  const { server, url, stop } = await listen();
  const person = { email: "", email_verified: true };
  const provider = new Provider(url, {
    clients: [{ ...CLIENT, redirect_uris: [redirectUri] }],
    claims: { email: ["email", "email_verified"] },
    cookies: { keys: ["a key of the tests"] },
    ttl: { AccessToken: 60, Grant: 60, IdToken: 60, Interaction: 60, Session: 60 },
    // Its own sign-in pages fetch fonts from the internet.
    features: { devInteractions: { enabled: false } },
    findAccount: (_, sub) => ({ accountId: sub, claims: () => ({ sub, ...person }) }),
  });
  const answer = provider.callback();
  server.on("request", async (request, response) => {
    if (!request.url?.startsWith("/interaction/")) return answer(request, response);
    const grant = new provider.Grant({ accountId: person.email, clientId: CLIENT.client_id });
    grant.addOIDCScope("openid email");
    const result = { login: { accountId: person.email }, consent: { grantId: await grant.save() } };
    await provider.interactionFinished(request, response, result);
  });
  return { url, person, stop };
}
