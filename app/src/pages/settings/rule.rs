//! One rule, as a form that reads from "when" to "then".

use axum::extract::Query;
use countersign_domain::{envelope::Effect, policy::Rule, proposal::Kind};
use leptos::{prelude::*, server_fn::ServerFn};
use serde::Deserialize;
use strum::VariantArray;

use super::{
    Manager, missing,
    policy::{TAB, based_on},
};
use crate::{
    components::{
        card,
        form::{Form, any_of, hidden, tick},
    },
    functions::settings::policy::DraftRule,
    reply::Answer,
};

#[derive(Deserialize)]
pub struct Which {
    name: Option<String>,
}

pub async fn page(manager: Manager, Query(Which { name }): Query<Which>) -> Answer {
    let named = |name: &String| {
        manager.tenant().policy.rules.iter().find(|rule| rule.name == *name).cloned().ok_or_else(|| missing("rule"))
    };
    let rule: Rule = name.as_ref().map(named).transpose()?.unwrap_or_default();
    render(&manager, name, &Form::grouped("rule", rule)).await
}

/// `replacing` is the name of the rule that is being changed.
pub async fn render(manager: &Manager, replacing: Option<String>, form: &Form) -> Answer {
    let is_new = replacing.is_none();
    let body = view! {
        <form method="post" action=DraftRule::PATH>
            {based_on(manager)}{replacing.map(|name| hidden("replacing", name))}{form.problem()}
            {form.input("name", "Name of the rule", "Reviewers see it, so say what it is for.")}
            {card("When", "Leave blank what does not matter", conditions(form))}
            {card("Then", (), consequences(form))}
            <div class="controls">
                <button class="primary">"Preview the change"</button>
                <a class="button" href=TAB>"Cancel"</a>
                {(!is_new).then(|| view! { <button class="danger" name="delete" value="true">"Preview without this rule"</button> })}
            </div>
        </form>
    };
    manager.show_form(TAB, if is_new { "Add a rule" } else { "Change a rule" }, form, body).await
}

fn options<const N: usize>(pairs: [(&str, &str); N]) -> [(String, String); N] {
    pairs.map(|(value, label)| (value.to_owned(), label.to_owned()))
}

fn conditions(form: &Form) -> AnyView {
    let kinds = Kind::VARIANTS.iter().map(|kind| (kind.to_string(), kind.noun().to_owned()));
    let either =
        |field, label| form.select(field, label, options([("", "Either way"), ("true", "Yes"), ("false", "No")]));
    let is_used = |fields: &[&str]| form.is_refused() || fields.iter().any(|field| !form.value(field).is_empty());
    view! {
        <div class="part">
            <div class="row">
                {form.select("kind", "The action is", options([("", "Anything")]).into_iter().chain(kinds))}
                {form.input("agent", "Proposed by", "Agents' names.")}
                {form.input("connection", "Through", "Senders or connections.")}
            </div>
            <div class="row">
                {form.input("recipient_domain", "To these domains", "Such as example.com, example.org")}
                {form.input("min_recipients", "At least this many recipients", "")}
                {form.input("max_recipients", "At most this many recipients", "")}
            </div>
            <div class="row">{either("new_recipient", "To someone never mailed before")}{either("attachments", "With an attachment")}{either("warnings", "With a warning")}</div>
        </div>
        <details class="part" open=is_used(&["effect", "resource", "min_amount", "max_amount", "currency", "min_rows", "max_rows", "when"])>
            <summary>"Effects, money, rows and expressions"</summary>
            <div class="row">
                {form.select("effect", "With the effect", any_of("Any", Effect::VARIANTS))}
                {form.input("resource", "Touching", "Tables, tools or paths, with commas between.")}
                {form.input("min_rows", "At least this many rows", "")}{form.input("max_rows", "At most this many rows", "")}
            </div>
            <div class="row">
                {form.input("min_amount", "At least this amount", "In the units that the API uses.")}
                {form.input("max_amount", "At most this amount", "")}{form.input("currency", "In this currency", "")}
            </div>
            {form.input("when", "Where this CEL expression holds", "Such as arguments.subject.contains(\"refund\"). Choose a kind too. Where it cannot be evaluated, a deny or review rule applies, and an allow rule does not.")}
        </details>
    }
    .into_any()
}

fn consequences(form: &Form) -> AnyView {
    let decisions =
        options([("review", "It needs review"), ("deny", "It is denied"), ("allow", "It runs without review")]);
    let flag = |field, label: &'static str| tick(form.name(field), true, label, form.value(field) == "true");
    view! {
        <div class="part">
            <div class="row">
                {form.select("decision", "Decision", decisions)}
                {form.input("approvals", "Approvals", "Only if it needs review.")}{form.input("group", "From the group", "Only if it needs review.")}
            </div>
            <div class="row">
                {form.input("expires_after", "It expires after", "Such as 2h.")}{form.input("undo_window", "Time to undo", "")}
                {form.input("approval_lasts", "An approval lasts", "")}
            </div>
            <div class="row">
                {form.input("daily_cap", "At most this often in 24 hours", "Only if it runs without review. The rest are reviewed.")}
                {form.typed_input("until", "Until", "Only if it runs without review.", "date", "off")}
            </div>
            {flag("require_passkey", "Approving needs a passkey")}{flag("require_target", "Deny it unless its target is verified")}
        </div>
    }
    .into_any()
}
