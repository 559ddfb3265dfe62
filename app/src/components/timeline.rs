//! A proposal's history, and its internal notes.

use countersign_domain::authority::Role;
use countersign_server::{auth::Member, event::Entry, gateway::Review};
use leptos::{prelude::*, server_fn::ServerFn};

use super::{
    card,
    form::{self, Form, hidden},
    text, time,
};
use crate::functions::{audit::ExportBundle, decide::AddNote};

pub fn timeline(review: &Review, member: &Member, form: &Form) -> AnyView {
    let (case, grant) = (&review.stored.case, member.grant());
    let can_note = !case.is_erased && (grant.has(Role::Reviewer) || grant.has(Role::Admin));
    let note = can_note.then(|| {
        view! {
            <details class="part" open=form.is_refused()>
                <summary>"Add an internal note"</summary>
                <form method="post" action=AddNote::PATH>
                    {hidden("id", case.id())}{form.problem()}
                    {form.area("words", "Note", "Only your team sees it: neither the customer nor the agent.", 3)}
                    <button>"Add the note"</button>
                </form>
            </details>
        }
    });
    let bundle = member.auditor().is_ok().then(|| view! { <div class="part">{form::action::<ExportBundle>(&[("id", case.id().to_string())], "Download the evidence", "")}</div> });
    card(
        "Timeline",
        (),
        view! { <ol class="part timeline" data-live="timeline">{review.timeline.iter().map(line).collect_view()}</ol>{note}{bundle} },
    )
}

fn line(entry: &Entry) -> AnyView {
    let event = &entry.event;
    let what = match (event.kind.as_str(), event.text("origin").or(event.text("code"))) {
        ("proposal.created", Some("edit")) => "Edited".to_owned(),
        ("proposal.created", Some("again")) | ("proposal.proposed_again", _) => "Proposed again".to_owned(),
        ("proposal.created", _) => "Proposed".to_owned(),
        ("proposal.approved", Some(_)) => "Not taken, to be tried again".to_owned(),
        ("proposal.approved" | "approval.added", _) => "Approved".to_owned(),
        ("approval.withdrawn", _) => "Approval undone".to_owned(),
        ("proposal.pending", _) => "Back for review".to_owned(),
        ("proposal.executing", _) => "Checked again and started".to_owned(),
        ("proposal.rejected", Some("changes_requested")) => "Changes requested".to_owned(),
        (_, Some("confirmed_sent")) => "Found to have happened".to_owned(),
        (_, Some("confirmed_not_sent")) => "Found not to have happened".to_owned(),
        ("proposal.handed_over", _) => format!("Handed to {}", event.text("to").unwrap_or("everyone")),
        ("proposal.noted", _) => "Internal note".to_owned(),
        ("evidence.exported", _) => "Evidence downloaded".to_owned(),
        ("proposal.dismissed", _) => "Marked as seen".to_owned(),
        (kind, _) => super::values::label(kind.rsplit('.').next().unwrap_or(kind)),
    };
    let by = (event.actor != "system").then(|| format!(" by {}", event.actor_name()));
    view! { <li><p><b>{what}</b>{by}" "<span class="quiet">{time::at(event.at)}</span></p>{entry.words.as_deref().map(text::prose)}</li> }.into_any()
}
