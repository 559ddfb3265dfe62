// Proposes a mail with the official MCP client, waits for the review, and revises it when asked.

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

interface Mail {
  to: unknown;
  cc?: unknown;
  bcc?: unknown;
  subject: string;
  text: string;
}

interface Proposal {
  id: string;
  status: string;
  reason: { code: string; message: string } | null;
  review_url: string;
  superseded_by: string | null;
  /** Only from `get_proposal`. */
  arguments: Mail;
}

const client = new Client({ name: "support-bot", version: "1.0.0" });
await client.connect(
  new StreamableHTTPClientTransport(new URL("/mcp", process.env.COUNTERSIGN_URL), {
    requestInit: { headers: { Authorization: `Bearer ${process.env.COUNTERSIGN_KEY}` } },
  }),
);

async function call(name: string, input: Record<string, unknown>): Promise<Proposal> {
  const result = await client.callTool({ name, arguments: input });
  if (result.isError) throw new Error(JSON.stringify(result.content));
  return result.structuredContent as Proposal;
}

/** Stands in for your model. */
function revise({ to, cc, bcc, subject, text }: Mail, feedback: string): Mail {
  return { to, cc, bcc, subject, text: `${text} (Revised for: ${feedback})` };
}

async function proposeAndWait(mail: Mail, supersedes?: string): Promise<Proposal> {
  let proposal = await call("propose_email", { ...mail, supersedes, idempotency_key: crypto.randomUUID() });
  console.log("Review it at", proposal.review_url);
  // A reviewer's edit is a new proposal, which the old one points to.
  while (proposal.superseded_by || ["pending", "approved", "executing"].includes(proposal.status)) {
    proposal = await call("wait_for_proposal", { id: proposal.superseded_by ?? proposal.id });
  }
  return proposal;
}

const first = { to: ["Jo Li <jo@example.com>"], subject: "Your refund", text: "Your refund is on its way." };
let outcome = await proposeAndWait(first);
while (outcome.reason?.code === "changes_requested") {
  // The stored mail has the reviewer's edits, which your own copy lacks.
  const stored = await call("get_proposal", { id: outcome.id });
  outcome = await proposeAndWait(revise(stored.arguments, outcome.reason.message), outcome.id);
}
console.log(outcome.status, outcome.reason?.message ?? "");
await client.close();
