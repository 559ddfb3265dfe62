// Enhances pages that work without it. No rule lives here, and no proposal field is rendered here.

import { listenForKeys } from "./keys.js";
import { stayLive } from "./live.js";
import { offerPasskeys } from "./passkeys.js";
import { showTimes } from "./times.js";

const SMALLEST_ZOOM = 0.4;

/** Fits the HTML preview and its content to each other, so that nothing in it is scrolled out of sight. */
function fitFrames() {
  for (const frame of document.querySelectorAll("iframe")) {
    const fit = () => {
      const root = frame.contentDocument?.documentElement;
      if (!root || !frame.contentDocument?.body || frame.contentDocument.URL === "about:blank") return;
      const { style } = frame.contentDocument.body;
      style.zoom = "1";
      if (root.scrollWidth > root.clientWidth)
        style.zoom = `${Math.max(root.clientWidth / root.scrollWidth - 0.005, SMALLEST_ZOOM)}`;
      frame.style.height = "0";
      frame.style.height = `${root.scrollHeight + (root.scrollWidth > root.clientWidth ? 20 : 2)}px`;
    };
    frame.addEventListener("load", fit);
    addEventListener("resize", fit);
    fit();
  }
}

/** Asks before typed text is thrown away by leaving the page. */
function guardEdits() {
  const form = document.querySelector("form[data-unsaved]");
  if (!(form instanceof HTMLFormElement)) return;
  let isUnsaved = form.dataset.unsaved === "true";
  form.addEventListener("input", () => (isUnsaved = true));
  form.addEventListener("submit", () => (isUnsaved = false));
  form.querySelector("[data-discards]")?.addEventListener("click", () => (isUnsaved = false));
  addEventListener("beforeunload", (event) => isUnsaved && event.preventDefault());
  const start = form.querySelector("[aria-invalid]") ?? form.querySelector("textarea");
  if (start instanceof HTMLElement) start.focus();
}

function guardNote() {
  const form = document.querySelector("form[data-note]");
  let isSubmitted = false;
  form?.addEventListener("submit", () => (isSubmitted = true));
  addEventListener("beforeunload", (event) => {
    if (!isSubmitted && form?.querySelector("textarea")?.value.trim()) event.preventDefault();
  });
}

// First, while the page is still exactly as the server sent it.
stayLive();
showTimes();
setInterval(showTimes, 500);
fitFrames();
guardEdits();
guardNote();
listenForKeys();
offerPasskeys();

// A reload would post the form again, and so end the key or secret that this page shows.
if (location.pathname.startsWith("/fn/rotate-")) history.replaceState(null, "", document.referrer || "/settings");

// Only the queue moves. scrollIntoView would move the page too, past its heading and its warnings.
const openRow = document.querySelector(".queue [aria-current]");
const rows = openRow?.closest(".queue");
if (openRow && rows) rows.scrollTop += openRow.getBoundingClientRect().bottom - rows.getBoundingClientRect().bottom;
