//! The tools of upstream servers, as an agent is offered them.

use std::sync::Arc;

use countersign_domain::{envelope::Effect, offer::offers, proposal::Kind, status::Status};
use rmcp::model::{CallToolResult, ContentBlock, JsonObject, Tool, ToolAnnotations};
use serde_json::{Value, json};

use crate::{auth::Agent, gateway::ProposalView};

pub struct Offered<'a> {
    connection: &'a str,
    tool: &'a str,
    pinned: &'a Value,
    is_read: bool,
}

pub fn tools(agent: &Agent) -> impl Iterator<Item = Offered<'_>> {
    offers(&agent.tenant, &agent.grant().rights).filter(|offer| offer.kind == Kind::McpCall).filter_map(|offer| {
        let (tool, is_read) = (offer.resource?, offer.effects.contains(&Effect::Read));
        Some(Offered {
            connection: &offer.connection.name,
            tool,
            pinned: offer.connection.service()?.pinned(tool)?,
            is_read,
        })
    })
}

impl Offered<'_> {
    pub fn name(&self) -> String {
        format!("{}__{}", self.connection, self.tool)
    }

    /// Countersign takes one of its own fields, unless the tool has an argument of that name itself.
    fn takes(&self, field: &str) -> bool {
        !self.is_read && self.pinned["inputSchema"]["properties"].get(field).is_none()
    }

    pub fn tool(&self) -> Tool {
        let mut schema = self.pinned["inputSchema"].as_object().cloned().unwrap_or_default();
        if let Some(properties) =
            schema.entry("properties").or_insert(json!({})).as_object_mut().filter(|_| self.takes("idempotency_key"))
        {
            let key = json!({"type": "string", "description": "Any text that is unique to this request. Repeating it returns the same proposal."});
            properties.insert("idempotency_key".to_owned(), key);
        }
        let note = if self.is_read {
            ""
        } else {
            " Calling this only proposes it, and returns at once: do not call it again for the same thing."
        };
        let description = format!("{}{note}", self.pinned["description"].as_str().unwrap_or_default());
        Tool::new(self.name(), description, Arc::new(schema))
            .with_annotations(ToolAnnotations::new().read_only(self.is_read))
    }

    /// The call as a proposal, and its idempotency key.
    pub fn request(&self, mut arguments: JsonObject) -> (Value, Option<String>) {
        let key = self.takes("idempotency_key").then(|| super::take_key(&mut arguments)).flatten();
        let [supersedes, explanation] =
            ["supersedes", "explanation"].map(|field| self.takes(field).then(|| arguments.remove(field)).flatten());
        (
            json!({"kind": Kind::McpCall, "supersedes": supersedes, "explanation": explanation,
                "arguments": {"connection": self.connection, "tool": self.tool, "arguments": arguments}}),
            key,
        )
    }
}

/// The upstream's own answer, once there is one.
pub fn own_answer(proposal: &ProposalView) -> Option<CallToolResult> {
    if let Some(reason) = proposal.reason.as_ref().filter(|_| proposal.status == Status::Failed) {
        let mut failure = CallToolResult::structured_error(json!(proposal));
        failure.content.insert(0, ContentBlock::text(format!("The call failed. {}", reason.message)));
        return Some(failure);
    }
    let result = proposal.result.as_ref().filter(|_| proposal.status == Status::Succeeded)?;
    let mut answer = CallToolResult::success(serde_json::from_value(result["content"].clone()).ok()?);
    answer.structured_content = Some(result["structured_content"].clone()).filter(|structured| !structured.is_null());
    Some(answer)
}
