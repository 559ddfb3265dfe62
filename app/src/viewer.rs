//! The signed-in person behind a request.

use std::ops::Deref;

use axum::{extract::FromRequestParts, http::request::Parts};
use countersign_server::{Error, Gateway, auth::Member};
use tower_sessions::Session;

use crate::{App, failure::Failure};

/// Anyone at all.
#[derive(Clone)]
pub struct Visitor {
    pub app: App,
    pub session: Session,
}

pub struct Viewer {
    pub visitor: Visitor,
    pub member: Member,
    /// This page's own address, where it can be asked for again.
    pub address: Option<String>,
}

impl Visitor {
    pub fn gateway(&self) -> &Gateway {
        &self.app.gateway
    }

    pub async fn signed_in(self) -> Result<Viewer, Failure> {
        Ok(Viewer { member: self.gateway().member(&self.session).await?, visitor: self, address: None })
    }
}

impl Deref for Viewer {
    type Target = Visitor;

    fn deref(&self) -> &Visitor {
        &self.visitor
    }
}

impl FromRequestParts<App> for Visitor {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Failure> {
        Ok(Self { app: app.clone(), session: parts.extensions.get().cloned().ok_or(Error::Internal)? })
    }
}

impl FromRequestParts<App> for Viewer {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Failure> {
        let viewer = Visitor::from_request_parts(parts, app).await?.signed_in().await?;
        Ok(Self { address: parts.uri.path_and_query().map(ToString::to_string), ..viewer })
    }
}
