//! A draft policy before it is saved: what changes in it, and what it would have decided otherwise.

use std::{collections::HashSet, convert::Infallible};

use axum::{body::Body, http::StatusCode, response::Html, response::IntoResponse};
use countersign_domain::{counted, policy::Policy};
use countersign_server::gateway::{MOST_REPLAYED, Replay};
use futures_util::stream;
use leptos::{prelude::*, server_fn::ServerFn};
use serde_json::json;

use super::{
    Manager,
    policy::{TAB, based_on, file_editor},
};
use crate::{
    components::{
        Tone, banner, card,
        form::{Form, hidden},
        headings, table, text,
    },
    functions::settings::policy::SavePolicy,
    reply::{Answer, Reply},
};

/// Where the replay goes in the page. Text cannot imitate it, since text is escaped.
const SLOT: &str = "<div id=\"replay\">";

/// The page is sent in pieces, so that a long replay shows its progress without any script.
pub async fn render(manager: &Manager, draft: Policy, source: String, conflict: Option<String>) -> Answer {
    let (tenant, in_force) = (manager.tenant(), &manager.tenant().policy);
    let shortfalls = draft
        .shortfalls(tenant)
        .into_iter()
        .map(|words| banner(Tone::Caution, "This cannot work as it stands.", words))
        .collect_view();
    let (before, after) = (in_force.sentences(), draft.sentences());
    let changes = changes(&before, &after);
    let status = if conflict.is_some() { StatusCode::CONFLICT } else { StatusCode::OK };
    let heading = match conflict {
        Some(words) => banner(
            Tone::Bad,
            words,
            view! { "Saving this draft would undo their change, as shown below. "<a href=TAB>"Start again from their version"</a> },
        ),
        None => banner(Tone::Plain, "This is a preview.", "Nothing has been saved yet."),
    };
    let body = view! {
        {heading}{shortfalls}
        {card("What changes", (), view! { <div class="part">{changes}</div> })}
        {card("What it would have decided otherwise", (), view! { <div id="replay"></div> })}
        <form method="post" action=SavePolicy::PATH class="controls">
            {based_on(manager)}{hidden("source", &source)}
            <button class="primary">{format!("Save as version {}", tenant.policy_version + 1)}</button><a class="button" href=TAB>"Discard"</a>
        </form>
        <details class="card">
            <summary class="part">"Adjust this draft as a file"</summary>
            {file_editor(manager, &Form::new("file", json!({"source": source})))}
        </details>
    };
    let page = manager.render(Manager::frame(TAB, "Policy", body)).await?;
    let (start, end) = page.split_at(page.find(SLOT).map_or(0, |at| at + SLOT.len()));
    let ((pieces, mut waiting), end) = (tokio::sync::mpsc::unbounded_channel(), end.to_owned());
    let (gateway, admin, send) =
        (manager.gateway().clone(), manager.admin.clone(), move |piece: String| drop(pieces.send(piece)));
    send(start.to_owned());
    tokio::spawn(async move {
        let replay = gateway.replay(&admin, draft, |examined| send(progress(examined).to_html())).await;
        send(replay.map_or_else(|error| banner(Tone::Bad, "The replay stopped.", error.to_string()), result).to_html());
        send(end);
    });
    let body = Body::from_stream(stream::poll_fn(move |task| {
        waiting.poll_recv(task).map(|piece| piece.map(Ok::<_, Infallible>))
    }));
    Ok(Reply((status, [("x-accel-buffering", "no")], Html(body)).into_response()))
}

/// The order of rules decides nothing, so sentences are compared as sets.
pub fn changes(before: &str, after: &str) -> AnyView {
    let only_in = |these: &str, those: &str| {
        let those: HashSet<_> = those.lines().collect();
        these.lines().filter(|line| !those.contains(line)).map(text::plain).collect::<Vec<_>>()
    };
    let (gone, new) = (only_in(before, after), only_in(after, before));
    if gone.is_empty() && new.is_empty() {
        return "Nothing that it decides changes.".into_any();
    }
    let gone = gone.into_iter().map(|line| view! { <li><b>"No longer: "</b><del>{line}</del></li> }).collect_view();
    let new = new.into_iter().map(|line| view! { <li><b>"New: "</b><ins>{line}</ins></li> }).collect_view();
    view! { <ul class="bare">{gone}{new}</ul> }.into_any()
}

/// The style sheet shows only the latest of these.
fn progress(examined: usize) -> AnyView {
    view! { <label class="part progress"><progress max=MOST_REPLAYED value=examined></progress>{format!(" {examined} proposals replayed")}</label> }.into_any()
}

fn result(replay: Replay) -> AnyView {
    let changed: usize = replay.differences.values().map(|difference| difference.count).sum();
    let rows: Vec<_> = (replay.differences.into_iter())
        .map(|((before, after), difference)| {
            let examples = difference.examples.into_iter().map(|item| {
                view! { <li><a href=format!("/proposals/{}", item.id) target="_blank">{item.title}</a>" "{text::plain(&item.subtitle)}</li> }
            });
            // On a phone the table's headings are hidden.
            vec![
                view! { <span class="narrow quiet">"Proposals"</span>{difference.count} }.into_any(),
                view! { <span class="narrow quiet">"Today"</span>{before} }.into_any(),
                view! { <span class="narrow quiet">"With this change"</span><b>{after}</b> }.into_any(),
                view! { <ul class="bare">{examples.collect_view()}</ul> }.into_any(),
            ]
        })
        .collect();
    let differences = (changed > 0)
        .then(|| table("Differences", headings(&["Proposals", "Today", "With this change", "For example"]), rows));
    let summary = format!(
        "{changed} of the latest {} would have been decided otherwise. Daily caps are left out of this.",
        counted(replay.examined, "proposal")
    );
    view! { <p class="part">{summary}</p><div class="stacking">{differences}</div> }.into_any()
}
