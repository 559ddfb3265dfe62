//! Chooses the preview and the words for each kind of action.

use countersign_domain::{
    capitalised, counted,
    draft::Action,
    proposal::{Case, Kind},
    warnings::{Place, Warning},
};
use countersign_server::{auth::Member, gateway::Review};
use leptos::prelude::*;

use super::{Tone, banner, email, operation, text};

pub fn label(kind: Kind) -> &'static str {
    match kind {
        Kind::EmailSend => "Email",
        Kind::RecordUpdate => "Update a record",
        Kind::RecordsDelete => "Delete records",
        Kind::RecordsRestore => "Restore records",
        Kind::AccessChange => "Change access",
        Kind::ReleasePublish => "Publish",
        Kind::FilesEdit => "Edit files",
        Kind::HttpRequest => "HTTP request",
        Kind::McpCall => "Tool call",
    }
}

pub struct Words {
    pub heading: String,
    /// What follows "Approve and".
    pub effect: String,
    /// What a reversal would not undo.
    pub lasting: String,
}

pub fn words(case: &Case, action: Option<&Action>) -> Words {
    match action {
        Some(Action::Email(_)) => {
            let recipients = counted(case.envelope.all_recipients().count(), "recipient");
            let lasting = "Once sent, the message cannot be taken back.".to_owned();
            Words {
                heading: format!("Send an email to {recipients}"),
                effect: format!("send to {recipients}"),
                lasting,
            }
        }
        Some(Action::Operation(found)) => {
            let (effect, lasting) =
                (found.change.effect_in_words(), operation::lasting(found, case).pop().unwrap_or_default());
            let heading = format!("{} in {}", capitalised(&effect), found.connection);
            let amount = case.envelope.amount.map(|amount| format!(", with the amount {amount}"));
            Words { heading, effect: effect + &amount.unwrap_or_default(), lasting }
        }
        None => Words { heading: label(case.proposal.kind).to_owned(), effect: String::new(), lasting: String::new() },
    }
}

pub fn preview(review: &Review, member: &Member) -> AnyView {
    let stored = &review.stored;
    match &stored.action {
        Some(Action::Email(mail)) => email::preview(mail, review, member),
        Some(Action::Operation(found)) => operation::preview(found, &stored.case),
        None if stored.case.is_erased => {
            banner(Tone::Plain, "Its content has been erased.", "The timeline keeps who decided what.")
        }
        None => banner(
            Tone::Bad,
            "The stored content is not what was proposed.",
            "It has been altered in the database, so it is not shown and can never run. Tell whoever runs this server.",
        ),
    }
}

/// The warnings that could change the decision.
pub fn warnings(warnings: &[Warning]) -> Vec<AnyView> {
    let shown = |warning: &Warning| {
        let original = (warning.place == Place::Message)
            .then(|| view! { " "<a href=format!("/proposals/{}", warning.about)>"See the other one"</a> });
        banner(Tone::Caution, warning.code.headline(), view! { {text::plain(warning.detail())}{original} })
    };
    warnings.iter().filter(|warning| warning.is_serious() || warning.place == Place::Message).map(shown).collect()
}

/// The card that holds the action itself.
pub fn frame(case: &Case, body: impl IntoView + 'static) -> AnyView {
    let status = case.state.status;
    let title = match (case.proposal.kind == Kind::EmailSend, status.is_waiting()) {
        (true, true) => "Exactly what will be sent",
        (false, true) => "Exactly what will be done",
        (_, false) => "Exactly what was proposed",
    };
    let links = view! {
        <a href=format!("/proposals/{}/source", case.id())>"Source"</a>
        " · digest "<code title=case.proposal.digest.to_string()>{case.proposal.digest.short()}</code>
    };
    super::card(title, links, body)
}
