//! One file for each page.

pub mod account;
mod api_reference;
pub mod audit;
mod checking;
pub mod edit;
mod files;
mod history;
mod insights;
mod live;
pub mod login;
mod mailbox;
pub mod queue;
pub mod review;
pub mod settings;
pub mod sso;
pub mod welcome;

use axum::routing::{MethodRouter, get};

use crate::App;

pub fn all() -> Vec<(&'static str, MethodRouter<App>)> {
    vec![
        ("/", get(queue::page)),
        ("/next", get(queue::next)),
        ("/live", get(live::changes)),
        ("/login", get(login::page)),
        ("/setup", get(welcome::setup)),
        ("/join", get(welcome::join)),
        (countersign_server::auth::CALLBACK, get(sso::callback)),
        ("/account", get(account::page)),
        ("/checking", get(checking::page)),
        ("/history", get(history::page)),
        ("/insights", get(insights::page)),
        ("/audit", get(audit::page)),
        ("/mailbox", get(mailbox::page)),
        ("/docs/api", get(api_reference::page)),
        ("/proposals/{id}", get(review::page)),
        ("/proposals/{id}/edit", get(edit::page)),
        ("/proposals/{id}/source", get(files::source)),
        ("/proposals/{id}/preview", get(files::html_preview)),
        ("/proposals/{id}/files/{position}", get(files::download)),
        ("/proposals/{id}/files/{position}/preview", get(files::preview)),
        ("/settings", get(settings::overview::page)),
        ("/settings/policy", get(settings::policy::page)),
        ("/settings/policy/rule", get(settings::rule::page)),
        ("/settings/policy/file", get(settings::policy::file)),
        ("/settings/policy/export", get(settings::policy::export)),
        ("/settings/policy/versions", get(settings::policy::versions)),
        ("/settings/members", get(settings::members::page)),
        ("/settings/members/{id}", get(settings::members::member)),
        ("/settings/agents", get(settings::agents::page)),
        ("/settings/agents/{id}", get(settings::agent::page)),
        ("/settings/senders", get(settings::senders::page)),
        ("/settings/senders/{id}", get(settings::senders::sender)),
        ("/settings/connections", get(settings::connections::page)),
        ("/settings/connections/{id}", get(settings::connections::connection)),
        ("/settings/webhooks", get(settings::webhooks::page)),
        ("/settings/webhooks/{id}", get(settings::webhooks::webhook)),
        ("/settings/notices", get(settings::notices::page)),
        ("/settings/data", get(settings::data::page)),
        ("/settings/sign-on", get(settings::sign_on::page)),
    ]
}
