const SETTING = "countersign.single-keys";

/** @param {Element | null} element */
const isTyping = (element) =>
  element?.matches("textarea, select, input:not([type=checkbox], [type=radio], [type=hidden])") ?? false;

/** Submits the form in hand, or else approves. It never approves while something else is being written. */
function confirm() {
  if (document.querySelector(":popover-open, .menu[open]")) return;
  const focused = document.activeElement;
  const inHand = document.querySelector(".panel[open] form") ?? (isTyping(focused) ? focused?.closest("form") : null);
  const isWriting = [...document.querySelectorAll("textarea")].some((area) => area.value && area.checkVisibility());
  const form = inHand ?? document.querySelector(isWriting ? "form[data-unsaved]" : "#approve");
  const hasJustOpened = form?.getAnimations().length;
  // A form with two buttons asks a question that this key cannot answer.
  if (form instanceof HTMLFormElement && !hasJustOpened && form.querySelectorAll("button").length <= 1)
    form.requestSubmit();
}

/** @param {1 | -1} step */
function move(step) {
  const queue = document.querySelector(".queue");
  if (!(queue instanceof HTMLElement)) return;
  const rows = [...queue.querySelectorAll("li a")].filter((row) => row instanceof HTMLElement);
  const isOpen = "next" in queue.dataset;
  const here = rows.findIndex((row) => (isOpen ? row.hasAttribute("aria-current") : row === document.activeElement));
  const row = rows[here + step];
  if (!isOpen) (row ?? rows[here] ?? rows[0])?.focus();
  else if (step === 1 && (here < 0 || !row)) location.assign(queue.dataset.next ?? "/");
  else if (here < 0) history.back();
  else row?.click();
}

/** @param {HTMLDetailsElement} panel */
function enter(panel) {
  panel.open = true;
  panel.querySelector("textarea")?.focus();
  panel.querySelector("form")?.scrollIntoView({ block: "nearest" });
}

/** @param {string} key */
function press(key) {
  const target = document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (key === "j" || key === "k") move(key === "j" ? 1 : -1);
  else if (key === "?") document.getElementById("keys")?.togglePopover();
  else if (target instanceof HTMLDetailsElement) enter(target);
  else if (target instanceof HTMLInputElement) target.focus();
  else if (target instanceof HTMLElement) target.click();
  else return false;
  return true;
}

function closePanels() {
  for (const panel of document.querySelectorAll(".panel[open], .menu[open]")) {
    panel.removeAttribute("open");
    panel.querySelector("summary")?.focus();
  }
  if (document.activeElement instanceof HTMLInputElement && document.activeElement.type === "search") {
    document.activeElement.blur();
  }
}

export function listenForKeys() {
  const singleKeys = document.getElementById("single-keys");
  if (!(singleKeys instanceof HTMLInputElement)) return;
  singleKeys.checked = localStorage.getItem(SETTING) !== "off";
  singleKeys.addEventListener("change", () => localStorage.setItem(SETTING, singleKeys.checked ? "on" : "off"));

  /** @param {KeyboardEvent} event */
  const onKey = (event) => {
    // A held key must not act on a page that nobody has read.
    if (event.repeat && event.key === "Enter" && !isTyping(document.activeElement)) event.preventDefault();
    if (event.repeat || event.isComposing || event.altKey) return;
    const hasCommand = event.ctrlKey || event.metaKey;
    if (event.key === "Escape") closePanels();
    else if (event.key === "Enter" && hasCommand) {
      event.preventDefault();
      confirm();
    } else if (!hasCommand && singleKeys.checked && !isTyping(document.activeElement) && press(event.key)) {
      event.preventDefault();
    }
  };
  addEventListener("keydown", onKey);
  // A click in the HTML preview moves the focus into it.
  for (const frame of document.querySelectorAll("iframe")) {
    const listen = () => frame.contentDocument?.addEventListener("keydown", onKey);
    frame.addEventListener("load", listen);
    listen();
  }
  // What is typed after opening a form belongs in it, and is no shortcut.
  addEventListener("click", ({ target }) => {
    const panel = target instanceof Element ? target.closest("summary")?.parentElement : null;
    if (panel instanceof HTMLDetailsElement && !panel.open && panel.querySelector(":scope > form textarea")) {
      setTimeout(() => enter(panel));
    }
  });
}
