//! HTTP requests and tool calls.

use countersign_domain::{
    envelope::{Effect, Envelope},
    operation::{http, tool},
};
use leptos::prelude::*;

use super::{Preview, part};
use crate::components::{Tone, chip, fact, text, values};

fn amount(envelope: &Envelope) -> Option<AnyView> {
    let Some(amount) = envelope.amount else {
        return (envelope.has_unclear_amount || envelope.effects.contains(&Effect::Spend))
            .then(|| fact("Amount", chip(Tone::Caution, "no single amount is stated: read every field")));
    };
    let currency = envelope.currency.as_ref().map_or("(no currency stated)".to_owned(), |code| code.to_uppercase());
    let unit = (amount.scale() == 0)
        .then(|| view! { " "<span class="quiet">"in the service's own unit, which may be cents"</span> });
    Some(fact("Amount", view! { <b>{text::plain(&format!("{amount} {currency}"))}</b>{unit} }))
}

pub fn request(call: &http::Call, found: &http::Found, envelope: &Envelope) -> Preview {
    let mut facts = vec![
        fact("Method", view! { <b>{call.method.clone()}</b> }),
        fact("URL", view! { <code>{found.url.clone()}</code> }),
    ];
    facts.extend(amount(envelope));
    let pairs = url::form_urlencoded::parse(call.query().as_bytes());
    let query: Vec<_> = pairs
        .map(|(name, value)| view! { <div><dt>{text::plain(&name)}</dt><dd>{text::plain(&value)}</dd></div> })
        .collect();
    let query = (!query.is_empty()).then(|| part("Query", view! { <dl class="facts">{query}</dl> }));
    let current = match &found.current {
        Some(current) => Some(part("The resource now", values::value(&current.body))),
        None => call
            .replaces_resource()
            .then(|| part("The resource now", view! { <p class="quiet">"The service shows nothing at this URL."</p> })),
    };
    (
        facts,
        view! { {query}{call.body.as_ref().map(|body| part("What is sent", values::value(body)))}{current} }.into_any(),
    )
}

pub fn tool(call: &tool::Call, definition: &tool::Definition, envelope: &Envelope) -> Preview {
    let mut facts = vec![fact("Tool", view! { <b>{text::plain(&call.tool)}</b> })];
    facts.extend(
        definition.0["description"]
            .as_str()
            .map(|words| fact("Its server says", view! { <div class="quiet">{text::prose(words)}</div> })),
    );
    facts.extend(amount(envelope));
    (facts, part("Arguments, with defaults filled in", values::value(&call.arguments)))
}
