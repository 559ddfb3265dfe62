//! Logs go to standard error. They name routes, never paths or queries, which can hold tokens and addresses.

use std::{io::IsTerminal, time::Instant};

use axum::{
    extract::{MatchedPath, Request},
    http::HeaderValue,
    middleware::Next,
    response::Response,
};
use tracing::{Instrument, Level};
use tracing_subscriber::{filter::Targets, fmt, prelude::*};

/// JSON, unless a person is watching.
pub fn start(level: Level) {
    // Libraries stay silent: some of them log what passes through them.
    let registry = tracing_subscriber::registry().with(Targets::new().with_target("countersign", level));
    let lines = fmt::layer().with_writer(std::io::stderr).with_target(false);
    if std::io::stderr().is_terminal() {
        registry.with(lines).init();
    } else {
        registry.with(lines.json().flatten_event(true).with_span_list(false)).init();
    }
}

pub async fn each_request(request: Request, next: Next) -> Response {
    let (began, id) = (Instant::now(), format!("{:016x}", rand::random::<u64>()));
    let (method, route) = (request.method().clone(), request.extensions().get::<MatchedPath>().cloned());
    let mut response = next.run(request).instrument(tracing::error_span!("request", request_id = id)).await;
    let (route, status) = (route.as_ref().map_or("none", MatchedPath::as_str), response.status().as_u16());
    tracing::info!(
        request_id = id,
        method = method.as_str(),
        route,
        status,
        micros = began.elapsed().as_micros() as u64,
        "request"
    );
    response
        .headers_mut()
        .extend(HeaderValue::try_from(id).map(|id| (axum::http::HeaderName::from_static("x-request-id"), id)));
    response
}
