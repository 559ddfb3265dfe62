import { expect } from "@playwright/test";

export interface Proposal {
  id: string;
  kind: string;
  status: string;
  reason: { code: string; message: string } | null;
  review_url: string;
  expires_at: string;
  warnings: { code: string; severity: "warning" | "notice"; message: string }[];
  superseded_by: string | null;
}

type Fields = Record<string, unknown>;

/** A client of the agent API. */
export class Agent {
  constructor(
    private readonly url: string,
    private readonly key: string,
  ) {}

  async call(method: string, path: string, body?: Fields): Promise<Response> {
    const headers = { Authorization: `Bearer ${this.key}`, "Content-Type": "application/json" };
    const response = await fetch(this.url + path, { method, headers, body: JSON.stringify(body) });
    if (!response.ok) throw new Error(`${method} ${path} gave ${response.status}: ${await response.text()}`);
    return response;
  }

  async propose(kind: string, action: Fields, request: Fields = {}): Promise<Proposal> {
    return (await this.call("POST", "/v1/proposals", { kind, arguments: action, ...request })).json();
  }

  /** Proposes an ordinary mail, with `mail` in place of its defaults. */
  email(mail: Fields = {}, request: Fields = {}): Promise<Proposal> {
    const body = "html" in mail || "markdown" in mail ? {} : { text: "Hi Jo,\n\nYour refund is on its way." };
    return this.propose(
      "email.send",
      { to: "Jo Li <jo@example.com>", subject: "Your refund", ...body, ...mail },
      request,
    );
  }

  /** Proposes "Draft 1", "Draft 2" and so on, which queue in that order. */
  async emails(count: number): Promise<Proposal[]> {
    const proposals = [];
    for (let number = 1; number <= count; number++) {
      proposals.push(await this.email({ subject: `Draft ${number}` }, { expires_in: 86_400 + number * 60 }));
    }
    return proposals;
  }

  async read({ id }: { id: string }): Promise<Proposal> {
    return (await this.call("GET", `/v1/proposals/${id}`)).json();
  }

  /** Waits until the proposal has this status. */
  async reaches(proposal: { id: string }, status: string): Promise<Proposal> {
    await expect.poll(async () => (await this.read(proposal)).status, { intervals: [50] }).toBe(status);
    return this.read(proposal);
  }

  async pending(): Promise<Proposal[]> {
    return (await (await this.call("GET", "/v1/proposals?status=pending")).json()).proposals;
  }

  async successorOf(proposal: Proposal): Promise<Proposal> {
    await expect.poll(async () => (await this.read(proposal)).superseded_by).not.toBeNull();
    return this.read({ id: `${(await this.read(proposal)).superseded_by}` });
  }

  async payload({ id }: Proposal): Promise<string> {
    return (await this.call("GET", `/v1/proposals/${id}/payload`)).text();
  }

  /** Needs the `report-targets` scope. */
  async report(target: { id: string; revision: string }) {
    await this.call("PUT", `/v1/targets/${target.id}`, { revision: target.revision });
  }
}
