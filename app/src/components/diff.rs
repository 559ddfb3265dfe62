//! What changed between two versions.

use std::time::Duration;

use countersign_domain::{
    digest::Digest,
    draft::Action,
    email::{Email, Mailbox},
    status::ReasonCode,
};
use countersign_server::gateway::Stored;
use leptos::prelude::*;
use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use super::{card, fact, text};

/// Past this the diff is coarser, but still true.
const PATIENCE: Duration = Duration::from_millis(300);

/// The whole text, with removed and added words marked.
pub fn words(old: &str, new: &str) -> AnyView {
    let diff = TextDiff::configure().timeout(PATIENCE).diff_words(old, new);
    let mut runs: Vec<(ChangeTag, String)> = Vec::new();
    for change in diff.iter_all_changes() {
        match runs.last_mut().filter(|(tag, _)| *tag == change.tag()) {
            Some((_, run)) => run.push_str(change.value()),
            None => runs.push((change.tag(), change.value().to_owned())),
        }
    }
    let run = |(tag, run): (ChangeTag, String)| match tag {
        ChangeTag::Equal => text::plain(&run),
        ChangeTag::Delete => view! { <del>{text::plain(&run)}</del> }.into_any(),
        ChangeTag::Insert => view! { <ins>{text::plain(&run)}</ins> }.into_any(),
    };
    view! { <div class="prose">{runs.into_iter().map(run).collect_view()}</div> }.into_any()
}

/// The changed lines, each with three around it.
pub fn lines(old: &str, new: &str) -> AnyView {
    let diff = TextDiff::configure().timeout(PATIENCE).diff_lines(old, new);
    let hunk = |group: Vec<similar::DiffOp>| {
        let lines = group.iter().flat_map(|operation| diff.iter_changes(operation)).map(|change| {
            let (sign, line) = (change.tag().to_string(), text::plain(change.value().trim_end_matches('\n')));
            match change.tag() {
                ChangeTag::Equal => view! { <span>{sign}" "{line}</span> }.into_any(),
                ChangeTag::Delete => view! { <del>{sign}" "{line}</del> }.into_any(),
                ChangeTag::Insert => view! { <ins>{sign}" "{line}</ins> }.into_any(),
            }
        });
        let start = group.first().map_or(1, |operation| operation.new_range().start + 1);
        view! { <div class="hunk"><span class="quiet">{format!("from line {start}")}</span>{lines.collect_view()}</div> }
    };
    view! { <div class="code">{diff.grouped_ops(3).into_iter().map(hunk).collect_view()}</div> }.into_any()
}

/// Each value inside `data` on a line of its own, behind its path.
fn outline(data: &Value, path: &str, lines: &mut String) {
    let mut inner = |key: &dyn std::fmt::Display, item| outline(item, format!("{path} {key}").trim_start(), lines);
    match data {
        Value::Object(entries) => {
            entries.iter().filter(|(key, _)| *key != "date" || path.len() > 1).for_each(|(key, item)| inner(key, item))
        }
        Value::Array(items) if items.iter().any(|item| item.is_array() || item.is_object()) => {
            items.iter().for_each(|item| inner(&"", item))
        }
        Value::String(words) => lines.push_str(&format!("{}: {words}\n", path.trim())),
        other => lines.push_str(&format!("{}: {other}\n", path.trim())),
    }
}

fn operation_lines(stored: &Stored) -> Option<String> {
    let Some(Action::Operation(operation)) = &stored.action else { return None };
    let mut lines = String::new();
    serde_json::json!(operation.change).as_object()?.values().for_each(|halves| outline(halves, "", &mut lines));
    Some(lines)
}

fn fields(stored: &Stored) -> Vec<(&'static str, String)> {
    let target =
        stored.case.proposal.target.as_ref().map(|target| format!("{} at revision {}", target.id, target.revision));
    let mut fields = match &stored.action {
        Some(Action::Email(email)) => mail_fields(email, stored.notes.source.markdown.as_deref()),
        _ => Vec::new(),
    };
    fields.push(("Target", target.unwrap_or_default()));
    fields
}

fn mail_fields(email: &Email, markdown: Option<&str>) -> Vec<(&'static str, String)> {
    let list = |mailboxes: &[Mailbox]| mailboxes.iter().map(Mailbox::to_string).collect::<Vec<_>>().join("\n");
    let files = email.attachments.iter().map(|file| format!("{} ({})", file.filename, Digest::of(&file.bytes).short()));
    vec![
        ("From", email.from.to_string()),
        ("To", list(&email.to)),
        ("Cc", list(&email.cc)),
        ("Bcc", list(&email.bcc)),
        ("Reply to", list(&email.reply_to)),
        ("Subject", email.subject.clone()),
        ("Text", markdown.unwrap_or(&email.text).to_owned()),
        ("HTML", email.html.clone().filter(|_| markdown.is_none()).unwrap_or_default()),
        ("Attachments", files.collect::<Vec<_>>().join("\n")),
    ]
}

pub fn changes(old: &Stored, new: &Stored) -> AnyView {
    if old.action.is_none() || new.action.is_none() {
        return ().into_any();
    }
    let before = fields(old);
    let changed = fields(new).into_iter().filter_map(|(label, now)| {
        let then = before.iter().find(|(name, _)| *name == label).map_or("", |(_, then)| then);
        (then != now).then(|| fact(label, words(then, &now)))
    });
    let ended = old
        .case
        .state
        .reason
        .as_ref()
        .filter(|_| old.case.state.status != countersign_domain::status::Status::Superseded);
    let ended = ended.map(|reason| {
        let how = if reason.code == ReasonCode::ChangesRequested {
            "sent back".to_owned()
        } else {
            old.case.state.status.to_string()
        };
        fact(format!("It was {how}"), text::prose(&reason.message))
    });
    let mut changed: Vec<_> = changed.collect();
    if let Some((then, now)) = operation_lines(old).zip(operation_lines(new)).filter(|(then, now)| then != now) {
        changed.push(fact("Request and target", lines(&then, &now)));
    }
    if changed.is_empty() {
        changed.push(fact("Content", "Unchanged"));
    }
    let earlier = view! { <a href=format!("/proposals/{}", old.case.id())>"Open the earlier version"</a> };
    card("Changes from the earlier version", earlier, view! { <dl class="part facts">{ended}{changed}</dl> })
}
