//! Where a proposal stands, in words that claim no more than the records do.

use countersign_domain::{
    proposal::Kind,
    status::{ReasonCode, Status},
};
use countersign_server::gateway::{Attempt, Review, Summary};
use leptos::prelude::*;
use serde_json::Value;

use super::{Tone, banner, card, chip, fact, text, time};

pub fn status_name(status: Status, reason: Option<ReasonCode>, kind: Kind) -> &'static str {
    match status {
        Status::Approved if reason.is_some() => "Delayed",
        Status::Rejected if reason == Some(ReasonCode::ChangesRequested) => "Changes requested",
        Status::Pending => "Waiting for review",
        Status::Approved => "Approved",
        Status::Executing => "Running",
        Status::Held => "Held after a restore",
        Status::Succeeded if kind == Kind::EmailSend => "Accepted by the provider",
        Status::Succeeded => "Done",
        Status::Failed => "Failed",
        Status::Partial => "Partly done",
        Status::Unknown => "Outcome unknown",
        Status::Rejected => "Rejected",
        Status::Denied => "Denied by policy",
        Status::Cancelled => "Cancelled",
        Status::Expired => "Expired",
        Status::Superseded => "Replaced",
        Status::Invalidated => "Stopped by a check",
    }
}

fn tone(status: Status) -> Tone {
    match status {
        Status::Succeeded | Status::Approved | Status::Executing => Tone::Good,
        Status::Held | Status::Unknown | Status::Partial | Status::Invalidated => Tone::Caution,
        Status::Failed => Tone::Bad,
        _ => Tone::Plain,
    }
}

pub fn status_chip(item: &Summary) -> AnyView {
    let is_delayed = item.status == Status::Approved && item.reason.is_some();
    chip(if is_delayed { Tone::Caution } else { tone(item.status) }, status_name(item.status, item.reason, item.kind))
}

/// `is_late` means that the viewer has just tried to decide, and someone or something was first.
pub fn standing(review: &Review, is_late: bool) -> AnyView {
    let case = &review.stored.case;
    let (state, is_mail) = (&case.state, case.proposal.kind == Kind::EmailSend);
    let decided = ["proposal.approved", "proposal.rejected", "proposal.cancelled", "proposal.superseded"];
    let decider = review
        .timeline
        .iter()
        .rev()
        .find(|entry| decided.contains(&entry.event.kind.as_str()) && entry.event.actor != "system")
        .map(|entry| &entry.event);
    let late = is_late.then(|| {
        let first = decider.filter(|_| state.status != Status::Pending && state.status != Status::Expired);
        let why = first.map_or("It changed while you had it open.".to_owned(), |event| {
            format!("{} was first.", event.actor_name())
        });
        banner(Tone::Caution, "Your action changed nothing.", why)
    });
    let reason = state.reason.as_ref().map(|reason| {
        let is_finding = matches!(reason.code, ReasonCode::ConfirmedSent | ReasonCode::ConfirmedNotSent);
        view! { {is_finding.then(|| format!("{} ", reason.code.meaning()))}{text::plain(&reason.message)}" " }
    });
    let successor =
        state.superseded_by.map(|id| view! { <a href=format!("/proposals/{id}")>"Open the newer version"</a> });
    let by = decider.map(|event| format!(" by {}", event.actor_name())).unwrap_or_default();
    let name = status_name(state.status, state.reason.as_ref().map(|reason| reason.code), case.proposal.kind);
    let main = match state.status {
        Status::Pending => match &review.staleness {
            Some(stale) => {
                Some(banner(Tone::Caution, "This is out of date, and cannot be approved.", text::plain(&stale.message)))
            }
            None => reason.map(|reason| banner(Tone::Plain, "It is back for review.", reason)),
        },
        Status::Approved if reason.is_some() => Some(banner(
            Tone::Caution,
            format!("Approved{by}, but delayed."),
            view! { "Another try is planned"{state.due_at.map(time::countdown)}". "{reason} },
        )),
        Status::Approved => Some(banner(
            Tone::Good,
            format!("Approved{by}."),
            view! { "It has not started"{state.due_at.map(time::countdown)}"." },
        )),
        Status::Executing => {
            Some(banner(Tone::Good, if is_mail { "Sending." } else { "Running." }, "It can no longer be stopped."))
        }
        Status::Succeeded if reason.is_some() => Some(banner(Tone::Good, "Confirmed by a person.", reason)),
        Status::Succeeded => Some(banner(
            Tone::Good,
            format!("{name}."),
            is_mail.then_some("That is not proof of delivery: a bounce can still follow."),
        )),
        Status::Rejected => Some(banner(Tone::Plain, format!("{name}{by}."), view! { {reason}{successor} })),
        status if status.ended_without_running() => {
            let headline = format!("{name}. {}", if is_mail { "Nothing was sent." } else { "Nothing was done." });
            Some(banner(tone(status), headline, view! { {reason}{successor} }))
        }
        status => {
            let next =
                state.due_at.map(|due| view! { "Countersign will try to settle it by itself at "{time::at(due)}"." });
            Some(banner(tone(status), format!("{name}."), view! { {reason}{next} }))
        }
    };
    let overtaken = review.overtaken_by.map(|(id, status)| {
        let fate = if status == Status::Succeeded { "has gone through" } else { "has been approved" };
        let other = view! { <a href=format!("/proposals/{id}")>"See the other one"</a> };
        banner(Tone::Caution, format!("A later proposal with the same content {fate}."), other)
    });
    view! { {late}{main}{overtaken} }.into_any()
}

