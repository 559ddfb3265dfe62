//! Decisions. Each names a proposal and says what was decided. Who decided comes from the sign-in.

use axum::{http::StatusCode, response::IntoResponse};
use countersign_server::{Error, auth::PasskeyAnswer, gateway::Act};
use leptos::prelude::*;
use serde_json::json;
use uuid::Uuid;

use super::viewer;
use crate::{
    components::{form::Form, time, view::View},
    failure::Failure,
    pages::review,
    reply::{Answer, Browser, Reply},
};

pub struct QuickReason {
    pub code: &'static str,
    pub words: &'static str,
    pub wants_changes: bool,
}

const fn reason(code: &'static str, words: &'static str, wants_changes: bool) -> QuickReason {
    QuickReason { code, words, wants_changes }
}

pub const QUICK_REASONS: [QuickReason; 8] = [
    reason("facts", "The facts are wrong", true),
    reason("tone", "The tone is wrong", true),
    reason("incomplete", "Something is missing", true),
    reason("recipient", "It is addressed to the wrong person", true),
    reason("handled", "This has been handled already", false),
    reason("unneeded", "No action is needed", false),
    reason("policy", "It is against our policy", false),
    reason("person", "A person will take this over", false),
];

/// Makes the call, and goes on to `next`. A refusal leads back to the proposal, with `form` as it was typed.
async fn decide(id: Uuid, act: Act, view: &View, form: Option<Form>, next: String) -> Answer {
    let viewer = viewer().await?;
    match (viewer.gateway().decide(&viewer.member, id, act).await, form) {
        (Ok(()), _) => Ok(Reply::to(next)),
        (Err(Error::Conflict { status: Some(_), .. }), _) => Ok(too_late(id, view)),
        (Err(error @ Error::Invalid(_)), Some(form)) => {
            review::render(&viewer, id, view, Default::default(), Some(form.refused(Some(error)))).await
        }
        (Err(error), _) => Err(error.into()),
    }
}

pub fn too_late(id: Uuid, view: &View) -> Reply {
    Reply::to(view.link_with(&format!("/proposals/{id}"), &[("late", Some("true".to_owned()))]))
}

async fn decide_and_stay(id: Uuid, act: Act, form: Option<Form>) -> Answer {
    decide(id, act, &View::default(), form, View::default().link_to(id)).await
}

#[server(prefix = "/fn", endpoint = "approve", output = Browser)]
pub async fn approve(
    id: Uuid,
    digest: String,
    #[server(default)] acknowledged: bool,
    shown_at: Option<i64>,
    passkey: Option<PasskeyAnswer>,
    view: Option<String>,
) -> Result<Reply, Failure> {
    let (view, read_for) =
        (View::parse(view.as_deref()), shown_at.map(|shown| time::now().timestamp().saturating_sub(shown)));
    let act =
        Act::Approve { digest: digest.parse().unwrap_or_default(), is_acknowledged: acknowledged, read_for, passkey };
    decide(id, act, &view, None, view.link_past(id, true)).await
}

#[server(prefix = "/fn", endpoint = "reject", output = Browser)]
pub async fn reject(
    id: Uuid,
    digest: String,
    #[server(default)] wants_changes: bool,
    #[server(default)] reason: String,
    quick: Option<String>,
    view: Option<String>,
) -> Result<Reply, Failure> {
    let form = Form::new(if wants_changes { "changes" } else { "reject" }, json!({"reason": reason, "quick": quick}));
    let quick_reason = QUICK_REASONS.iter().find(|known| Some(known.code) == quick.as_deref()).map(|known| known.words);
    let (view, act) = (
        View::parse(view.as_deref()),
        Act::Reject { digest: digest.parse().unwrap_or_default(), wants_changes, quick_reason, words: reason },
    );
    decide(id, act, &view, Some(form), view.link_past(id, true)).await
}

#[server(prefix = "/fn", endpoint = "hand-over", output = Browser)]
pub async fn hand_off(
    id: Uuid,
    to: String,
    #[server(default)] words: String,
    view: Option<String>,
) -> Result<Reply, Failure> {
    let (view, form) = (View::parse(view.as_deref()), Form::new("hand", json!({"to": to, "words": words})));
    decide(id, Act::HandOff { to: to.parse().ok(), words }, &view, Some(form), view.link_past(id, false)).await
}

#[server(prefix = "/fn", endpoint = "undo", output = Browser)]
pub async fn undo(id: Uuid) -> Result<Reply, Failure> {
    decide_and_stay(id, Act::Undo, None).await
}

#[server(prefix = "/fn", endpoint = "cancel", output = Browser)]
pub async fn cancel(id: Uuid) -> Result<Reply, Failure> {
    decide_and_stay(id, Act::Cancel, None).await
}

#[server(prefix = "/fn", endpoint = "record-finding", output = Browser)]
pub async fn record_finding(id: Uuid, did_happen: bool, words: String) -> Result<Reply, Failure> {
    let form = Form::new("finding", json!({"words": words}));
    decide_and_stay(id, Act::Finding { did_happen, evidence: words }, Some(form)).await
}

#[server(prefix = "/fn", endpoint = "note", output = Browser)]
pub async fn add_note(id: Uuid, words: String) -> Result<Reply, Failure> {
    let form = Form::new("note", json!({"words": words}));
    decide_and_stay(id, Act::Note(words), Some(form)).await
}

#[server(prefix = "/fn", endpoint = "dismiss", output = Browser)]
pub async fn dismiss(id: Uuid) -> Result<Reply, Failure> {
    decide(id, Act::Dismiss, &View::default(), None, "/checking".to_owned()).await
}

/// Says which proposal the member has open. It is a POST because a GET changes nothing.
#[server(prefix = "/fn", endpoint = "look", output = Browser)]
pub async fn look(id: Option<Uuid>) -> Result<Reply, Failure> {
    let viewer = viewer().await?;
    viewer.gateway().look_at(&viewer.member, id).await?;
    Ok(Reply(StatusCode::NO_CONTENT.into_response()))
}
