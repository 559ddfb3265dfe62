//! One agent: what it is offered, what policy does with that, and what it has asked for.

use axum::extract::{Path, Query};
use countersign_domain::{
    authority::{AgentGrant, Scope},
    offer::{Offer, offers},
    proposal::Kind,
};
use countersign_server::{gateway::HistoryFilter, tenant::Tenant};
use leptos::{prelude::*, server_fn::ServerFn};
use serde_json::json;
use strum::VariantArray;
use uuid::Uuid;

use super::{Done, Manager, agents::TAB, missing};
use crate::{
    components::{
        action, card,
        form::{self, Form, hidden},
        headings, link, lists, table,
    },
    functions::settings::agents::{ANY, RevokeAgent, RotateAgentKey, SetAgentPaused, SetAgentRights},
    reply::Answer,
};

const RECENT_CALLS: usize = 15;

pub async fn page(manager: Manager, Path(id): Path<Uuid>, Query(done): Query<Done>) -> Answer {
    let (tenant, agent) = (manager.tenant(), manager.tenant().live_agent(id).ok_or_else(|| missing("agent"))?);
    let mut recent = manager
        .gateway()
        .history(&manager.member, HistoryFilter { agent: Some(&agent.name), ..Default::default() })
        .await?
        .items;
    recent.truncate(RECENT_CALLS);
    let all_calls = view! { <a href=link("/history", [("agent", &agent.name)])>"All of them"</a> };
    let recent =
        (!recent.is_empty()).then(|| card("Recent calls", all_calls, lists::proposals(recent, &manager.member, None)));
    let proposing = (agent.scope == Scope::Propose).then(|| view! { {offered(agent, tenant)}{rights(agent, tenant)} });
    manager.show(Manager::frame(TAB, &agent.name, view! { {done.notice()}{key(agent)}{proposing}{recent} })).await
}

fn offered(agent: &AgentGrant, tenant: &Tenant) -> AnyView {
    let row = |offer: Offer<'_>| {
        let (otherwise, rules) = tenant.policy.outlook(&offer, agent);
        let rules = rules.into_iter().map(|rule| view! { <li class="quiet">{rule.sentence()}</li> }).collect_view();
        let effects = offer.effects.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
        let through =
            [offer.connection.name.as_str()].into_iter().chain(offer.resource).collect::<Vec<_>>().join(" · ");
        vec![
            action::label(offer.kind).into_any(),
            through.into_any(),
            effects.into_any(),
            view! { {otherwise}<ul class="bare">{rules}</ul> }.into_any(),
        ]
    };
    let rows: Vec<_> = offers(tenant, &agent.rights).map(row).collect();
    let body = match rows.is_empty() {
        true => {
            view! { <p class="part">"Nothing yet. Add a sender or a connection, and grant it below."</p> }.into_any()
        }
        false => {
            let offers =
                table("What it is offered", headings(&["Kind", "Through", "Effect", "What policy does"]), rows);
            view! { <div class="stacking">{offers}</div> }.into_any()
        }
    };
    card("What it is offered", (), body)
}

fn rights(agent: &AgentGrant, tenant: &Tenant) -> AnyView {
    let (rights, any) = (&agent.rights, |label: &str| (ANY.to_owned(), label.to_owned()));
    let granted = rights.connections.iter().flat_map(|(id, tools)| match tools {
        Some(tools) => tools.iter().map(|tool| format!("{id}/{tool}")).collect(),
        None => vec![id.to_string()],
    });
    let values = json!({
        "kinds": rights.kinds.as_ref().map_or(json!([ANY]), |kinds| json!(kinds)),
        "senders": rights.senders.as_ref().map_or(json!([ANY]), |senders| json!(senders)),
        "connections": granted.collect::<Vec<_>>(),
    });
    let (senders, others): (Vec<_>, Vec<_>) =
        tenant.live_connections().partition(|connection| connection.sender().is_some());
    let kinds = Kind::VARIANTS.iter().map(|&kind| (kind.to_string(), action::label(kind).to_owned()));
    let senders = senders.into_iter().map(|sender| (sender.id.to_string(), sender.name.clone()));
    let others = others.into_iter().flat_map(|connection| {
        let tools = connection.tools().map(|tool| {
            (format!("{}/{}", connection.id, tool.name), format!("{}: only {}", connection.name, tool.name))
        });
        [(connection.id.to_string(), connection.name.clone())].into_iter().chain(tools)
    });
    let (form, others): (_, Vec<_>) = (Form::new("rights", values), others.collect());
    let body = view! {
        <form method="post" action=SetAgentRights::PATH class="part">
            {hidden("name", &agent.name)}
            <div class="row">
                {form.ticks("kinds", "Kinds", [any("Every kind")].into_iter().chain(kinds))}
                {form.ticks("senders", "Senders", [any("Every sender, later ones too")].into_iter().chain(senders))}
                {(!others.is_empty()).then(|| form.ticks("connections", "Connections", others))}
            </div>
            <button class="primary">"Save the grants"</button>
        </form>
    };
    card("Grants", "Checked again before each action starts", body)
}

fn key(agent: &AgentGrant) -> AnyView {
    let name = || ("name", agent.name.clone());
    let overlaps = [("0", "At once"), ("1", "After an hour"), ("24", "After a day")]
        .map(|(hours, label)| (hours.to_owned(), label.to_owned()));
    let pause = form::action::<SetAgentPaused>(
        &[name(), ("paused", (!agent.paused).to_string())],
        if agent.paused { "Resume" } else { "Pause this agent" },
        "",
    );
    let body = view! {
        <form method="post" action=RotateAgentKey::PATH class="part filters">
            {hidden("name", &agent.name)}{Form::new("key", json!({"hours": "1"})).select("hours", "The old key stops working", overlaps)}<button>"Make a new key"</button>
        </form>
        {(agent.scope == Scope::Propose).then(|| view! { <div class="part heading"><p>"While it is paused it can propose, but nothing of its starts."</p>{pause}</div> })}
        <div class="part heading"><p>"Revoking ends its keys for good, and stops its approved work."</p>{form::grave_action::<RevokeAgent>(&[name()], "Revoke this agent")}</div>
    };
    card("Key and control", (), body)
}
