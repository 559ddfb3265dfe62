use axum::extract::Query;
use leptos::{prelude::*, server_fn::ServerFn};
use serde_json::json;

use super::{Done, Manager};
use crate::{
    components::{
        card,
        form::{Form, understood},
    },
    functions::settings::tenant::{EraseCustomer, SetRetention},
    reply::Answer,
};

pub const TAB: &str = "/settings/data";

pub async fn page(manager: Manager, Query(done): Query<Done>) -> Answer {
    render(&manager, &Form::new("", ()), done.notice()).await
}

/// `typed` is whichever of the two forms holds something already.
pub async fn render(manager: &Manager, typed: &Form, notice: AnyView) -> Answer {
    let stored = json!({"days": manager.tenant().preferences.retention_days});
    let [retention, erasure] =
        ["retention", "erasure"].map(|id| if typed.id == id { typed.clone() } else { Form::new(id, &stored) });
    let keeping = view! {
        <form method="post" action=SetRetention::PATH class="part">
            {retention.problem()}
            {retention.input("days", "Erase the content of finished proposals after this many days", "Leave it blank to keep everything.")}
            {understood()}<div class="controls"><button>"Save"</button></div>
        </form>
    };
    let erasing = view! {
        <form method="post" action=EraseCustomer::PATH class="part">
            {erasure.problem()}
            {erasure.input("address", "The customer's email address", "Every proposal that mentions it loses its content, and is cancelled if it still waits.")}
            {understood()}
            <div class="controls"><button class="danger">"Erase this customer's data"</button></div>
        </form>
    };
    let stays = "Ids, hashes and the audit trail stay";
    manager
        .show_form(
            TAB,
            "Data",
            typed,
            view! { {notice}{card("Retention", stays, keeping)}{card("Erasure on request", stays, erasing)} },
        )
        .await
}
