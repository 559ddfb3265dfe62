use countersign_server::Error;
use leptos::prelude::*;
use serde_json::json;
use uuid::Uuid;

use super::{Client, visitor};
use crate::{
    components::form::Form,
    failure::Failure,
    pages::login,
    reply::{Browser, Reply},
};

#[server(prefix = "/fn", endpoint = "sign-in", output = Browser)]
pub async fn sign_in(email: String, password: String, #[server(default)] next: String) -> Result<Reply, Failure> {
    let (visitor, Client(client)) = (visitor()?, use_context().ok_or(Error::Internal)?);
    match visitor.gateway().check_password(&email, password.into(), client).await {
        Ok(proof) => visitor.gateway().sign_in(&visitor.session, proof).await?,
        Err(error) => {
            return Ok(login::render(&Form::new("login", json!({"email": email})).refused(Some(error)), &next));
        }
    }
    Ok(Reply::to(login::local(&next)))
}

#[server(prefix = "/fn", endpoint = "sign-out", output = Browser)]
pub async fn sign_out() -> Result<Reply, Failure> {
    let visitor = visitor()?;
    visitor.gateway().sign_out(&visitor.session).await?;
    Ok(Reply::to("/login"))
}

#[server(prefix = "/fn", endpoint = "switch-tenant", output = Browser)]
pub async fn switch_tenant(tenant: Uuid, next: String) -> Result<Reply, Failure> {
    let visitor = visitor()?;
    visitor.gateway().switch_tenant(&visitor.session, tenant).await?;
    Ok(Reply::to(login::local(&next)))
}
