// Proposes a mail with the official MCP client, waits for the review, and revises it when asked.

import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";

interface Proposal {
  id: string;
  status: string;
  reason: { code: string; message: string } | null;
  review_url: string;
  superseded_by: string | null;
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
function draft(feedback?: string): string {
  return `Your refund is on its way.${feedback ? ` (Revised for: ${feedback})` : ""}`;
}

async function proposeAndWait(text: string, supersedes?: string): Promise<Proposal> {
  const mail = { to: ["Jo Li <jo@example.com>"], subject: "Your refund", text };
  let proposal = await call("propose_email", { ...mail, supersedes, idempotency_key: crypto.randomUUID() });
  console.log("Review it at", proposal.review_url);
  // A reviewer's edit is a new proposal, which the old one points to.
  while (proposal.superseded_by || ["pending", "approved", "executing"].includes(proposal.status)) {
    proposal = await call("wait_for_proposal", { id: proposal.superseded_by ?? proposal.id });
  }
  return proposal;
}

let outcome = await proposeAndWait(draft());
while (outcome.reason?.code === "changes_requested") {
  outcome = await proposeAndWait(draft(outcome.reason.message), outcome.id);
}
console.log(outcome.status, outcome.reason?.message ?? "");
await client.close();
