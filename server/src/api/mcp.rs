//! The MCP server. It keeps no sessions, so any node can answer any call, and no tool decides.

mod upstream;

use std::{
    collections::BTreeMap,
    sync::{Arc, LazyLock},
    time::Duration,
};

use axum::{
    extract::{Request, State},
    http::{header::ORIGIN, request::Parts},
    response::IntoResponse,
    routing::{MethodRouter, any},
};
use countersign_domain::{
    input::{Faults, Field},
    offer::offers,
    proposal::Kind,
    status::{ReasonCode, Status},
};
use rmcp::{
    ErrorData, RoleServer, ServerHandler,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, JsonObject,
        ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool, ToolAnnotations,
    },
    service::RequestContext,
    transport::streamable_http_server::{
        StreamableHttpServerConfig, StreamableHttpService, session::never::NeverSessionManager,
    },
};
use serde_json::{Value, json};
use strum::VariantArray;
use uuid::Uuid;

use super::{
    body,
    schemas::{self, Property, Shape, optional, required},
};
use crate::{Error, Gateway, Result, auth::Agent, compute, gateway::ProposalView};

/// Clients give up at about a minute.
const LONGEST_WAIT: u64 = 45;
const USUAL_WAIT: u64 = 30;

pub fn route(gateway: &Gateway) -> MethodRouter<Gateway> {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        // Every call needs a key, which a rebound name does not give.
        .disable_allowed_hosts()
        .with_max_request_body_bytes(body::LARGEST_BODY);
    let server = Server(gateway.clone());
    let service =
        StreamableHttpService::new(move || Ok(server.clone()), Arc::new(NeverSessionManager::default()), config);
    any(async move |State(gateway): State<Gateway>, agent: Result<Agent>, request: Request| {
        let own_origin = gateway.settings.public_url.origin().ascii_serialization();
        if request.headers().get(ORIGIN).is_some_and(|origin| origin != own_origin.as_str()) {
            return Err(Error::Forbidden("Calls from another origin are refused.".to_owned()));
        }
        let (agent, (mut parts, body)) = (agent?, request.into_parts());
        let (bytes, _room) = body::read(body).await?;
        // Refuses repeated keys and endless arrays, as REST does. Other faults get the protocol's own errors.
        let (strictness, bytes) =
            compute(bytes.len(), move || (countersign_domain::input::parse_json(&bytes).err(), bytes)).await?;
        if let Some(error) = strictness.filter(serde_json::Error::is_data) {
            return Err(Error::Malformed(format!("The body is refused: {error}.")));
        }
        parts.extensions.insert(Caller { agent, size: bytes.len() });
        Ok(service.handle(Request::from_parts(parts, axum::body::Body::from(bytes))).await.into_response())
    })
}

#[derive(Clone)]
struct Server(Gateway);

#[derive(Clone)]
struct Caller {
    agent: Agent,
    size: usize,
}

fn caller(context: &RequestContext<RoleServer>) -> Result<Caller, ErrorData> {
    let caller = context.extensions.get::<Parts>().and_then(|parts| parts.extensions.get::<Caller>());
    caller.cloned().ok_or_else(|| ErrorData::internal_error("the caller is unknown", None))
}

fn tool_for(kind: Kind) -> (&'static str, &'static str) {
    match kind {
        Kind::EmailSend => ("propose_email", "an email"),
        Kind::RecordUpdate => ("propose_record_update", "a change to one row of a database"),
        Kind::RecordsDelete => ("propose_records_delete", "deleting rows from a database"),
        Kind::RecordsRestore => ("propose_records_restore", "putting deleted rows back"),
        Kind::AccessChange => ("propose_access_change", "a change to a database role's access"),
        Kind::ReleasePublish => ("propose_release", "publishing a release to a git remote"),
        Kind::FilesEdit => ("propose_files_edit", "an edit of files on a task branch"),
        Kind::HttpRequest => ("propose_http_request", "a request to an HTTP API"),
        Kind::McpCall => ("propose_tool_call", "a call to an upstream tool, with your explanation and context"),
    }
}

