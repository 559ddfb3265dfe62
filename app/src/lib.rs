//! The pages. Each is rendered on the server from stored data, and each form posts to a server function.

// Leptos's view types nest deeply.
#![recursion_limit = "256"]

mod assets;
mod components;
mod failure;
mod functions;
mod mailbox;
mod pages;
mod reply;
mod viewer;

use std::sync::Arc;

use axum::{
    Router,
    http::{HeaderValue, header},
    middleware,
    response::IntoResponse,
    routing::post,
};
use countersign_server::{Error, Gateway, auth::session_layer};
use ipnet::IpNet;
pub use mailbox::{CapturedMail, Mailbox};
use tower_http::{csrf::CsrfLayer, set_header::response::SetMultipleResponseHeadersLayer};

use crate::failure::Failure;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

#[derive(Clone)]
pub struct App {
    pub gateway: Gateway,
    /// The proxies whose `X-Forwarded-For` is believed.
    pub trusted_proxies: Arc<[IpNet]>,
    /// Only the demo has one.
    pub mailbox: Option<Mailbox>,
}

/// Every page and server function, as a method and a path.
pub fn routes() -> Vec<(&'static str, &'static str)> {
    let functions = leptos::server_fn::axum::server_fn_paths().map(|(path, _)| ("POST", path));
    pages::all().into_iter().map(|(path, _)| ("GET", path)).chain(functions).collect()
}

pub fn router(app: App) -> Router {
    let own_origin = app.gateway.settings.public_url.origin().ascii_serialization();
    let same_origin =
        CsrfLayer::new().add_trusted_origin(own_origin).unwrap_or_default().with_rejection_response(|_| {
            Failure(Error::Forbidden("This form was posted from another site, so it was refused.".to_owned()))
                .into_response()
        });
    let protection = [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ]
    .map(|(name, value)| (name, HeaderValue::from_static(value)).into());
    let pages = pages::all().into_iter().fold(Router::new(), |router, (path, page)| router.route(path, page));
    pages
        .route("/fn/{name}", post(functions::call))
        .fallback(async || Failure(Error::NotFound("There is no page at this address.".to_owned())))
        .layer(session_layer(&app.gateway))
        .layer(same_origin)
        .layer(middleware::from_fn(failure::explain))
        .merge(assets::router())
        .layer(SetMultipleResponseHeadersLayer::if_not_present(protection.into()))
        .with_state(app)
}
