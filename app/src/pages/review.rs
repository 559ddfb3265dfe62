use axum::{
    extract::{Path, Query},
    http::StatusCode,
};
use countersign_domain::proposal::Origin;
use countersign_server::{
    Error,
    gateway::{Queue, Review},
};
use leptos::prelude::*;
use serde::Deserialize;
use uuid::Uuid;

use crate::{
    components::{
        action, brief, checks, decision, diff,
        form::Form,
        layout::{self, Page, Section},
        link, lists, outcome, time, timeline,
        view::View,
    },
    reply::Answer,
    viewer::Viewer,
};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Arrival {
    last: Option<Uuid>,
    /// The viewer has just tried to decide, too late.
    late: bool,
}

pub async fn page(
    viewer: Viewer,
    Path(id): Path<Uuid>,
    Query(view): Query<View>,
    Query(arrival): Query<Arrival>,
) -> Answer {
    render(&viewer, id, &view, arrival, None).await
}

/// `refused` is a form of this page that has just been refused.
pub async fn render(viewer: &Viewer, id: Uuid, view: &View, arrival: Arrival, refused: Option<Form>) -> Answer {
    let member = &viewer.member;
    let review = match viewer.gateway().review(member, id).await {
        Err(Error::NotFound(_)) => return not_here(viewer, id).await,
        found => found?,
    };
    let queue = viewer.gateway().queue(member, &view.filter(&member.tenant), None, false).await?;
    let section = match &review.stored.case.state {
        state if state.status.is_waiting() => Section::Review,
        state if state.needs_checking => Section::Checking,
        _ => Section::History,
    };
    let heading = action::words(&review.stored.case, review.stored.action.as_ref()).heading;
    let mut page =
        Page::new(heading.clone(), section, body(&review, heading, &queue, viewer, view, &arrival, refused.as_ref()));
    (page.is_wide, page.open, page.last) = (true, Some(id), arrival.last);
    Ok(viewer.show(page).await?.with_status(refused.map_or(StatusCode::OK, |form| form.status())))
}

fn body(
    review: &Review,
    heading: String,
    queue: &Queue,
    viewer: &Viewer,
    view: &View,
    arrival: &Arrival,
    refused: Option<&Form>,
) -> AnyView {
    let (member, stored) = (&viewer.member, &review.stored);
    let (case, tenant) = (&stored.case, &member.tenant);
    let form = |id| refused.filter(|form| form.id == id).cloned().unwrap_or_else(|| Form::new(id, ()));
    let (proposal, is_waiting) = (&case.proposal, case.state.status.is_waiting());
    let editor = proposal.editors.last().filter(|_| proposal.origin == Origin::Edit).and(review.timeline.first());
    let editor = editor.map(|entry| format!(", edited by {}", entry.event.actor_name()));
    let viewers = queue.viewers.get(&case.id()).map_or(&[][..], Vec::as_slice);
    view! {
        <div class="desk" class:follows-decision=arrival.last.is_some()>
            <article>
                <h1>{heading}</h1>
                <p class="quiet">
                    {format!("Proposed by {}", tenant.agent_name(proposal.agent))}{editor}" · "{time::at(proposal.created_at)}
                    {is_waiting.then(|| view! { " · expires "{time::at(proposal.expires_at)} })}
                </p>
                <div data-live="standing" role="status">{outcome::standing(review, arrival.late)}{is_waiting.then(|| timeline::notes(review))}</div>
                {(is_waiting && !stored.notes.brief.uncertainties.is_empty()).then(|| view! { <p class="narrow"><a href="#agent">"The agent is unsure about something"</a></p> })}
                {action::warnings(&stored.notes.warnings)}
                <div data-live="evidence">{outcome::evidence(review)}</div>
                {review.predecessor.as_ref().map(|old| diff::changes(old, stored))}
                {action::preview(review, member)}
            </article>
            <div class="beside">
                <div data-live="checks">{is_waiting.then(|| checks::checks(review, member, viewers))}</div>
                {(!case.is_erased).then(|| brief::brief(&stored.notes.brief, case.requester.as_deref()))}
                {timeline::timeline(review, member, &form("note"))}
            </div>
            {decision::Bar { review, member, view, form: &form }.render()}
            <nav class="queue" aria-label="Queue" data-live="queue" data-next=view.link_past(case.id(), false)>
                {lists::queue(queue, member, view, Some(case.id()))}
                <p class="more"><a href=link("/", view)>"The whole queue, and its filters"</a></p>
            </nav>
        </div>
    }
    .into_any()
}

/// The link may be to another of the person's tenants.
async fn not_here(viewer: &Viewer, id: Uuid) -> Answer {
    let switches =
        layout::tenant_switches(viewer.gateway().memberships(&viewer.session).await?, &format!("/proposals/{id}"));
    let body = view! {
        <h1>"Not found"</h1>
        <p>{format!("There is no such proposal in {}.", viewer.member.tenant.slug)}</p>
        <div class="controls">{switches}<a class="button" href="/">"Go to the queue"</a></div>
    };
    Ok(viewer.show(Page::new("Not found", Section::Other, body)).await?.with_status(StatusCode::NOT_FOUND))
}
