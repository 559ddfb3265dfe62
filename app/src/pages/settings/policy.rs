//! The policy in force, as sentences, with its history.

use axum::{
    extract::Query,
    http::header::{CONTENT_DISPOSITION, CONTENT_TYPE},
    response::IntoResponse,
};
use countersign_domain::policy::{Decision, Policy, Rule};
use countersign_server::gateway::PolicyVersion;
use leptos::{prelude::*, server_fn::ServerFn};
use serde::Deserialize;
use serde_json::json;

use super::{Done, Manager, policy_preview::changes};
use crate::{
    components::{
        Tone, banner, card, chip, diff,
        form::{Form, hidden},
        link, older, time,
    },
    functions::settings::policy::{DraftDefaults, DraftFile},
    reply::{Answer, Reply},
};

pub const TAB: &str = "/settings/policy";
const VERSIONS_PAGE: usize = 10;

pub async fn page(manager: Manager, Query(done): Query<Done>) -> Answer {
    let (tenant, policy) = (manager.tenant(), &manager.tenant().policy);
    let shortfalls = policy
        .shortfalls(tenant)
        .into_iter()
        .map(|words| banner(Tone::Caution, "This cannot work as it stands.", words))
        .collect_view();
    let none = policy
        .rules
        .is_empty()
        .then(|| view! { <p class="part">"There are no rules, so a person reviews everything but reads."</p> });
    let rules = view! {
        {none}{policy.rules.iter().map(rule_line).collect_view()}
        <div class="part"><a class="button primary" href=format!("{TAB}/rule")>"Add a rule"</a></div>
    };
    let more = view! {
        {format!("Version {}", tenant.policy_version)}" · "<a href=format!("{TAB}/versions")>"Earlier versions"</a>" · "
        <a href=format!("{TAB}/file")>"Import or edit as a file"</a>" · "<a href=format!("{TAB}/export")>"Export"</a>
    };
    let body = view! { {done.notice()}{shortfalls}{card("Rules", more, rules)}{defaults(&manager, &Form::grouped("defaults", policy))} };
    manager.show(Manager::frame(TAB, "Policy", body)).await
}

fn rule_line(rule: &Rule) -> AnyView {
    let tone = match rule.decision {
        Decision::Allow => Tone::Good,
        Decision::Review => Tone::Plain,
        Decision::Deny => Tone::Bad,
    };
    let name = view! { <a href=link(&format!("{TAB}/rule"), [("name", &rule.name)])><b>{rule.name.clone()}</b></a> };
    view! { <div class="part"><p>{name}{chip(tone, rule.decision.to_string())}</p><p>{rule.sentence()}</p></div> }
        .into_any()
}

pub fn based_on(manager: &Manager) -> AnyView {
    hidden("based_on", manager.tenant().policy_version)
}

pub fn defaults(manager: &Manager, form: &Form) -> AnyView {
    let body = view! {
        <form method="post" action=DraftDefaults::PATH class="part">
            {based_on(manager)}{form.problem()}
            <div class="row">
                {form.input("approvals", "Approvals needed", "")}
                {form.input("expires_after", "Proposals expire after", "Such as 2h or 3d.")}
                {form.input("undo_window", "Time to undo", "0s for none.")}
                {form.input("approval_lasts", "An approval lasts", "Until expiry, if blank.")}
            </div>
            <div class="row">
                {form.input("max_pending_per_agent", "Most waiting, per agent", "")}
                {form.input("proposals_per_minute", "Proposals a minute, per agent", "")}
                {form.input("reads_per_minute", "Reads a minute, per agent", "")}
                {form.input("access_group", "Group that approves access", "")}
            </div>
            {form.input("remote_image_hosts", "Hosts allowed for remote images", "Images from any other host are removed. Separate hosts with commas.")}
            <button>"Preview the change"</button>
        </form>
    };
    card("For everything", "Every matching rule applies too, and the strictest wins", body)
}

pub async fn file(manager: Manager) -> Answer {
    file_form(&manager, &Form::new("file", json!({"source": manager.gateway().policy_source(&manager.admin).await?})))
        .await
}

pub async fn file_form(manager: &Manager, form: &Form) -> Answer {
    manager.show_form(TAB, "Policy", form, card("As a file", (), file_editor(manager, form))).await
}

pub fn file_editor(manager: &Manager, form: &Form) -> AnyView {
    view! {
        <form method="post" action=DraftFile::PATH class="part code-form">
            {based_on(manager)}{form.problem()}
            {form.area("source", "Policy file", "Paste a TOML file here. It replaces the whole policy.", 24)}
            <button class="primary">"Preview the change"</button>
        </form>
    }
    .into_any()
}

pub async fn export(manager: Manager) -> Answer {
    let headers = [(CONTENT_TYPE, "application/toml"), (CONTENT_DISPOSITION, "attachment; filename=\"policy.toml\"")];
    Ok(Reply((headers, manager.gateway().policy_source(&manager.admin).await?).into_response()))
}

#[derive(Deserialize)]
pub struct From {
    from: Option<i32>,
}

pub async fn versions(manager: Manager, Query(From { from }): Query<From>) -> Answer {
    let versions =
        manager.gateway().policy_versions(&manager.admin, from.unwrap_or(i32::MAX), VERSIONS_PAGE as i64 + 1).await?;
    let sentences = |source: &str| Policy::parse(source).map(|policy| policy.sentences()).unwrap_or_default();
    let shown = |(at, version): (usize, &PolicyVersion)| {
        let before = versions.get(at + 1).map_or("", |earlier| &earlier.source);
        let by = view! { {version.author.trim_start_matches("member:").to_owned()}" · "{time::at(version.created_at)} };
        card(
            format!("Version {}", version.version),
            by,
            view! {
                <div class="part">{changes(&sentences(before), &sentences(&version.source))}</div>
                <details class="part"><summary>"In the file"</summary>{diff::lines(before, &version.source)}</details>
            },
        )
    };
    let none = versions.is_empty().then(|| view! { <p>"No version has been saved. The defaults are in force."</p> });
    let next =
        older(versions.get(VERSIONS_PAGE).map(|next| link(&format!("{TAB}/versions"), [("from", next.version)])));
    let body = view! { {none}{versions.iter().enumerate().take(VERSIONS_PAGE).map(shown).collect_view()}{next} };
    manager.show(Manager::frame(TAB, "Policy", body)).await
}
