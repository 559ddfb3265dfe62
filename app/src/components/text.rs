//! Other people's text, with nothing in it left unseen.

use std::ops::Range;

use countersign_domain::{
    email::Link,
    warnings::{Code, Warning, invisible, links_in},
};
use leptos::prelude::*;

use super::{Tone, chip};

/// Each run of invisible characters, and the badge that stands in for it.
pub fn badges(text: &str) -> Vec<(Range<usize>, String)> {
    let mut runs: Vec<(Range<usize>, Vec<char>)> = Vec::new();
    for (at, c) in invisible::find(text) {
        match runs.last_mut().filter(|(range, _)| range.end == at) {
            Some((range, characters)) => {
                range.end += c.len_utf8();
                characters.push(c);
            }
            None => runs.push((at..at + c.len_utf8(), vec![c])),
        }
    }
    let label = |characters: Vec<char>| {
        let named = characters.iter().take(3).map(|&c| invisible::code_point(c)).collect::<Vec<_>>().join(" ");
        if characters.len() > 3 { format!("{named} and {} more", characters.len() - 3) } else { named }
    };
    runs.into_iter().map(|(range, characters)| (range, label(characters))).collect()
}

/// `text`, with each range replaced by its view. Of two that overlap, the earlier is used.
fn spliced(text: &str, mut marks: Vec<(Range<usize>, AnyView)>) -> AnyView {
    marks.sort_by_key(|(range, _)| range.start);
    let (mut pieces, mut done) = (Vec::new(), 0);
    // Leptos renders an empty string as a space.
    let between =
        |range: Range<usize>| Some(text[range].to_owned()).filter(|text| !text.is_empty()).map(IntoAny::into_any);
    for (range, mark) in marks {
        if range.start >= done {
            pieces.extend(between(done..range.start).into_iter().chain([mark]));
            done = range.end;
        }
    }
    pieces.extend(between(done..text.len()));
    pieces.into_any()
}

fn badge_marks(text: &str) -> Vec<(Range<usize>, AnyView)> {
    badges(text)
        .into_iter()
        .map(|(range, label)| (range, view! { <span class="badge">{label}</span> }.into_any()))
        .collect()
}

/// Text whose invisible characters are drawn, and whose direction cannot leak into what is around it.
pub fn plain(text: &str) -> AnyView {
    let marks = badge_marks(text);
    if marks.is_empty() {
        view! { <bdi>{text.to_owned()}</bdi> }.into_any()
    } else {
        view! { <bdi>{spliced(text, marks)}</bdi> }.into_any()
    }
}

/// Several lines of it.
pub fn prose(text: &str) -> AnyView {
    view! { <div class="prose">{spliced(text, badge_marks(text))}</div> }.into_any()
}

/// Text that will be sent: its links show their hosts, and what a warning is about is marked.
pub fn annotated(text: &str, warnings: &[Warning]) -> AnyView {
    let mut marks = badge_marks(text);
    for (range, link) in links_in(text) {
        marks.push((range, link_with_host(&link, warnings)));
    }
    for warning in warnings.iter().filter(|warning| matches!(warning.code, Code::Placeholder | Code::LiteralEscape)) {
        let found = text.match_indices(&warning.about).take(200);
        marks.extend(
            found.map(|(at, found)| (at..at + found.len(), view! { <mark>{found.to_owned()}</mark> }.into_any())),
        );
    }
    spliced(text, marks)
}

pub fn link_with_host(link: &Link, warnings: &[Warning]) -> AnyView {
    let is_suspect = warnings.iter().any(|warning| warning.is_serious() && warning.about == link.href);
    let label = if link.text.is_empty() { &link.href } else { &link.text };
    let host = chip(if is_suspect { Tone::Caution } else { Tone::Plain }, format!("opens {}", link.destination()));
    view! { <a href=link.href.clone() target="_blank" rel="noopener noreferrer">{plain(label)}</a>{host} }.into_any()
}

pub fn file_size(bytes: usize) -> String {
    match bytes {
        ..1024 => format!("{bytes} B"),
        1024..1_048_576 => format!("{} KB", bytes.div_ceil(1024)),
        _ => format!("{:.1} MB", bytes as f64 / 1_048_576.0),
    }
}
