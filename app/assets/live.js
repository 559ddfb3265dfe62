// Keeps the marked regions of a page current, by asking the server for the page again.

import { showTimes } from "./times.js";

/** What each region held when the server last sent it. */
const shown = new Map();
/** @type {Map<string, HTMLElement>} Regions that have changed, but are in use. */
const waiting = new Map();

/** @param {ParentNode} page */
const regionsOf = (page) => [...page.querySelectorAll("[data-live]")].filter((region) => region instanceof HTMLElement);

/** @param {HTMLElement} region */
const versionOf = (region) => region.dataset.version ?? region.innerHTML;

/** Nothing moves under the pointer, the focus, or a half-written reason. */
function swapIdleRegions() {
  for (const region of regionsOf(document)) {
    const name = region.dataset.live ?? "";
    const fresh = waiting.get(name);
    const isWritten = [...region.querySelectorAll("textarea")].some((area) => area.value);
    if (!fresh || isWritten || region.matches(":hover, :focus-within")) continue;
    region.replaceChildren(...fresh.childNodes);
    waiting.delete(name);
  }
  showTimes();
}

/** @param {string} source */
async function refresh(source) {
  const response = await fetch(source, { redirect: "manual" });
  if (!response.ok) return;
  for (const fresh of regionsOf(new DOMParser().parseFromString(await response.text(), "text/html"))) {
    const name = fresh.dataset.live ?? "";
    if (shown.get(name) !== versionOf(fresh)) waiting.set(name, fresh);
    shown.set(name, versionOf(fresh));
  }
  swapIdleRegions();
}

/** @param {string | undefined} id */
function sayLookingAt(id) {
  fetch("/fn/look", { method: "POST", body: new URLSearchParams(id ? { id } : {}) }).catch(() => {});
}

export function stayLive() {
  const { source, open } = document.body.dataset;
  if (!source) return;
  for (const region of regionsOf(document)) shown.set(region.dataset.live, versionOf(region));

  let isBusy = false;
  let isBehind = false;
  const catchUp = async () => {
    isBehind = true;
    while (isBehind && !isBusy) {
      isBehind = false;
      isBusy = true;
      const began = performance.now();
      await refresh(source).catch(() => {});
      // A page that is slow to render is asked for less often.
      await new Promise((resume) => setTimeout(resume, (performance.now() - began) * 4));
      isBusy = false;
    }
  };

  /** @type {EventSource | undefined} */
  let changes;
  // A browser has few connections to spare, so only a tab in view keeps one.
  const connect = () => {
    if (document.hidden) return changes?.close();
    sayLookingAt(open);
    if (changes && changes.readyState !== EventSource.CLOSED) return;
    changes = new EventSource("/live");
    changes.addEventListener("message", catchUp);
  };
  connect();
  document.addEventListener("visibilitychange", connect);
  setInterval(connect, 15_000);
  setInterval(swapIdleRegions, 500);
}
