//! What a page or a server function answers with.

use axum::{
    http::{Method, StatusCode},
    response::{Html, IntoResponse, Redirect, Response},
};
use leptos::server_fn::{
    ContentType,
    codec::{Encoding, FromRes, IntoRes},
};

use crate::failure::Failure;

pub type Answer = Result<Reply, Failure>;

pub struct Reply(pub Response);

impl Reply {
    pub fn html(document: String) -> Self {
        Self(Html(document).into_response())
    }

    pub fn to(path: impl AsRef<str>) -> Self {
        Self(Redirect::to(path.as_ref()).into_response())
    }

    pub fn with_status(mut self, status: StatusCode) -> Self {
        *self.0.status_mut() = status;
        self
    }
}

impl IntoResponse for Reply {
    fn into_response(self) -> Response {
        self.0
    }
}

/// The output encoding of every server function: the browser gets the reply itself.
pub struct Browser;

impl ContentType for Browser {
    const CONTENT_TYPE: &'static str = "text/html";
}

impl Encoding for Browser {
    const METHOD: Method = Method::POST;
}

impl IntoRes<Browser, Response, Failure> for Reply {
    async fn into_res(self) -> Result<Response, Failure> {
        Ok(self.0)
    }
}

/// Leptos asks for the client's half too, though only forms call these functions.
impl<R: Send> FromRes<Browser, R, Failure> for Reply {
    async fn from_res(_: R) -> Answer {
        Err(countersign_server::Error::Internal.into())
    }
}
