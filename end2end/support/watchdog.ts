import type { BrowserContext } from "@playwright/test";

/** Collects what no page may do: log an error, break its CSP (which Chromium logs), or call another origin. */
export class Watchdog {
  private readonly seen: string[] = [];
  private readonly expected: RegExp[] = [];
  private readonly destinations: string[] = [];

  watch(context: BrowserContext) {
    context.on("weberror", (thrown) => this.seen.push(`Uncaught: ${thrown.error()}`));
    context.on("console", (message) => {
      if (message.type() === "error") this.seen.push(`${message.text()} (${message.location().url})`);
    });
    context.on("request", (request) => {
      const { origin, protocol, hostname } = new URL(request.url());
      const frame = request.isNavigationRequest() ? undefined : request.frame();
      const isOwn = frame
        ? origin === new URL(frame.url()).origin
        : hostname === "localhost" || this.destinations.includes(origin);
      if (protocol !== "data:" && !isOwn) this.seen.push(`Request to another origin: ${request.url()}`);
    });
  }

  /** Chromium logs each refusal as an error, so a test names the statuses that it provokes. */
  allowStatus(...statuses: number[]) {
    this.expected.push(...statuses.map((status) => new RegExp(`^Failed to load resource.* status of ${status} `)));
  }

  /** Lets the browser be sent to this origin. */
  allowVisit(origin: string) {
    this.destinations.push(origin);
  }

  get complaints() {
    return this.seen.filter((line) => !this.expected.some((pattern) => pattern.test(line)));
  }
}
