// Runs the passkey ceremony for a form that is marked with its purpose, then posts the form.

/** @param {HTMLFormElement} form */
async function askAuthenticator(form) {
  const purpose = form.dataset.passkey ?? "";
  const body = new URLSearchParams({ purpose, digest: String(new FormData(form).get("digest") ?? "") });
  const response = await fetch("/fn/passkey-challenge", { method: "POST", body });
  if (!response.ok) throw new Error("Reload the page, and sign in if it asks.");
  const { ticket, options, problem } = await response.json();
  if (problem) throw new Error(problem);
  const credential = await (purpose === "add"
    ? navigator.credentials.create({ publicKey: PublicKeyCredential.parseCreationOptionsFromJSON(options) })
    : navigator.credentials.get({ publicKey: PublicKeyCredential.parseRequestOptionsFromJSON(options) }));
  return { ticket, credential: JSON.stringify(credential) };
}

export function offerPasskeys() {
  addEventListener("submit", async (event) => {
    const form = event.target;
    if (!(form instanceof HTMLFormElement) || !form.dataset.passkey) return;
    event.preventDefault();
    try {
      for (const [name, value] of Object.entries(await askAuthenticator(form))) {
        const field = form.elements.namedItem(`passkey[${name}]`);
        if (field instanceof HTMLInputElement) field.value = value;
      }
      form.submit();
    } catch (error) {
      const output = form.querySelector("output");
      const isDeclined = error instanceof DOMException && error.name === "NotAllowedError";
      if (output) output.value = isDeclined || !(error instanceof Error) ? "No passkey was given." : error.message;
    }
  });
}
