use axum::extract::Query;
use countersign_domain::status::Status;
use leptos::prelude::*;
use serde::Deserialize;
use uuid::Uuid;

use crate::{
    components::{
        empty,
        layout::{Page, Section},
        link, lists, older,
    },
    reply::Answer,
    viewer::Viewer,
};

#[derive(Deserialize)]
pub struct Before {
    pub before: Option<Uuid>,
}

pub async fn page(viewer: Viewer, Query(Before { before }): Query<Before>) -> Answer {
    let listing = viewer.gateway().to_check(&viewer.member, before).await?;
    let list = match listing.items.is_empty() {
        true => empty("Nothing needs checking", "Everything that was approved has either run, or is still on its way."),
        false => lists::proposals(listing.items, &viewer.member, Some(advice)),
    };
    let body = view! {
        <h1>"Needs checking"</h1>
        <p class="quiet">"Work whose outcome is not certain, and work that was approved but did not run."</p>
        <div class="card" data-live="list">{list}{older(listing.next.map(|id| link("/checking", [("before", id)])))}</div>
    };
    viewer.show(Page::new("Needs checking", Section::Checking, body)).await
}

fn advice(status: Status) -> &'static str {
    match status {
        Status::Unknown | Status::Held => "Find out whether it happened, and record that.",
        Status::Partial => "See which part is done, and finish the rest by hand.",
        Status::Succeeded => "It went through after it was recorded as not sent. Stop any repeat.",
        Status::Rejected | Status::Cancelled => "It was stopped after its approval. See by whom, and mark it as seen.",
        Status::Superseded => "A newer version replaced it after its approval. Mark it as seen.",
        _ => "It did not run. Propose it again, or mark it as seen.",
    }
}
