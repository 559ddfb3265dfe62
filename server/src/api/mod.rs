//! REST and MCP, for agents. Nothing here leads to a decision.

mod body;
mod mcp;
mod problem;
mod rest;
mod schemas;

use std::sync::LazyLock;

use axum::{
    Json, Router,
    extract::{FromRequestParts, State},
    http::{header::AUTHORIZATION, request::Parts},
    routing::{any, get},
};
use serde_json::{Value, json};
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;

use crate::{Error, Gateway, auth::Agent};

#[derive(OpenApi)]
#[openapi(
    info(title = "Countersign", description = "Propose an action, and follow it while a person reviews it.", license(name = "Apache-2.0")),
    security(("agent_key" = []))
)]
struct Description;

/// The OpenAPI document, made from the routes themselves.
pub static OPENAPI: LazyLock<Value> = LazyLock::new(|| {
    let mut document = json!(documented().into_openapi());
    document["components"]["securitySchemes"] = json!({"agent_key": {"type": "http", "scheme": "bearer"}});
    document["components"]["schemas"]["ProposalRequest"] = schemas::proposal_request();
    document
});

fn documented() -> OpenApiRouter<Gateway> {
    OpenApiRouter::with_openapi(Description::openapi()).merge(rest::routes())
}

pub fn router(gateway: &Gateway) -> Router {
    Router::from(documented())
        .method_not_allowed_fallback(async || Error::WrongMethod)
        .route("/mcp", mcp::route(gateway))
        .route("/openapi.json", get(async || Json(&*OPENAPI)))
        .route("/healthz", get(async |State(gateway): State<Gateway>| gateway.check_database().await.map(|()| "ok")))
        .route("/readyz", get(async |State(gateway): State<Gateway>| gateway.check_ready().await.map(|()| "ok")))
        .route("/livez", get(async || "ok"))
        .route(
            "/v1/{*rest}",
            any(async || Error::NotFound("There is no such route. They are listed at /docs/api.".to_owned())),
        )
        .with_state(gateway.clone())
}

impl FromRequestParts<Gateway> for Agent {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, gateway: &Gateway) -> Result<Self, Error> {
        let header = parts.headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
        let (_, key) =
            header.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).ok_or(Error::Unauthenticated)?;
        gateway.agent_with_key(key.trim()).await
    }
}
