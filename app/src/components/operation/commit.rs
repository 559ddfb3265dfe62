use countersign_domain::{
    digest::Digest,
    operation::commit::{Base, Check, Commit, Content, File, OldFile},
};
use leptos::prelude::*;
use uuid::Uuid;

use super::{Preview, part};
use crate::components::{Tone, banner, chip, diff, fact, text};

pub fn commit(asked: &Commit, base: &Base, id: Uuid) -> Preview {
    let mut facts: Vec<_> = asked
        .version
        .iter()
        .map(|version| fact("Version", view! { <b>{version.clone()}</b>" "<span class="quiet">"becomes a tag"</span> }))
        .collect();
    let is_new = base.starts_from.as_ref().map(|from| chip(Tone::Plain, format!("new, from {from}")));
    facts.extend([
        fact("Branch", view! { {base.branch.clone()}{is_new} }),
        fact("Revision", view! { <code>{base.parent.clone()}</code> }),
    ]);
    let failed: Vec<_> =
        asked.checks.iter().filter(|check| !check.has_passed()).map(|check| check.name.as_str()).collect();
    let alarm = (!failed.is_empty()).then(|| banner(Tone::Bad, "Did not pass:", text::plain(&failed.join(", "))));
    let checks = match asked.checks.as_slice() {
        [] => view! { <p class="quiet">"It states none."</p> }.into_any(),
        checks => view! { {alarm}<ul class="bare">{checks.iter().map(check).collect_view()}</ul> }.into_any(),
    };
    let files = asked
        .files
        .iter()
        .zip(&base.old_files)
        .enumerate()
        .map(|(at, (new, old))| file(new, old.as_ref(), format!("/proposals/{id}/files/{at}")));
    (facts, view! { {part("Checks, as the agent states them", checks)}{files.collect_view()} }.into_any())
}

fn check(check: &Check) -> AnyView {
    let link = check
        .url
        .clone()
        .map(|url| view! { " "<a href=url.clone() target="_blank" rel="noopener noreferrer">{url.clone()}</a> });
    view! { <li>{text::plain(&check.name)}{chip(if check.has_passed() { Tone::Plain } else { Tone::Bad }, check.status.clone())}{link}</li> }.into_any()
}

fn file(new: &File, old: Option<&OldFile>, href: String) -> AnyView {
    let (bytes, old_text) = (new.content.bytes(), old.and_then(|old| old.text.as_deref()));
    let change = match &new.content {
        Content::Text(text) if old_text == Some(text) => view! { <p class="quiet">"Unchanged."</p> }.into_any(),
        Content::Text(text) => diff::lines(old_text.unwrap_or_default(), text),
        _ => view! { <p class="quiet">"This is not text, so only its size and hash are shown."</p> }.into_any(),
    };
    view! {
        <div class="part">
            <p><a href=href><b>{text::plain(&new.path)}</b></a>{chip(Tone::Plain, if old.is_some() { "replaced" } else { "new" })}</p>
            <p class="quiet">{format!("{} · sha256 ", text::file_size(bytes.len()))}<code>{Digest::of(&bytes).to_string()}</code></p>
            {change}
        </div>
    }
    .into_any()
}
