use leptos::prelude::*;
use serde_json::json;
use uuid::Uuid;

use super::manager;
use crate::{
    components::form::Form,
    failure::Failure,
    pages::settings::{
        Done,
        webhooks::{self, TAB},
    },
    reply::{Browser, Reply},
};

const ADVICE: &str = "Verify each message with this secret and a Standard Webhooks library.";

#[server(prefix = "/fn", endpoint = "add-webhook", output = Browser)]
pub async fn add_webhook(url: String) -> Result<Reply, Failure> {
    let manager = manager().await?;
    match manager.gateway().add_webhook(&manager.admin, &url).await {
        Ok(secret) => manager.reveal(TAB, "The signing secret", ADVICE.to_owned(), secret).await,
        Err(error) => {
            webhooks::list(&manager, &Form::new("webhook", json!({"url": url})).refused(Some(error)), ().into_any())
                .await
        }
    }
}

#[server(prefix = "/fn", endpoint = "rotate-webhook-secret", output = Browser)]
pub async fn rotate_webhook_secret(id: Uuid) -> Result<Reply, Failure> {
    let manager = manager().await?;
    let secret = manager.gateway().rotate_webhook_secret(&manager.admin, id).await?;
    manager.reveal(TAB, "The signing secret", format!("{ADVICE} The old one signs too, for 24 hours."), secret).await
}

#[server(prefix = "/fn", endpoint = "set-webhook-disabled", output = Browser)]
pub async fn set_webhook_disabled(id: Uuid, disabled: bool) -> Result<Reply, Failure> {
    let manager = manager().await?;
    manager.gateway().set_webhook_disabled(&manager.admin, id, disabled).await?;
    Ok(Done::at(TAB))
}

#[server(prefix = "/fn", endpoint = "remove-webhook", output = Browser)]
pub async fn remove_webhook(id: Uuid) -> Result<Reply, Failure> {
    let manager = manager().await?;
    manager.gateway().remove_webhook(&manager.admin, id).await?;
    Ok(Done::at(TAB))
}

#[server(prefix = "/fn", endpoint = "replay-delivery", output = Browser)]
pub async fn replay_delivery(id: Uuid, delivery: Uuid) -> Result<Reply, Failure> {
    let manager = manager().await?;
    manager.gateway().replay_delivery(&manager.admin, id, delivery).await?;
    Ok(Reply::to(format!("{TAB}/{id}")))
}