/// The attempts and the result, with what to look for where the outcome is uncertain.
pub fn evidence(review: &Review) -> AnyView {
    let (case, status) = (&review.stored.case, review.stored.case.state.status);
    if review.attempts.is_empty() && !status.is_uncertain() && case.state.result.is_none() {
        return ().into_any();
    }
    let message_id = case.envelope.message_id.clone().map(|id| fact("Message-ID", view! { <code>{id}</code> }));
    let result = case.state.result.iter().filter_map(Value::as_object).flatten();
    let result =
        result.filter(|(key, value)| !value.is_null() && !["message_id", "reply", "date"].contains(&key.as_str()));
    let result = result.map(|(key, value)| fact(super::values::label(key), super::values::value(value))).collect_view();
    let advice = status.is_uncertain().then(|| {
        let advice = match (case.proposal.kind, &case.envelope.message_id) {
            (Kind::EmailSend, Some(_)) => "Search the relay's log or the sender's Sent folder for the Message-ID above, or ask the recipient. Some relays replace the Message-ID: then look for the recipient and subject around the time of the attempt.",
            (Kind::EmailSend, None) => "Search the provider's dashboard for the recipient and subject, around the time of the attempt.",
            (Kind::HttpRequest | Kind::McpCall, _) => "Look in the service itself for the result of this call, around the time of the attempt. An HTTP request carried this proposal's id in its Idempotency-Key header.",
            (Kind::ReleasePublish | Kind::FilesEdit, _) => "Look in the branch's history for a commit whose message holds this proposal's id.",
            _ => "Compare the rows or grants shown below with the database as it is now.",
        };
        view! { <div class="part"><h3>"What to look for"</h3><p>{advice}" Finding nothing does not always prove that nothing happened."</p></div> }
    });
    card(
        "What happened",
        (),
        view! { <dl class="part facts">{message_id}{review.attempts.iter().map(attempt).collect_view()}{result}</dl>{advice} },
    )
}

fn attempt(attempt: &Attempt) -> AnyView {
    let outcome = match attempt.outcome.as_deref() {
        Some("done") => chip(Tone::Good, "went through"),
        Some("not_done") => chip(Tone::Plain, "did not go through"),
        Some(_) => chip(Tone::Caution, "uncertain"),
        None => chip(Tone::Plain, "under way"),
    };
    fact(
        format!("Attempt {}", attempt.number),
        view! { <p>{time::at(attempt.started_at)}{outcome}</p>{attempt.words.as_deref().map(text::prose)} },
    )
}
