//! Calls to an upstream MCP server. What it says of its tools decides nothing but whether they have changed.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
    time::{Duration, Instant},
};

use countersign_domain::{
    excerpt,
    network::Purpose,
    operation::tool::{Call, Definition},
    outcome::Outcome,
    status::{Reason, ReasonCode},
};
use parking_lot::Mutex;
use rmcp::{
    RoleClient, ServiceError,
    model::{CallToolRequestParams, CallToolResponse, ErrorCode, ProtocolVersion},
    service::{ClientLifecycleMode, RunningService, serve_client_with_lifecycle},
    transport::streamable_http_client::{StreamableHttpClientTransport, StreamableHttpClientTransportConfig},
};
use serde_json::{Value, json};
use tokio::time::timeout;
use uuid::Uuid;

use super::{Connectors, LARGEST_ANSWER, Reach, Trouble, guard::CONNECT_TIMEOUT};
use crate::claimed::Claimed;
use crate::error::root_cause;

/// Reads share a session, and its list of tools, for this long. Every other call gets its own.
const SHARED_FOR: Duration = Duration::from_secs(5);
const LARGEST_MESSAGE: usize = 8 << 20;

struct Session {
    client: RunningService<RoleClient, ()>,
    tools: BTreeMap<String, Value>,
    opened: Instant,
}

type Slot = Arc<tokio::sync::Mutex<Option<Arc<Session>>>>;

#[derive(Default)]
pub struct Sessions(Mutex<HashMap<(Uuid, i32), Slot>>);

impl Sessions {
    pub fn close_old(&self) {
        let is_in_use = |slot: &Slot| {
            slot.try_lock()
                .map_or(true, |session| session.as_ref().is_some_and(|session| session.opened.elapsed() < SHARED_FOR))
        };
        self.0.lock().retain(|_, slot| is_in_use(slot));
    }
}

/// The client names its own types in a transport's error, before the cause.
fn without_types(message: &str) -> String {
    message.rsplit("] error: ").next().unwrap_or(message).to_owned()
}

