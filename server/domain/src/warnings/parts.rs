//! Compares the facts in the text part with those in the HTML part. Wording is free to differ.

use std::{collections::BTreeSet, sync::LazyLock};

use linkify::{LinkFinder, LinkKind};
use regex::Regex;

use super::{Code, Place, Warning, links::url_named_by};
use crate::excerpt;

pub fn compare(text: &str, html_as_text: &str) -> Option<Warning> {
    if text == html_as_text {
        return None;
    }
    let (in_text, in_html) = (facts(text), facts(html_as_text));
    let only = |part: &str, ours: &BTreeSet<String>, theirs| {
        let facts: Vec<_> = ours.difference(theirs).take(5).map(|fact| excerpt(fact, 100)).collect();
        (!facts.is_empty()).then(|| format!("Only the {part} has {}.", facts.join(", ")))
    };
    let sentences: Vec<_> =
        [only("text", &in_text, &in_html), only("HTML", &in_html, &in_text)].into_iter().flatten().collect();
    (!sentences.is_empty()).then(|| Warning::new(Code::PartsDiffer, Place::Body, "", sentences.join(" ")))
}

/// The numbers, links and addresses in a text.
fn facts(text: &str) -> BTreeSet<String> {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| {
        // The first three branches pass over list markers, footnote marks and a phone link's own number.
        Regex::new(r"(?m)^ *[0-9]{1,2}[.)] |\[[0-9]{1,2}\]| \(\+?[0-9-]{7,}\)|(\d+(?:[.,]\d+)*)")
            .expect("a valid pattern")
    });
    let mut facts = BTreeSet::new();
    for span in LinkFinder::new().url_must_have_scheme(false).spans(text) {
        if span.kind() == Some(&LinkKind::Email) {
            facts.insert(span.as_str().to_lowercase());
        } else if let Some(url) = span.kind().and_then(|_| url_named_by(span.as_str())) {
            facts.insert(url[url::Position::BeforeUsername..].trim_end_matches('/').to_owned());
        } else {
            facts.extend(
                NUMBER.captures_iter(span.as_str()).filter_map(|found| Some(found.get(1)?.as_str().to_owned())),
            );
        }
    }
    facts
}
