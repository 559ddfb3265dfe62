use axum::{
    http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE},
    response::{AppendHeaders, IntoResponse, Response},
};
use countersign_domain::{input::Fault, status::Status};
use serde::Serialize;
use utoipa::ToSchema;

use crate::{Error, to_json};

/// An RFC 9457 problem.
#[derive(Serialize, ToSchema)]
pub struct Problem {
    #[serde(rename = "type")]
    kind: &'static str,
    title: &'static str,
    status: u16,
    detail: String,
    /// With a 422: every field that is wrong, and its fix.
    #[serde(skip_serializing_if = "Option::is_none")]
    errors: Option<Vec<Fault>>,
    /// With a 409: the real state of the proposal that is in the way.
    #[serde(skip_serializing_if = "Option::is_none")]
    proposal_status: Option<Status>,
}

impl From<&Error> for Problem {
    fn from(error: &Error) -> Self {
        let status = error.http_status();
        Self {
            kind: "about:blank",
            title: status.canonical_reason().unwrap_or_default(),
            status: status.as_u16(),
            detail: error.to_string(),
            errors: if let Error::Invalid(faults) = error { Some(faults.0.clone()) } else { None },
            proposal_status: if let Error::Conflict { status, .. } = error { *status } else { None },
        }
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let advice = match &self {
            Self::TooMany { retry_after, .. } => Some((RETRY_AFTER, retry_after.as_secs().max(1).to_string())),
            Self::Busy | Self::Unavailable => Some((RETRY_AFTER, "1".to_owned())),
            Self::Unauthenticated => Some((WWW_AUTHENTICATE, "Bearer".to_owned())),
            _ => None,
        };
        let body = to_json(&Problem::from(&self));
        (self.http_status(), [(CONTENT_TYPE, "application/problem+json")], AppendHeaders(advice), body).into_response()
    }
}
