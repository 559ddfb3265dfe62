//! One file for each page.

mod api_reference;
mod checking;
pub mod edit;
mod files;
mod history;
mod live;
pub mod login;
mod mailbox;
pub mod queue;
pub mod review;

use axum::routing::{MethodRouter, get};

use crate::App;

pub fn all() -> Vec<(&'static str, MethodRouter<App>)> {
    vec![
        ("/", get(queue::page)),
        ("/next", get(queue::next)),
        ("/live", get(live::changes)),
        ("/login", get(login::page)),
        ("/checking", get(checking::page)),
        ("/history", get(history::page)),
        ("/mailbox", get(mailbox::page)),
        ("/docs/api", get(api_reference::page)),
        ("/proposals/{id}", get(review::page)),
        ("/proposals/{id}/edit", get(edit::page)),
        ("/proposals/{id}/source", get(files::source)),
        ("/proposals/{id}/preview", get(files::html_preview)),
        ("/proposals/{id}/files/{position}", get(files::download)),
        ("/proposals/{id}/files/{position}/preview", get(files::preview)),
    ]
}
