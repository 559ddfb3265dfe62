use countersign_server::{Error, tenant::SingleSignOn};
use leptos::prelude::*;
use serde_json::json;

use super::{if_given, manager};
use crate::{
    components::{Tone, banner, form::Form},
    failure::Failure,
    pages::settings::{Done, data, notices, sign_on},
    reply::{Browser, Reply},
};

#[server(prefix = "/fn", endpoint = "set-paused", output = Browser)]
pub async fn set_paused(paused: bool) -> Result<Reply, Failure> {
    let manager = manager().await?;
    manager.gateway().set_paused(&manager.admin, paused).await?;
    Ok(Reply::to("/settings"))
}

#[server(prefix = "/fn", endpoint = "set-notices", output = Browser)]
pub async fn set_notices(
    sender: String,
    every_minutes: String,
    slack: String,
    #[server(default)] stop_slack: bool,
) -> Result<Reply, Failure> {
    let (manager, form) =
        (manager().await?, Form::new("notices", json!({"sender": sender, "every_minutes": every_minutes})));
    let (sender, slack) = (
        Some(sender.as_str()).filter(|sender| !sender.is_empty()),
        if stop_slack { Some("".into()) } else { if_given(slack) },
    );
    match manager.gateway().set_notices(&manager.admin, sender, slack, every_minutes.trim().parse().unwrap_or(0)).await
    {
        Ok(()) => Ok(Done::at(notices::TAB)),
        Err(error) => notices::render(&manager, &form.refused(Some(error)), ().into_any()).await,
    }
}

#[server(prefix = "/fn", endpoint = "set-single-sign-on", output = Browser)]
pub async fn set_single_sign_on(
    issuer: String,
    client_id: String,
    secret: String,
    #[server(default)] trusts_addresses: bool,
) -> Result<Reply, Failure> {
    let (manager, provider) = (
        manager().await?,
        SingleSignOn { issuer: issuer.trim().to_owned(), client_id: client_id.trim().to_owned(), trusts_addresses },
    );
    let form = Form::new("sso", &provider);
    match manager
        .gateway()
        .set_single_sign_on(
            &manager.admin,
            Some(provider).filter(|provider| !provider.issuer.is_empty()),
            if_given(secret),
        )
        .await
    {
        Ok(()) => Ok(Done::at(sign_on::TAB)),
        Err(error) => sign_on::render(&manager, &form.refused(Some(error)), ().into_any()).await,
    }
}

#[server(prefix = "/fn", endpoint = "set-retention", output = Browser)]
pub async fn set_retention(days: String) -> Result<Reply, Failure> {
    let (manager, form) = (manager().await?, Form::new("retention", json!({"days": days})));
    let days = Some(days.trim()).filter(|days| !days.is_empty()).map(|days| days.parse().unwrap_or(0));
    match manager.gateway().set_retention(&manager.admin, days).await {
        Ok(()) => Ok(Done::at(data::TAB)),
        Err(error) => data::render(&manager, &form.refused(Some(error)), ().into_any()).await,
    }
}

#[server(prefix = "/fn", endpoint = "erase-customer", output = Browser)]
pub async fn erase_customer(address: String) -> Result<Reply, Failure> {
    let (manager, form) = (manager().await?, Form::new("erasure", json!({"address": address})));
    let (gateway, admin) = (manager.gateway().clone(), manager.admin.clone());
    // A task of its own, so that a closed tab does not leave the erasure half done.
    let erasing = tokio::spawn(async move { gateway.erase_customer(&admin, &address, drop).await });
    match erasing.await.map_err(Error::internal)? {
        Ok(erasure) => {
            data::render(
                &manager,
                &Form::new("", ()),
                banner(if erasure.running > 0 { Tone::Caution } else { Tone::Good }, erasure.to_string(), ()),
            )
            .await
        }
        Err(error) => data::render(&manager, &form.refused(Some(error)), ().into_any()).await,
    }
}
