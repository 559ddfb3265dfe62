//! Structured data as labelled values, never as raw JSON.

use leptos::prelude::*;
use serde_json::Value;

use super::text;

/// `revision_before` as "Revision before".
pub fn label(key: &str) -> String {
    countersign_domain::capitalised(&key.replace('_', " "))
}

pub fn value(data: &Value) -> AnyView {
    let absent = |words: &'static str| view! { <i class="quiet">{words}</i> }.into_any();
    match data {
        Value::Null => absent("null"),
        Value::String(words) if words.is_empty() => absent("empty text"),
        Value::String(words) => text::prose(words),
        Value::Bool(_) | Value::Number(_) => view! { <code>{data.to_string()}</code> }.into_any(),
        Value::Array(items) if items.is_empty() => absent("empty list"),
        Value::Array(items) => {
            view! { <ol class="nested">{items.iter().map(|item| view! { <li>{value(item)}</li> }).collect_view()}</ol> }
                .into_any()
        }
        Value::Object(entries) if entries.is_empty() => absent("no fields"),
        Value::Object(entries) => {
            let entry = |(key, inner): (&String, &Value)| view! { <div><dt>{text::plain(key)}</dt><dd>{value(inner)}</dd></div> };
            view! { <dl class="facts nested">{entries.iter().map(entry).collect_view()}</dl> }.into_any()
        }
    }
}
