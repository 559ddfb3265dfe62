use std::time::Duration;

use axum::{
    Json,
    body::Body,
    extract::{FromRequestParts, Path, Query, State, rejection::PathRejection},
    http::{HeaderMap, StatusCode, header, request::Parts},
    response::IntoResponse,
};
use serde_json::Value;
use utoipa::{IntoResponses, ToSchema};
use utoipa_axum::{router::OpenApiRouter, routes};
use uuid::Uuid;

use super::{
    body::{self, JsonBody},
    problem::Problem,
};
use crate::{
    Error, Gateway, Result,
    auth::Agent,
    gateway::{ProposalPage, ProposalView, Upload, Validation},
};

pub fn routes() -> OpenApiRouter<Gateway> {
    OpenApiRouter::with_openapi(<Shared as utoipa::OpenApi>::openapi())
        .routes(routes!(propose, list))
        .routes(routes!(validate))
        .routes(routes!(read))
        .routes(routes!(payload))
        .routes(routes!(arguments))
        .routes(routes!(cancel))
        .routes(routes!(upload))
        .routes(routes!(report_target))
}

#[derive(utoipa::OpenApi)]
#[openapi(components(schemas(Problem)))]
struct Shared;

/// Stands in for the schema that `schemas` builds.
#[derive(ToSchema)]
struct ProposalRequest;

#[derive(ToSchema)]
#[expect(dead_code, reason = "only describes the body")]
struct TargetReport {
    /// Any text that changes whenever the target does.
    revision: String,
}

#[derive(ToSchema)]
#[schema(value_type = String, format = Binary)]
#[expect(dead_code, reason = "only describes the body")]
struct RawBytes(Vec<u8>);

#[derive(IntoResponses)]
#[expect(dead_code, reason = "only describes the responses")]
enum Problems {
    /// The request was refused, and nothing was changed. A 429 has a Retry-After header.
    #[response(status = "4XX", content_type = "application/problem+json")]
    Refused(Problem),
    /// The server or its database cannot answer now. Repeat the same request.
    #[response(status = "5XX", content_type = "application/problem+json")]
    Failed(Problem),
}

/// A proposal's id in the path. One that cannot be an id is simply not found.
struct Id(Uuid);

impl<S: Send + Sync> FromRequestParts<S> for Id {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        Path::from_request_parts(parts, state).await.map(|Path(id)| Self(id)).map_err(|_| Error::no_proposal())
    }
}

type Parameters = Query<Vec<(String, String)>>;

fn parameter<T: std::str::FromStr>(Query(query): &Parameters, name: &str, fix: &str) -> Result<Option<T>> {
    let mut given = query.iter().filter(|(key, value)| key == name && !value.is_empty());
    match (given.next(), given.next()) {
        (_, Some(_)) => Err(Error::invalid(name, "Give this only once.")),
        (given, None) => given.map(|(_, value)| value.parse().map_err(|_| Error::invalid(name, fix))).transpose(),
    }
}

/// Propose an action
///
/// Nothing is sent yet. Give `review_url` to a person, then wait on the proposal or for a webhook.
#[utoipa::path(post, path = "/v1/proposals", request_body = ProposalRequest,
    params(("Idempotency-Key" = Option<String>, Header, nullable = false, description = "Repeating a request under its key returns the same proposal.")),
    responses((status = 201, description = "Stored, also when policy allows or denies it.", body = ProposalView),
              (status = 200, description = "A repeat of an earlier request.", body = ProposalView), Problems))]
async fn propose(
    State(gateway): State<Gateway>,
    agent: Agent,
    headers: HeaderMap,
    body: JsonBody,
) -> Result<impl IntoResponse> {
    let key = headers.get("idempotency-key").map(|key| String::from_utf8_lossy(key.as_bytes()));
    let accepted = gateway.propose(&agent, body.value, body.size, key.as_deref()).await?;
    drop(body.room);
    Ok((if accepted.is_new { StatusCode::CREATED } else { StatusCode::OK }, Json(accepted.proposal)))
}

/// Check a request without storing it
#[utoipa::path(post, path = "/v1/proposals/validate", request_body = ProposalRequest,
    responses((status = 200, description = "The request is well formed.", body = Validation), Problems))]
async fn validate(State(gateway): State<Gateway>, agent: Agent, body: JsonBody) -> Result<Json<Validation>> {
    gateway.validate(&agent, body.value, body.size).await.map(Json)
}

/// List your own proposals
#[utoipa::path(get, path = "/v1/proposals",
    params(("status" = Option<countersign_domain::status::Status>, Query, nullable = false),
           ("cursor" = Option<Uuid>, Query, nullable = false, description = "The `next_cursor` of the page before."),
           ("limit" = Option<u8>, Query, nullable = false, minimum = 1, maximum = 200, description = "50 by default.")),
    responses((status = 200, description = "One page.", body = ProposalPage), Problems))]
