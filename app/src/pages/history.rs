use std::collections::BTreeSet;

use axum::extract::Query;
use countersign_domain::{proposal::Kind, status::Status};
use countersign_server::gateway::HistoryFilter;
use leptos::prelude::*;
use serde::{Deserialize, Serialize};
use strum::VariantArray;
use uuid::Uuid;

use crate::{
    components::{
        empty,
        form::{Form, any_of},
        layout::{Page, Section},
        link, lists, older,
        outcome::status_name,
    },
    reply::Answer,
    viewer::Viewer,
};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Search {
    q: String,
    status: String,
    agent: String,
    reviewer: String,
    before: Option<Uuid>,
}

pub async fn page(viewer: Viewer, Query(search): Query<Search>) -> Answer {
    let (tenant, form) = (&viewer.member.tenant, Form::new("history", &search));
    let filter = HistoryFilter {
        words: &search.q,
        agent: Some(search.agent.as_str()).filter(|name| !name.is_empty()),
        reviewer: Some(search.reviewer.as_str()).filter(|email| !email.is_empty()),
        status: search.status.parse().ok(),
        before: search.before,
    };
    let listing = viewer.gateway().history(&viewer.member, filter).await?;
    let list = match listing.items.is_empty() {
        true => empty(
            "Nothing found",
            "Search matches whole words of a subject or name, a whole address or domain, or a proposal's id.",
        ),
        false => lists::proposals(listing.items, &viewer.member, None),
    };
    let statuses = Status::VARIANTS
        .iter()
        .map(|&status| (status.to_string(), status_name(status, None, Kind::HttpRequest).to_owned()));
    let agents: BTreeSet<_> = tenant.agents.values().map(|agent| &agent.name).collect();
    let reviewers: BTreeSet<_> = tenant.grants.values().map(|grant| &grant.email).collect();
    let body = view! {
        <h1>"History"</h1>
        <form class="filters" action="/history" aria-label="Filters">
            {form.typed_input("q", "Address or subject", "", "search", "off")}
            {form.select("status", "Status", any_of("All", [""; 0]).into_iter().chain(statuses))}
            {form.select("agent", "Agent", any_of("All", agents))}
            {form.select("reviewer", "Reviewer", any_of("All", reviewers))}
            <button>"Search"</button>
        </form>
        <div class="card">{list}{older(listing.next.map(|id| link("/history", Search { before: Some(id), ..search.clone() })))}</div>
    };
    viewer.show(Page::new("History", Section::History, body)).await
}
