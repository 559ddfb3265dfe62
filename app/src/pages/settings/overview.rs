use axum::extract::Query;
use countersign_domain::authority::Scope;
use leptos::prelude::*;

use super::{Done, Manager};
use crate::{
    components::{card, form},
    functions::settings::tenant::SetPaused,
    reply::Answer,
};

const EXAMPLE: &str =
    r#"{"kind": "email.send", "arguments": {"to": "EMAIL", "subject": "A first test", "text": "It works."}}"#;

pub async fn page(manager: Manager, Query(done): Query<Done>) -> Answer {
    let (tenant, progress) = (manager.tenant(), manager.gateway().progress(&manager.admin).await?);
    let curl = |method: &str, path: &str, body: &str| {
        let line = format!(
            "curl -X {method} {} -H 'Authorization: Bearer KEY' -d '{body}'",
            manager.gateway().settings.link(path)
        );
        view! { <code class="secret">{line}</code> }
    };
    let has_agent = tenant.agents.values().any(|agent| !agent.revoked && agent.scope == Scope::Propose);
    let example = EXAMPLE.replace("EMAIL", &manager.member.grant().email.replace('\'', "'\\''"));
    let steps = [
        (tenant.live_senders().next().is_some(), "Add a sender", view! { "The address and relay that mail goes out through. "<a href="/settings/senders">"Go to Senders"</a> }.into_any()),
        (has_agent, "Add an agent", view! { "It gets a key that can propose, and never decide. "<a href="/settings/agents">"Go to Agents"</a> }.into_any()),
        (progress.has_proposal, "Propose a first mail", view! { "Run this, with the agent's key in place of KEY."{curl("POST", "/v1/proposals", &example)} }.into_any()),
        (progress.has_success, "Approve it", view! { "It waits in the queue. "<a href="/">"Go to Review"</a> }.into_any()),
        (progress.has_reported_target, "Report ticket revisions", view! {
            "Then a draft is stopped when the customer writes again. Add a second agent that reports targets, and have your helpdesk send this at each update."
            {curl("PUT", "/v1/targets/ticket:4471", r#"{"revision": "82"}"#)}
        }.into_any()),
    ];
    let left = steps.iter().filter(|step| !step.0).count();
    let step = |(is_done, title, how): (bool, &'static str, AnyView)| {
        let (class, sign, meaning) = if is_done { ("holds", "✓", "Done") } else { ("open", "○", "To do") };
        view! { <li><span class=class role="img" aria-label=meaning>{sign}</span><div><b>{title}</b>{(!is_done).then(|| view! { <div>{how}</div> })}</div></li> }
    };
    let (state, label) = match tenant.paused {
        true => ("Paused. People can still decide, but nothing starts.", "Resume"),
        false => ("Running. A pause stops anything more from starting, and loses nothing.", "Pause everything"),
    };
    let switch = form::action::<SetPaused>(
        &[("paused", (!tenant.paused).to_string())],
        label,
        if tenant.paused { "primary" } else { "danger" },
    );
    let body = view! {
        {done.notice()}
        {card("Getting started", format!("{} of {} done", steps.len() - left, steps.len()), view! { <ol class="part checks steps">{steps.map(step)}</ol> })}
        {card("Pause", (), view! { <div class="part heading"><p>{state}</p>{switch}</div> })}
        <p class="quiet">"For developers: the "<a href="/docs/api">"API reference"</a>"."</p>
    };
    manager.show(Manager::frame("/settings", "Settings", body)).await
}
