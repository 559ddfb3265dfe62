//! Proposals as rows.

use countersign_domain::{counted, status::Status};
use countersign_server::{
    auth::Member,
    gateway::{Queue, Summary},
};
use leptos::prelude::*;
use uuid::Uuid;

use super::view::View;
use super::{action, headings, outcome::status_chip, table, text, time};

/// The queue: first what the member may decide, then what waits for others.
pub fn queue(queue: &Queue, member: &Member, view: &View, open: Option<Uuid>) -> AnyView {
    let rows = |items: &[Summary]| {
        let row = |item: &Summary| {
            let viewers = queue.viewers.get(&item.id).map_or(&[][..], Vec::as_slice);
            queue_row(item, viewers, member, view, open == Some(item.id))
        };
        (!items.is_empty()).then(|| view! { <ul>{items.iter().map(row).collect_view()}</ul> })
    };
    let others = rows(&queue.others.items).map(|rows| view! { <h2>"Waiting for others"</h2>{rows} });
    view! { {rows(&queue.mine.items)}{others} }.into_any()
}

fn queue_row(item: &Summary, viewers: &[Uuid], member: &Member, view: &View, is_open: bool) -> AnyView {
    let (tenant, (given, needed)) = (&member.tenant, item.approvals);
    let has_connection = tenant.live_connections().any(|now| (now.id, now.version) == item.connection);
    let is_stale = item.is_stale || !has_connection || tenant.live_agent(item.agent).is_none();
    let facts = [
        Some(action::label(item.kind).to_owned()),
        is_stale.then(|| "out of date".to_owned()),
        item.is_unsure.then(|| "agent unsure".to_owned()),
        (needed > 1).then(|| format!("{given} of {needed} approvals")),
        (!item.groups.is_empty()).then(|| format!("for {}", item.groups.join(", "))),
        item.assignee.map(|id| format!("handed to {}", if id == member.id { "you" } else { tenant.member_name(id) })),
        viewers.first().map(|&id| format!("open by {}", tenant.member_name(id))),
    ];
    let expiry = ((item.expires_at - time::now()).num_hours() < 2)
        .then(|| view! { " · "<em>{format!("expires in {}", time::distance(item.expires_at))}</em> });
    let warnings = (item.warnings > 0).then(|| view! { " · "<em>{counted(item.warnings as usize, "warning")}</em> });
    view! {
        <li>
            <a href=view.link_to(item.id) aria-current=is_open.then_some("true")>
                <b>{item.title.clone()}</b>
                <small>{time::distance(item.created_at)}</small>
                <span>{text::plain(&item.subtitle)}</span>
                <small>{facts.into_iter().flatten().collect::<Vec<_>>().join(" · ")}{expiry}{warnings}</small>
            </a>
        </li>
    }
    .into_any()
}

/// A table of proposals in any state. `remark` fills a last column.
pub fn proposals(items: Vec<Summary>, member: &Member, remark: Option<fn(Status) -> &'static str>) -> AnyView {
    let row = |item: Summary| {
        let status = status_chip(&item);
        let name = view! { <a class="row-link" href=format!("/proposals/{}", item.id)><b>{item.title}</b><span>{text::plain(&item.subtitle)}</span></a> };
        let cells = [
            name.into_any(),
            status,
            member.tenant.agent_name(item.agent).to_owned().into_any(),
            time::at(item.created_at),
        ];
        cells.into_iter().chain(remark.map(|remark| remark(item.status).into_any())).collect()
    };
    let columns = ["Proposal", "Status", "Agent", "Proposed", "What to do"];
    let table = table(
        "Proposals",
        headings(&columns[..if remark.is_some() { 5 } else { 4 }]),
        items.into_iter().map(row).collect(),
    );
    view! { <div class="stacking">{table}</div> }.into_any()
}
