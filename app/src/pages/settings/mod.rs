//! The admin's pages.

pub mod agent;
pub mod agents;
pub mod connections;
pub mod data;
pub mod members;
pub mod notices;
pub mod overview;
pub mod policy;
pub mod policy_preview;
pub mod rule;
pub mod senders;
pub mod sign_on;
pub mod webhooks;

use std::ops::Deref;

use axum::{extract::FromRequestParts, http::request::Parts};
use countersign_server::{auth::Admin, gateway::VOIDED, tenant::Tenant};
use leptos::prelude::*;
use serde::Deserialize;

use crate::{
    App,
    components::{
        Tone, banner,
        form::Form,
        layout::{Page, Section},
    },
    failure::Failure,
    reply::{Answer, Reply},
    viewer::Viewer,
};

const TABS: &[(&str, &str)] = &[
    ("/settings", "Overview"),
    ("/settings/policy", "Policy"),
    ("/settings/members", "Members"),
    ("/settings/agents", "Agents"),
    ("/settings/senders", "Senders"),
    ("/settings/connections", "Connections"),
    ("/settings/webhooks", "Webhooks"),
    ("/settings/notices", "Notices"),
    ("/settings/sign-on", "Single sign-on"),
    ("/settings/data", "Data"),
];

/// A viewer who is an admin.
pub struct Manager {
    pub viewer: Viewer,
    pub admin: Admin,
}

impl Deref for Manager {
    type Target = Viewer;

    fn deref(&self) -> &Viewer {
        &self.viewer
    }
}

impl TryFrom<Viewer> for Manager {
    type Error = Failure;

    fn try_from(viewer: Viewer) -> Result<Self, Failure> {
        Ok(Self { admin: viewer.member.admin()?, viewer })
    }
}

impl FromRequestParts<App> for Manager {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, app: &App) -> Result<Self, Failure> {
        Viewer::from_request_parts(parts, app).await?.try_into()
    }
}

impl Manager {
    pub fn tenant(&self) -> &Tenant {
        &self.admin.tenant
    }

    /// `tab` is the path of the tab that the page belongs under.
    pub fn frame(tab: &str, title: &str, body: impl IntoView + 'static) -> Page {
        let tabs = TABS
            .iter()
            .map(|&(path, name)| view! { <a href=path aria-current=(path == tab).then_some("page")>{name}</a> });
        let body = view! { <h1>{title.to_owned()}</h1><nav class="tabs" aria-label="Settings">{tabs.collect_view()}</nav>{body} };
        Page::new(title, Section::Settings, body)
    }

    pub async fn show_form(&self, tab: &str, title: &str, form: &Form, body: impl IntoView + 'static) -> Answer {
        Ok(self.show(Self::frame(tab, title, body)).await?.with_status(form.status()))
    }

    /// Shows a key or link that is not stored, and so cannot be shown again.
    pub async fn reveal(&self, tab: &'static str, title: &str, advice: String, secret: String) -> Answer {
        let body = view! {
            <div class="card padded">
                <p>{advice}" "<b>"Copy it now: it is shown only once."</b></p>
                <code class="secret">{secret}</code>
                <a class="button primary" href=tab>"Done"</a>
            </div>
        };
        self.show(Self::frame(tab, title, body)).await
    }
}

/// Says that the last step worked. Only a flag travels in the URL, so no one can put words on the page.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Done {
    saved: bool,
    /// It voided what was proposed under the earlier settings.
    voided: bool,
}

impl Done {
    pub fn at(path: &str) -> Reply {
        Reply::to(format!("{path}?saved=true"))
    }

    pub fn voiding(path: &str, voided: bool) -> Reply {
        if voided { Reply::to(format!("{path}?saved=true&voided=true")) } else { Self::at(path) }
    }

    pub fn notice(&self) -> AnyView {
        let (tone, more) = if self.voided { (Tone::Caution, VOIDED) } else { (Tone::Good, "") };
        self.saved.then(|| view! { <div role="status">{banner(tone, "Saved.", more)}</div> }).into_any()
    }
}

pub fn missing(what: &str) -> Failure {
    countersign_server::Error::NotFound(format!("There is no such {what}.")).into()
}

pub fn row_link(href: String, name: &str) -> AnyView {
    view! { <a href=href><b>{name.to_owned()}</b></a> }.into_any()
}
