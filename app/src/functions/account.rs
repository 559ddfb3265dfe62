use axum::{Json, response::IntoResponse};
use countersign_server::auth::PasskeyAnswer;
use leptos::prelude::*;
use serde_json::json;

use super::{client, viewer, visitor};
use crate::{
    components::form::Form,
    failure::{Failure, words_for},
    pages::{account, settings::Done},
    reply::{Browser, Reply},
};

#[server(prefix = "/fn", endpoint = "change-password", output = Browser)]
pub async fn change_password(current: String, password: String) -> Result<Reply, Failure> {
    let viewer = viewer().await?;
    match viewer.gateway().change_password(&viewer.member, current.into(), password.into(), client()?).await {
        Ok(proof) => viewer.gateway().sign_in(&viewer.session, proof).await?,
        Err(error) => {
            return account::render(&viewer, &Form::new("account", ()).refused(Some(error)), ().into_any()).await;
        }
    }
    Ok(Done::at("/account"))
}

/// Answers the page's script with a challenge, or with the words for why there is none.
#[server(prefix = "/fn", endpoint = "passkey-challenge", output = Browser)]
pub async fn passkey_challenge(purpose: String, #[server(default)] digest: String) -> Result<Reply, Failure> {
    let visitor = visitor()?;
    let gateway = visitor.gateway();
    let challenge = match purpose.as_str() {
        "sign-in" => gateway.begin_passkey_sign_in().await,
        "add" => gateway.begin_adding_passkey(&viewer().await?.member).await,
        _ => gateway.begin_passkey_approval(&viewer().await?.member, digest.parse().unwrap_or_default()).await,
    };
    Ok(Reply(
        Json(challenge.map_or_else(|error| json!({"problem": words_for(&error)}), |challenge| json!(challenge)))
            .into_response(),
    ))
}

#[server(prefix = "/fn", endpoint = "add-passkey", output = Browser)]
pub async fn add_passkey(name: String, passkey: PasskeyAnswer) -> Result<Reply, Failure> {
    let viewer = viewer().await?;
    viewer.gateway().add_passkey(&viewer.member, &name, &passkey).await?;
    Ok(Done::at("/account"))
}

#[server(prefix = "/fn", endpoint = "remove-passkey", output = Browser)]
pub async fn remove_passkey(id: String) -> Result<Reply, Failure> {
    let viewer = viewer().await?;
    viewer.gateway().remove_passkey(&viewer.member, &id).await?;
    Ok(Done::at("/account"))
}
