//! The two ends of a trip to a tenant's OpenID Connect provider.

use axum::{extract::Query, http::header::REFRESH, response::IntoResponse};
use countersign_server::Error;
use leptos::prelude::*;
use serde::Deserialize;

use super::login;
use crate::{
    components::layout,
    reply::{Answer, Reply},
    viewer::Visitor,
};

/// A page, because the content security policy lets no form be redirected to another site.
pub fn leave_for(url: String) -> Reply {
    let body =
        view! { <h1>"Going to your provider"</h1><p><a class="button primary" href=url.clone()>"Continue"</a></p> };
    Reply(([(REFRESH, format!("0; url={url}"))], layout::plain("Single sign-on", body.into_any())).into_response())
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Return {
    state: String,
    code: Option<String>,
}

pub async fn callback(visitor: Visitor, Query(back): Query<Return>) -> Answer {
    let code = back.code.ok_or_else(|| Error::Forbidden("The provider did not sign you in.".to_owned()))?;
    let (proof, next) = visitor.gateway().finish_single_sign_on(&visitor.session, &back.state, code).await?;
    visitor.gateway().sign_in(&visitor.session, proof).await?;
    Ok(Reply::to(login::local(&next)))
}
