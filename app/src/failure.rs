//! Turns an error into a page that says what happened and where to go.

use axum::{
    extract::Request,
    http::{Method, StatusCode, Uri, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use countersign_server::Error;
use leptos::{
    prelude::*,
    server_fn::{
        codec::JsonEncoding,
        error::{FromServerFnError, ServerFnErrorErr},
    },
};
use serde::{Deserialize, Serialize};

use crate::{
    components::{layout, sign_in_link},
    reply::Reply,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure(pub Error);

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl FromServerFnError for Failure {
    type Encoder = JsonEncoding;

    fn from_server_fn_error(_: ServerFnErrorErr) -> Self {
        Self(Error::Malformed(
            "The form was incomplete or too large. Go back, reload the page and try again.".to_owned(),
        ))
    }
}

/// `explain` draws the page, since that needs the request.
impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.0.http_status(), axum::Extension(self)).into_response()
    }
}

/// An error's message without field names, which mean nothing on a page.
pub fn words_for(error: &Error) -> String {
    match error {
        Error::Invalid(faults) => faults.0.iter().map(|fault| fault.message.as_str()).collect::<Vec<_>>().join(" "),
        Error::Unauthenticated => "You are not signed in, so nothing was changed.".to_owned(),
        other => other.to_string(),
    }
}

pub async fn explain(request: Request, next: Next) -> Response {
    let wanted = request.uri().path_and_query().filter(|_| request.method() == Method::GET).map(ToString::to_string);
    let referer = request.headers().get(header::REFERER).and_then(|page| page.to_str().ok()?.parse::<Uri>().ok());
    let mut response = next.run(request).await;
    let is_bare_refusal = response.status() == StatusCode::BAD_REQUEST
        && !response.headers().get("content-type").is_some_and(|kind| kind.as_bytes().starts_with(b"text/html"));
    let error = match response.extensions_mut().remove::<Failure>() {
        Some(Failure(error)) => error,
        // An extractor has refused the path or the query.
        None if is_bare_refusal => {
            Error::NotFound("There is no page at this address. The link may have been cut short.".to_owned())
        }
        None => return response,
    };
    if let (Error::Unauthenticated, Some(wanted)) = (&error, &wanted) {
        return Reply::to(sign_in_link(wanted)).0;
    }
    let title = match error.http_status() {
        StatusCode::UNAUTHORIZED => "Please sign in",
        StatusCode::FORBIDDEN => "Not allowed",
        StatusCode::NOT_FOUND => "Not found",
        StatusCode::SERVICE_UNAVAILABLE => "Not available just now",
        _ => "That did not work",
    };
    let came_from = referer.as_ref().and_then(Uri::path_and_query).map(|page| page.as_str());
    let (href, way_on) = match error {
        Error::Unauthenticated => {
            (sign_in_link(came_from.filter(|page| !page.starts_with("/fn/")).unwrap_or("/")), "Sign in")
        }
        _ => ("/".to_owned(), "Go to the queue"),
    };
    let body = view! {
        <h1>{title}</h1>
        <p>{words_for(&error)}</p>
        <p><a class="button" href=href>{way_on}</a></p>
    };
    layout::plain(title, body.into_any()).with_status(error.http_status()).0
}
