use axum::extract::Query;
use countersign_domain::authority::{AgentGrant, Scope};
use leptos::{prelude::*, server_fn::ServerFn};

use super::{Done, Manager, row_link};
use crate::{
    components::{Tone, card, chip, form::Form, headings, table, time},
    functions::settings::agents::AddAgent,
    reply::Answer,
};

pub const TAB: &str = "/settings/agents";

pub fn scope_name(scope: Scope) -> &'static str {
    match scope {
        Scope::Propose => "Proposes actions",
        Scope::ReportTargets => "Reports targets' revisions",
    }
}

pub async fn page(manager: Manager, Query(done): Query<Done>) -> Answer {
    list(&manager, &Form::new("agent", ()), done.notice()).await
}

pub async fn list(manager: &Manager, form: &Form, notice: AnyView) -> Answer {
    let last_uses = manager.gateway().agent_last_uses(&manager.admin).await?;
    let row = |agent: &AgentGrant| {
        let name = view! { {row_link(format!("{TAB}/{}", agent.id), &agent.name)}{agent.paused.then(|| chip(Tone::Caution, "paused"))} };
        vec![
            name.into_any(),
            scope_name(agent.scope).into_any(),
            last_uses.get(&agent.id).map_or("Never".into_any(), |&at| time::at(at)),
        ]
    };
    let rows: Vec<_> = manager.tenant().agents.values().filter(|agent| !agent.revoked).map(row).collect();
    let agents = (!rows.is_empty()).then(|| view! { <div class="card">{table("Agents", headings(&["Agent", "What it does", "Key last used"]), rows)}</div> });
    let scopes = [Scope::Propose, Scope::ReportTargets].map(|scope| (scope.to_string(), scope_name(scope).to_owned()));
    let add = view! {
        <form method="post" action=AddAgent::PATH class="part">
            {form.problem()}
            <div class="row">{form.input("name", "Name", "Reviewers see it, as in support-agent.")}{form.select("scope", "What it does", scopes)}</div>
            <button class="primary">"Add the agent"</button>
        </form>
    };
    manager.show_form(TAB, "Agents", form, view! { {notice}{agents}{card("Add an agent", (), add)} }).await
}