fn tool(name: &'static str, description: String, properties: Vec<Property>, only_reads: bool) -> Tool {
    let schema = Shape::Record(properties).schema(true).as_object().cloned().unwrap_or_default();
    Tool::new(name, description, Arc::new(schema))
        .with_annotations(ToolAnnotations::new().read_only(only_reads).destructive(false).open_world(false))
}

fn tools_of(agent: &Agent) -> Vec<Tool> {
    let (rights, mut places) = (&agent.grant().rights, BTreeMap::<_, Vec<_>>::new());
    places.extend(rights.has_kind(Kind::EmailSend).then_some((Kind::EmailSend, Vec::new())));
    for offer in offers(&agent.tenant, rights) {
        places
            .entry(offer.kind)
            .or_default()
            .push([offer.connection.name.as_str()].into_iter().chain(offer.resource).collect::<Vec<_>>().join(" "));
    }
    let proposing = places.into_iter().map(|(kind, places)| {
        let (name, what) = tool_for(kind);
        let key = optional("idempotency_key", Shape::Text, "Any text that is unique to this request. Repeating it returns the same proposal.");
        let description = format!("Propose {what}. Nothing happens until a person approves it. Returns at once: do not call it again for the same thing. You can use: {}.", places.join("; "));
        tool(name, description, schemas::arguments_of(kind).into_iter().chain(schemas::terms()).chain([key]).collect(), false)
    });
    let id = || required("id", Shape::Text, "The proposal's id.");
    let seconds = optional("seconds", Shape::Number, "How long to wait: 30 by default, 45 at most.");
    let following = [
        tool("get_proposal", "Read a proposal's status, and the action as it is stored.".into(), vec![id()], true),
        tool(
            "wait_for_proposal",
            "Wait a short while for a proposal's outcome. Call it again if there is none yet.".into(),
            vec![id(), seconds],
            true,
        ),
        tool("cancel_proposal", "Cancel a proposal that has not started.".into(), vec![id()], false),
    ];
    proposing.chain(following).chain(upstream::tools(agent).map(|offered| offered.tool())).collect()
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("countersign", env!("CARGO_PKG_VERSION")))
            .with_instructions("You propose actions, and a person decides. Never say that something was done until its status is succeeded.")
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(tools_of(&caller(&context)?.agent)))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (caller, arguments) = (caller(&context)?, call.arguments.unwrap_or_default());
        let answer = match (Kind::VARIANTS.iter().find(|&&kind| tool_for(kind).0 == call.name), &*call.name) {
            (Some(&kind), _) => self.propose(&caller, kind, arguments).await,
            (_, name @ ("get_proposal" | "wait_for_proposal" | "cancel_proposal")) => {
                self.follow(&caller.agent, name, arguments).await
            }
            (_, name) => {
                let offered = upstream::tools(&caller.agent).find(|offered| offered.name() == name);
                let (request, key) = offered
                    .ok_or_else(|| ErrorData::invalid_params(format!("There is no tool named {name}."), None))?
                    .request(arguments);
                let accepted = self.0.propose(&caller.agent, request, caller.size, key.as_deref()).await;
                accepted.map(|accepted| {
                    upstream::own_answer(&accepted.proposal).unwrap_or_else(|| answer(&accepted.proposal, None))
                })
            }
        };
        // A tool's arguments are flat, so its faults are named without the prefix.
        let refusal = |error: Error| {
            let mut words = format!("\n{error}").replace("\narguments.", "\n");
            if let Error::TooMany { retry_after, .. } = error {
                words += &format!(" Try again in {} s.", retry_after.as_secs().max(1));
            }
            CallToolResult::error(vec![ContentBlock::text(words.trim())])
        };
        Ok(answer.unwrap_or_else(refusal).into())
    }
}

impl Server {
    async fn propose(&self, caller: &Caller, kind: Kind, mut arguments: JsonObject) -> Result<CallToolResult> {
        static TERMS: LazyLock<Vec<&str>> = LazyLock::new(schemas::term_names);
        let key = take_key(&mut arguments);
        let mut request: JsonObject = TERMS.iter().filter_map(|&name| arguments.remove_entry(name)).collect();
        request.extend([("kind".to_owned(), json!(kind)), ("arguments".to_owned(), arguments.into())]);
        let mut accepted = self.0.propose(&caller.agent, request.into(), caller.size, key.as_deref()).await;
        if let Err(Error::Invalid(faults)) = &mut accepted {
            let is_top_level = |field: &str| field.strip_prefix("arguments.").is_some_and(|name| !name.contains('.'));
            for fault in faults.0.iter_mut().filter(|fault| is_top_level(&fault.field) && fault.is_unknown_field()) {
                fault.message += &format!(" Beside them: {}, idempotency_key.", TERMS.join(", "));
            }
        }
        Ok(answer(&accepted?.proposal, None))
    }

