//! A proposal's history, and its internal notes.

use countersign_domain::authority::Role;
use countersign_server::{auth::Member, event::Entry, gateway::Review};
use leptos::{prelude::*, server_fn::ServerFn};

use super::{
    Tone, banner, card,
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
                <form method="post" action=AddNote::PATH data-note>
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

/// What colleagues have said on this and on earlier versions, for the top of the page.
pub fn notes(review: &Review) -> Vec<AnyView> {
    let is_hand_over = |entry: &&Entry| entry.event.kind == "proposal.handed_over";
    let in_force = review.timeline.iter().rfind(is_hand_over).filter(|_| review.stored.case.state.assignee.is_some());
    let note = |entry: &Entry| {
        let (who, words) = (entry.event.actor_name(), entry.words.as_deref().map(text::prose));
        let headline = match entry.event.text("to") {
            Some(to) if in_force.is_some_and(|last| last.event.id == entry.event.id) => {
                format!("{who} handed this to {to}.")
            }
            _ if words.is_none() => return None,
            _ if entry.event.proposal == Some(review.stored.case.id()) => format!("Note from {who}"),
            _ => format!("Note from {who}, on an earlier version"),
        };
        Some(banner(Tone::Plain, headline, words))
    };
    let own = review.timeline.iter().filter(|entry| is_hand_over(entry) || entry.event.kind == "proposal.noted");
    review.earlier_notes.iter().chain(own).filter_map(note).collect()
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
