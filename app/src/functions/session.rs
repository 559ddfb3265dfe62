use countersign_server::auth::PasskeyAnswer;
use leptos::prelude::*;
use serde_json::json;
use uuid::Uuid;

use super::{client, visitor};
use crate::{
    components::form::Form,
    failure::Failure,
    pages::{login, sso, welcome},
    reply::{Browser, Reply},
};

#[server(prefix = "/fn", endpoint = "sign-in", output = Browser)]
pub async fn sign_in(email: String, password: String, #[server(default)] next: String) -> Result<Reply, Failure> {
    let visitor = visitor()?;
    match visitor.gateway().check_password(&email, password.into(), client()?).await {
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

#[server(prefix = "/fn", endpoint = "sign-in-with-passkey", output = Browser)]
pub async fn sign_in_with_passkey(passkey: PasskeyAnswer, next: String) -> Result<Reply, Failure> {
    let visitor = visitor()?;
    visitor.gateway().sign_in(&visitor.session, visitor.gateway().check_passkey(&passkey).await?).await?;
    Ok(Reply::to(login::local(&next)))
}

#[server(prefix = "/fn", endpoint = "single-sign-on", output = Browser)]
pub async fn single_sign_on(tenant: String, next: String) -> Result<Reply, Failure> {
    let visitor = visitor()?;
    Ok(match visitor.gateway().begin_single_sign_on(&visitor.session, &tenant, next.clone()).await {
        Ok(provider) => sso::leave_for(provider),
        Err(error) => login::render(&Form::new("sso", json!({"tenant": tenant})).refused(Some(error)), &next),
    })
}

#[server(prefix = "/fn", endpoint = "set-up", output = Browser)]
pub async fn set_up(token: String, tenant: String, email: String, password: String) -> Result<Reply, Failure> {
    let (visitor, form) = (visitor()?, Form::new("setup", json!({"tenant": tenant, "email": email})));
    match visitor.gateway().set_up(&token, &tenant, email, password.into()).await {
        Ok(proof) => visitor.gateway().sign_in(&visitor.session, proof).await?,
        Err(error) => return Ok(welcome::setup_form(&token, &form.refused(Some(error)))),
    }
    Ok(Reply::to("/settings"))
}

#[server(prefix = "/fn", endpoint = "join", output = Browser)]
pub async fn join(token: String, password: String) -> Result<Reply, Failure> {
    let visitor = visitor()?;
    match visitor.gateway().join(&token, password.into()).await {
        Ok(proof) => visitor.gateway().sign_in(&visitor.session, proof).await?,
        Err(error) => return welcome::join_form(&visitor, &token, &Form::new("join", ()).refused(Some(error))).await,
    }
    Ok(Reply::to("/"))
}