async fn list(State(gateway): State<Gateway>, agent: Agent, query: Parameters) -> Result<Json<ProposalPage>> {
    if let Some((name, _)) = query.iter().find(|(name, _)| !["status", "cursor", "limit"].contains(&name.as_str())) {
        return Err(Error::invalid(
            &countersign_domain::excerpt(name, 60),
            "There is no such parameter. They are: status, cursor, limit.",
        ));
    }
    let status = parameter(&query, "status", "Give a status such as pending.")?;
    let cursor = parameter(&query, "cursor", "Give the next_cursor of the page before.")?;
    let limit = parameter(&query, "limit", "Give a number from 1 to 200.")?.unwrap_or(50_u8).clamp(1, 200);
    gateway.own_proposals(&agent, status, cursor, limit).await.map(Json)
}

/// Read a proposal, or wait for its outcome
#[utoipa::path(get, path = "/v1/proposals/{id}",
    params(("id" = Uuid, Path), ("wait" = Option<u32>, Query, nullable = false, description = "Seconds to wait for an outcome. More than 50 counts as 50.")),
    responses((status = 200, description = "The proposal.", body = ProposalView), Problems))]
async fn read(
    State(gateway): State<Gateway>,
    agent: Agent,
    Id(id): Id,
    query: Parameters,
) -> Result<Json<ProposalView>> {
    let fix = "Give a number of seconds from 0 to 50.";
    let wait = Duration::try_from_secs_f64(parameter(&query, "wait", fix)?.unwrap_or(0.0))
        .map_err(|_| Error::invalid("wait", fix))?;
    gateway.wait_for(&agent, id, wait).await.map(Json)
}

/// Read the frozen bytes
#[utoipa::path(get, path = "/v1/proposals/{id}/payload", params(("id" = Uuid, Path)),
    responses((status = 200, description = "Their SHA-256 is `payload_sha256`.", body = RawBytes, content_type = "application/octet-stream"), Problems))]
async fn payload(State(gateway): State<Gateway>, agent: Agent, Id(id): Id) -> Result<impl IntoResponse> {
    Ok(([(header::X_CONTENT_TYPE_OPTIONS, "nosniff")], gateway.payload(&agent, id).await?))
}

/// Read the action as it is stored
///
/// After a reviewer's edit, follow `superseded_by` and read this to learn what was really sent.
#[utoipa::path(get, path = "/v1/proposals/{id}/arguments", params(("id" = Uuid, Path)),
    responses((status = 200, description = "The normalised arguments.", body = Object), Problems))]
async fn arguments(State(gateway): State<Gateway>, agent: Agent, Id(id): Id) -> Result<Json<Value>> {
    gateway.arguments(&agent, id).await.map(Json)
}

/// Cancel a proposal
///
/// Once it has started, or may have, the answer is a 409 with its real state.
#[utoipa::path(post, path = "/v1/proposals/{id}/cancel", params(("id" = Uuid, Path)),
    responses((status = 200, description = "It will not run.", body = ProposalView), Problems))]
async fn cancel(State(gateway): State<Gateway>, agent: Agent, Id(id): Id) -> Result<Json<ProposalView>> {
    gateway.cancel(&agent, id).await.map(Json)
}

/// Upload a file
///
/// The body is the file itself. Any number of your proposals can name it within 24 hours.
#[utoipa::path(post, path = "/v1/uploads", request_body(content = RawBytes, content_type = "application/octet-stream"),
    responses((status = 201, description = "Stored.", body = Upload), Problems))]
async fn upload(
    State(gateway): State<Gateway>,
    agent: Agent,
    headers: HeaderMap,
    file: Body,
) -> Result<impl IntoResponse> {
    if headers.get(header::CONTENT_TYPE).is_some_and(|kind| kind.as_bytes().starts_with(b"multipart/form-data")) {
        return Err(Error::invalid(
            "body",
            "Send the file's own bytes, not a form: with curl, use --data-binary @FILE.",
        ));
    }
    Ok((StatusCode::CREATED, Json(gateway.upload(&agent, body::stated_size(&file), body::pieces(file)).await?)))
}

/// Report a target's revision
///
/// Needs a key with the scope `report-targets`.
#[utoipa::path(put, path = "/v1/targets/{id}", request_body = TargetReport, params(("id" = String, Path, description = "Such as `ticket:4471`, percent-encoded.")),
    responses((status = 204, description = "Proposals written for another revision can no longer run."), Problems))]
async fn report_target(
    State(gateway): State<Gateway>,
    agent: Agent,
    id: Result<Path<String>, PathRejection>,
    body: JsonBody,
) -> Result<StatusCode> {
    let Path(id) = id.map_err(|_| Error::invalid("id", "Give the id as percent-encoded UTF-8."))?;
    gateway.report_target(&agent, id, body.value).await.map(|()| StatusCode::NO_CONTENT)
}
