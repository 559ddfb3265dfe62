use std::collections::BTreeSet;

use axum::extract::Query;
use countersign_server::{gateway::QueueFilter, tenant::Tenant};
use leptos::prelude::*;
use serde::Deserialize;
use uuid::Uuid;

use crate::{
    components::{
        empty,
        form::{Form, any_of},
        layout::{Page, Section},
        link, lists, older,
        view::View,
    },
    reply::{Answer, Reply},
    viewer::Viewer,
};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Position {
    after: Option<Uuid>,
    /// `after` is in the list of what waits for others.
    others: bool,
    /// The proposal that was just decided.
    pub last: Option<Uuid>,
}

pub async fn next(viewer: Viewer, Query(view): Query<View>, Query(at): Query<Position>) -> Answer {
    let next = viewer
        .gateway()
        .next_up(&viewer.member, &view.filter(&viewer.member.tenant), at.after, at.last.is_some())
        .await?;
    let path = next.map_or("/".to_owned(), |id| format!("/proposals/{id}"));
    Ok(Reply::to(view.link_with(&path, &[("last", at.last.map(|id| id.to_string()))])))
}

pub async fn page(viewer: Viewer, Query(view): Query<View>, Query(at): Query<Position>) -> Answer {
    let (member, filter) = (&viewer.member, view.filter(&viewer.member.tenant));
    let queue = viewer.gateway().queue(member, &filter, at.after, at.others).await?;
    let next = queue.mine.next.map(|id| (id, None)).or(queue.others.next.map(|id| (id, Some("true".to_owned()))));
    let next = next.map(|(id, others)| view.link_with("/", &[("after", Some(id.to_string())), ("others", others)]));
    let nothing = (queue.mine.items.is_empty() && !at.others).then(|| match filter == QueueFilter::default() {
        true if member.tenant.agents.is_empty() && member.admin().is_ok() => {
            empty("No agent has been set up", view! { <a href="/settings">"Follow the checklist in Settings"</a> })
        }
        true => empty("Nothing waits for you", "New proposals appear here as agents make them."),
        false => empty("Nothing for you matches these filters", view! { <a href="/">"Show the whole queue"</a> }),
    });
    let start = (!queue.mine.items.is_empty())
        .then(|| view! { <a class="button primary" href=link("/next", &view)>"Start reviewing"</a> });
    let body = view! {
        <div class="heading"><h1>"Review"</h1><span data-live="start">{start}</span></div>
        {filters(&view, &member.tenant)}
        <div class="queue card" data-live="queue">{nothing}{lists::queue(&queue, member, &view, None)}{older(next)}</div>
    };
    let mut page = Page::new("Review", Section::Review, body);
    page.last = at.last;
    viewer.show(page).await
}

fn filters(view: &View, tenant: &Tenant) -> AnyView {
    let form = Form::new("filter", view);
    let named_by_rules = tenant.policy.rules.iter().filter_map(|rule| Some(&rule.group.as_ref()?.0));
    let groups: BTreeSet<_> = tenant.reviewers().flat_map(|grant| &grant.groups).chain(named_by_rules).collect();
    let agents = tenant
        .agents
        .values()
        .filter(|agent| !agent.revoked && agent.scope == countersign_domain::authority::Scope::Propose);
    view! {
        <form class="filters" action="/" aria-label="Filters">
            {form.select("sender", "Sender or connection", any_of("All", tenant.live_connections().map(|connection| &connection.name)))}
            {form.select("agent", "Agent", any_of("All", agents.map(|agent| &agent.name)))}
            {form.select("group", "Group", any_of("All", groups))}
            <button>"Filter"</button>
        </form>
    }
    .into_any()
}
