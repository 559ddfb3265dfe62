//! What the agent says. It is only ever text, inside a frame that marks it as unverified.

use countersign_domain::request::{Brief, Context};
use leptos::prelude::*;

use super::text;

pub fn brief(brief: &Brief, requester: Option<&str>) -> AnyView {
    let part = |title: &'static str, body: AnyView| view! { <h3>{title}</h3>{body} }.into_any();
    let doubts = brief.uncertainties.iter().map(|doubt| view! { <li>{text::prose(doubt)}</li> }).collect_view();
    let parts: Vec<_> = [
        (!brief.uncertainties.is_empty())
            .then(|| part("Unsure about", view! { <ul class="doubts">{doubts}</ul> }.into_any())),
        brief.task.as_deref().map(|task| part("Asked for", text::prose(task))),
        requester.map(|requester| part("On behalf of", text::prose(requester))),
        brief.explanation.as_deref().map(|explanation| part("Explanation", text::prose(explanation))),
        (!brief.context.is_empty())
            .then(|| part("Context", brief.context.iter().map(context).collect_view().into_any())),
    ]
    .into_iter()
    .flatten()
    .collect();
    let nothing = parts.is_empty().then(|| view! { <p class="quiet">"The agent gave no explanation or context."</p> });
    view! {
        <section class="card unverified" id="agent">
            <header><h2>"From the agent"</h2><span>"not verified, not sent"</span></header>
            <div class="part">{parts}{nothing}</div>
        </section>
    }
    .into_any()
}

fn context(context: &Context) -> AnyView {
    // The link reads as its own address, so that it cannot claim to be something else.
    let link = context
        .url
        .clone()
        .map(|url| view! { <a href=url.clone() target="_blank" rel="noopener noreferrer">{url.clone()}</a> });
    view! {
        <blockquote>
            {context.title.as_deref().map(|title| view! { <p class="quiet">{text::plain(title)}</p> })}
            {context.text.as_deref().map(text::prose)}
            {link}
        </blockquote>
    }
    .into_any()
}
