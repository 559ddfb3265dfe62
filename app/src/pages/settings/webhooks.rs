use axum::extract::{Path, Query};
use countersign_server::{gateway::Delivery, tenant::Webhook};
use leptos::{prelude::*, server_fn::ServerFn};
use serde_json::Value;
use uuid::Uuid;

use super::{Done, Manager, missing, row_link};
use crate::{
    components::{
        Tone, card, chip,
        form::{self, Form},
        headings, link, older, table, time,
    },
    functions::settings::webhooks::{
        AddWebhook, RemoveWebhook, ReplayDelivery, RotateWebhookSecret, SetWebhookDisabled,
    },
    pages::checking::Before,
    reply::Answer,
};

pub const TAB: &str = "/settings/webhooks";
const LOG_PAGE: usize = 50;

pub async fn page(manager: Manager, Query(done): Query<Done>) -> Answer {
    list(&manager, &Form::new("webhook", ()), done.notice()).await
}

pub async fn list(manager: &Manager, form: &Form, notice: AnyView) -> Answer {
    let failing = manager.gateway().failing_webhooks(&manager.admin).await?;
    let row = |webhook: &Webhook| {
        let state = match failing.get(&webhook.id) {
            _ if webhook.is_disabled => chip(Tone::Caution, "switched off"),
            Some(answer) => view! { {chip(Tone::Bad, "failing")}" "{answer.clone()} }.into_any(),
            None => chip(Tone::Good, "on"),
        };
        vec![row_link(format!("{TAB}/{}", webhook.id), &webhook.url), state]
    };
    let rows: Vec<_> = manager.tenant().webhooks.iter().map(row).collect();
    let webhooks = (!rows.is_empty())
        .then(|| view! { <div class="card">{table("Webhooks", headings(&["Endpoint", "State"]), rows)}</div> });
    let add = view! {
        <form method="post" action=AddWebhook::PATH class="part">
            {form.problem()}{form.input("url", "URL", "It gets a signed message for every outcome, with ids and no content.")}
            <button class="primary">"Add the webhook"</button>
        </form>
    };
    manager.show_form(TAB, "Webhooks", form, view! { {notice}{webhooks}{card("Add a webhook", (), add)} }).await
}

pub async fn webhook(
    manager: Manager,
    Path(id): Path<Uuid>,
    Query(Before { before }): Query<Before>,
    Query(done): Query<Done>,
) -> Answer {
    let webhook =
        manager.tenant().webhooks.iter().find(|webhook| webhook.id == id).ok_or_else(|| missing("webhook"))?;
    let log = manager.gateway().deliveries(&manager.admin, id, before, LOG_PAGE as i64).await?;
    let next = log.get(LOG_PAGE - 1).map(|last| link(&format!("{TAB}/{id}"), [("before", last.id)]));
    let which = || ("id", id.to_string());
    let switch = if webhook.is_disabled { "Switch it on" } else { "Switch it off" };
    let controls = view! {
        <div class="part controls">
            {form::action::<RotateWebhookSecret>(&[which()], "Make a new secret", "")}
            {form::action::<SetWebhookDisabled>(&[which(), ("disabled", (!webhook.is_disabled).to_string())], switch, "")}
            {form::grave_action::<RemoveWebhook>(&[which()], "Remove it")}
        </div>
    };
    let log = match log.is_empty() {
        true => view! { <p class="part">"Nothing has been sent to it yet."</p> }.into_any(),
        false => table(
            "Deliveries",
            headings(&["Event", "State", "Last answer", "Action"]),
            log.into_iter().map(|delivery| row(id, delivery)).collect(),
        ),
    };
    let body = view! { {done.notice()}{card("Endpoint", if webhook.is_disabled { "Switched off" } else { "On" }, controls)}{card("Deliveries", "The last 30 days", view! { <div class="stacking">{log}</div>{older(next)} })} };
    manager.show(Manager::frame(TAB, &webhook.url, body)).await
}

fn row(webhook: Uuid, delivery: Delivery) -> Vec<AnyView> {
    let message: Value = serde_json::from_str(&delivery.body).unwrap_or_default();
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let event = view! { <a href=format!("/proposals/{}", text(&message["data"]["id"]))>{text(&message["type"])}</a>" "{text(&message["timestamp"]).parse().ok().map(time::at)} };
    let state = match delivery.due_at {
        _ if delivery.is_delivered => chip(Tone::Good, "delivered"),
        Some(due) => {
            view! { {chip(Tone::Plain, format!("{} tries so far", delivery.tries))}" next "{time::at(due)} }.into_any()
        }
        None => chip(Tone::Bad, "given up"),
    };
    let replay = form::action::<ReplayDelivery>(
        &[("id", webhook.to_string()), ("delivery", delivery.id.to_string())],
        "Send again",
        "",
    );
    vec![event.into_any(), state, delivery.last_answer.into_any(), replay]
}