    async fn follow(&self, agent: &Agent, tool: &str, arguments: JsonObject) -> Result<CallToolResult> {
        let (id, wait) = read_following(arguments)?;
        Ok(match tool {
            "cancel_proposal" => answer(&self.0.cancel(agent, id).await?, None),
            "wait_for_proposal" => answer(&self.0.wait_for(agent, id, wait).await?, None),
            _ => answer(&self.0.proposal(agent, id).await?, self.0.arguments(agent, id).await.ok()),
        })
    }
}

fn take_key(arguments: &mut JsonObject) -> Option<String> {
    let key = arguments.remove("idempotency_key").filter(|key| !key.is_null())?;
    Some(key.as_str().map_or_else(|| key.to_string(), str::to_owned))
}

fn read_following(arguments: JsonObject) -> Result<(Uuid, Duration)> {
    let mut faults = Faults::default();
    let mut object =
        Field { path: String::new(), value: arguments.into() }.object("id", &mut faults).ok_or(Error::Internal)?;
    let id =
        object.require("id", "Give the proposal's id.", &mut faults).and_then(|field| field.line(100, &mut faults));
    let seconds = object.take("seconds").and_then(|field| {
        let seconds = field.line(20, &mut faults)?.parse::<f64>().map_err(|_| "Give a number of seconds.".to_owned());
        faults.keep("seconds", seconds).map(|seconds| seconds as u64)
    });
    object.finish(&mut faults);
    let id = faults.or(id)?.and_then(|id| id.parse().ok()).ok_or_else(Error::no_proposal)?;
    Ok((id, Duration::from_secs(seconds.unwrap_or(USUAL_WAIT).min(LONGEST_WAIT))))
}

fn answer(proposal: &ProposalView, arguments: Option<Value>) -> CallToolResult {
    let mut structured = json!(proposal);
    if let Some(arguments) = arguments {
        structured["arguments"] = arguments;
    }
    let mut result = CallToolResult::structured(structured);
    result.content.insert(0, ContentBlock::text(advice(proposal)));
    result
}

/// What a model should conclude.
fn advice(proposal: &ProposalView) -> String {
    let (id, link) = (proposal.id, &proposal.review_url);
    let (code, words) =
        proposal.reason.as_ref().map_or((None, ""), |reason| (Some(reason.code), reason.message.as_str()));
    match (proposal.status, proposal.superseded_by) {
        (status, Some(successor)) if status.ended_without_running() => {
            format!("This version did not run. Proposal {successor} replaced it: follow that one, and do not resubmit.")
        }
        (Status::Pending, _) if let Some(stale) = &proposal.out_of_date => {
            format!("Not sent, and it cannot be approved. {} Propose again with supersedes {id}.", stale.message)
        }
        (Status::Pending, _) => format!(
            "Not sent yet, do not resubmit. A person must review it at {link}. Follow it with wait_for_proposal."
        ),
        (Status::Approved | Status::Executing, _) => {
            "Approved, but not sent yet, do not resubmit. Follow it with wait_for_proposal.".to_owned()
        }
        (Status::Succeeded, _) => "Done: the provider accepted it.".to_owned(),
        (Status::Unknown | Status::Held | Status::Partial, _) => {
            format!("It may have happened, so do not resubmit. A person will check. {words}")
        }
        _ if code == Some(ReasonCode::ChangesRequested) => {
            format!("Not sent. Make these changes, and propose again with supersedes {id}: {words}")
        }
        (Status::Rejected | Status::Denied, _) => {
            format!("Not sent, and it must not be. Do not propose it again. {words}")
        }
        _ => format!("Not sent. {words}"),
    }
}