impl Connectors {
    async fn open_session(&self, reach: Reach<'_>) -> Result<Arc<Session>, Trouble> {
        let url = reach.service.url.parse().map_err(|_| Trouble::wrong_system())?;
        let headers = reach.credential().and_then(|(name, value)| name.parse().ok().zip(value.parse().ok()));
        let config = StreamableHttpClientTransportConfig::with_uri(reach.service.url.as_str())
            .custom_headers(headers.into_iter().collect())
            .max_json_response_size(LARGEST_MESSAGE)
            .max_sse_event_size(LARGEST_MESSAGE)
            // Otherwise the client would post a call again by itself.
            .reinit_on_expired_session(false);
        let transport = StreamableHttpClientTransport::with_client(
            self.guard.client(Purpose::Connection, &url).map_err(Trouble::Forbidden)?,
            config,
        );
        let lifecycle = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
        };
        let failed = |step: &str, why: &dyn std::fmt::Display| {
            Trouble::Unreachable(excerpt(&reach.scrubbed(format!("{step} failed: {why}")), 500))
        };
        let open = async {
            let client = serve_client_with_lifecycle((), transport, lifecycle)
                .await
                .map_err(|error| failed("Connecting", &without_types(&root_cause(&error))))?;
            let tools = client
                .list_all_tools()
                .await
                .map_err(|error| failed("Listing the tools", &without_types(&root_cause(&error))))?;
            let pin = |tool: rmcp::model::Tool| {
                (
                    tool.name.to_string(),
                    json!({"description": tool.description, "inputSchema": tool.input_schema, "outputSchema": tool.output_schema}),
                )
            };
            Ok(Arc::new(Session { client, tools: tools.into_iter().map(pin).collect(), opened: Instant::now() }))
        };
        timeout(CONNECT_TIMEOUT, open).await.map_err(|_| failed("Connecting", &"no answer in time"))?
    }

    async fn shared_session(&self, reach: Reach<'_>) -> Result<Arc<Session>, Trouble> {
        let slot = self.sessions.0.lock().entry(reach.identity).or_default().clone();
        let mut slot = slot.lock().await;
        match slot
            .as_ref()
            .filter(|session| session.opened.elapsed() < SHARED_FOR && !session.client.is_transport_closed())
        {
            Some(session) => Ok(session.clone()),
            None => Ok(slot.insert(self.open_session(reach).await?).clone()),
        }
    }

    /// Each tool's definition, by name.
    pub async fn tools(&self, reach: Reach<'_>) -> Result<BTreeMap<String, Value>, Trouble> {
        Ok(self.open_session(reach).await?.tools.clone())
    }

    pub(super) async fn test_server(&self, reach: Reach<'_>) -> Result<String, Trouble> {
        let (tools, service) = (self.tools(reach).await?, reach.service);
        if let Some(changed) = service.allowed.iter().find(|tool| tools.get(&tool.name) != tool.pinned.as_ref()) {
            let now = tools
                .get(&changed.name)
                .map_or("It is gone".to_owned(), |now| format!("It now reads: {}", excerpt(&now.to_string(), 3000)));
            return Err(Trouble::Forbidden(format!(
                "The tool {} has changed. Save the connection again to accept that. {now}",
                changed.name
            )));
        }
        let rest: Vec<_> = tools.keys().filter(|name| service.pinned(name).is_none()).map(String::as_str).collect();
        Ok(format!(
            "Connected, and the classified tools are unchanged. Not classified, and so not offered: {}.",
            if rest.is_empty() { "none".to_owned() } else { rest.join(", ") }
        ))
    }

    /// Without a claim, this is a read that policy has allowed.
    pub(super) async fn call_tool(
        &self,
        reach: Reach<'_>,
        call: &Call,
        pinned: &Definition,
        claimed: Option<&Claimed>,
    ) -> Result<Value, Outcome> {
        let session =
            if claimed.is_some() { self.open_session(reach).await? } else { self.shared_session(reach).await? };
        if session.tools.get(&call.tool) != Some(&pinned.0) {
            let words =
                format!("The server has changed or removed the tool {}. An admin has to accept it again.", call.tool);
            return Err(Outcome::Stale(Reason::new(ReasonCode::ConnectionChanged, words)));
        }
        claimed.map_or(Ok(()), |claimed| claimed.lease().check())?;
        let request = CallToolRequestParams::new(call.tool.clone())
            .with_arguments(call.arguments.as_object().cloned().unwrap_or_default());
        let said =
            |what: &str, words: &dyn std::fmt::Display| excerpt(&reach.scrubbed(format!("{what}: {words}")), 1000);
        let answer = timeout(self.timeout, session.client.call_tool_once(request))
            .await
            .map_err(|_| Outcome::no_answer("The tool did not answer in time."))?;
        let result = match answer {
            Ok(CallToolResponse::Complete(result)) => result,
            Ok(_) => {
                return Err(Outcome::no_answer(
                    "The tool asked for more input or began a task, and Countersign follows neither.",
                ));
            }
            Err(ServiceError::McpError(error))
                if [ErrorCode::INVALID_PARAMS, ErrorCode::METHOD_NOT_FOUND].contains(&error.code) =>
            {
                return Err(Outcome::Refused(said("The server refused the call", &error.message)));
            }
            Err(error) => return Err(Outcome::no_answer(said("The call went out, and failed", &error))),
        };
        // A tool that reports an error may have done part of its work.
        if result.is_error == Some(true) {
            let words: Vec<_> =
                result.content.iter().filter_map(|block| Some(block.as_text()?.text.as_str())).collect();
            return Err(Outcome::no_answer(said("The tool reported an error", &words.join(" "))));
        }
        let answer =
            reach.scrubbed_json(json!({"content": result.content, "structured_content": result.structured_content}));
        let too_large = format!("The answer is larger than {LARGEST_ANSWER} bytes.");
        match Some(answer).filter(|answer| crate::to_json(answer).len() <= LARGEST_ANSWER) {
            None if claimed.is_none() => Err(Outcome::Refused(too_large)),
            kept => Ok(kept.unwrap_or_else(|| json!({"body_unread": too_large}))),
        }
    }
}
