const LOCAL = new Intl.DateTimeFormat(undefined, {
  day: "numeric",
  month: "short",
  year: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  timeZoneName: "short",
});

/** Puts times in the viewer's own zone, and moves countdowns on. */
export function showTimes() {
  for (const time of document.querySelectorAll("time")) {
    const moment = new Date(time.dateTime);
    if ("local" in time.dataset) {
      time.textContent = LOCAL.format(moment);
      delete time.dataset.local;
    } else if ("countdown" in time.dataset) {
      const seconds = Math.ceil((moment.getTime() - Date.now()) / 1000);
      time.textContent = seconds > 0 ? `, starts in ${seconds} s` : ", waiting to start";
    }
  }
}
