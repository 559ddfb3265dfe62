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

use super::{card, fact, outcome::status_name, text};

/// Past this the diff is coarser, but still true.
const PATIENCE: Duration = Duration::from_millis(300);
/// This many characters of a long unchanged stretch are shown at each of its ends.
const CONTEXT: usize = 200;

/// Marks the removed and added words, and folds long stretches without any.
fn words(old: &str, new: &str) -> AnyView {
    // Each is an unchanged stretch, then what was removed and added after it.
    let mut passages = vec![[const { String::new() }; 3]];
    for change in TextDiff::configure().timeout(PATIENCE).diff_words(old, new).iter_all_changes() {
        let (Some([same, removed, added]), word) = (passages.last_mut(), change.value()) else { break };
        match change.tag() {
            ChangeTag::Delete => removed.push_str(word),
            ChangeTag::Insert => added.push_str(word),
            ChangeTag::Equal if removed.is_empty() && added.is_empty() => same.push_str(word),
            // A space between two changed words must not cut a rewritten sentence into pieces.
            ChangeTag::Equal if word == " " && !removed.is_empty() && !added.is_empty() => {
                removed.push(' ');
                added.push(' ');
            }
            ChangeTag::Equal => passages.push([word.to_owned(), String::new(), String::new()]),
        }
    }
    let passage = |[same, removed, added]: [String; 3]| {
        let removed = (!removed.is_empty()).then(|| view! { <del>{text::plain(&removed)}</del> });
        view! { {folded(&same)}{removed}{(!added.is_empty()).then(|| view! { <ins>{text::plain(&added)}</ins> })} }
    };
    view! { <div class="prose">{passages.into_iter().map(passage).collect_view()}</div> }.into_any()
}

fn folded(same: &str) -> AnyView {
    if same.len() < 3 * CONTEXT {
        return text::plain(same);
    }
    let (start, end) = (same.floor_char_boundary(CONTEXT), same.ceil_char_boundary(same.len() - CONTEXT));
    let (start, end) = (same[..start].rfind(' ').unwrap_or(start), end + same[end..].find(' ').map_or(0, |at| at + 1));
    view! { {text::plain(&same[..start])}<span class="quiet">" [… unchanged …] "</span>{text::plain(&same[end..])} }
        .into_any()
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
        let how = match reason.code {
            ReasonCode::ChangesRequested => "It was sent back",
            code => status_name(old.case.state.status, Some(code), old.case.proposal.kind),
        };
        fact(how, text::prose(&reason.message))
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
