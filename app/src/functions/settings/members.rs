use countersign_server::gateway::NewMember;
use leptos::prelude::*;
use serde_json::json;

use super::manager;
use crate::{
    components::form::Form,
    failure::Failure,
    pages::settings::{
        Done,
        members::{self, TAB},
    },
    reply::{Browser, Reply},
};

fn typed(email: &str, roles: &[String], groups: String) -> (NewMember, Form) {
    let form = Form::new("member", json!({"email": email, "roles": roles, "groups": groups}));
    (
        NewMember {
            email: email.to_owned(),
            roles: roles.iter().flat_map(|role| role.parse()).collect(),
            groups: vec![groups],
        },
        form,
    )
}

fn link_advice(email: &str) -> String {
    format!("Send this link to {email}. It works once, for three days, and lets them choose a password.")
}

#[server(prefix = "/fn", endpoint = "invite-member", output = Browser)]
pub async fn invite_member(
    email: String,
    #[server(default)] roles: Vec<String>,
    groups: String,
) -> Result<Reply, Failure> {
    let (manager, (member, form)) = (manager().await?, typed(&email, &roles, groups));
    match manager.gateway().invite_member(&manager.admin, member).await {
        Ok(link) => manager.reveal(TAB, "Invitation link", link_advice(&email), link).await,
        Err(error) => members::list(&manager, &form.refused(Some(error)), ().into_any()).await,
    }
}

#[server(prefix = "/fn", endpoint = "change-member", output = Browser)]
pub async fn change_member(
    email: String,
    #[server(default)] roles: Vec<String>,
    groups: String,
) -> Result<Reply, Failure> {
    let (manager, (member, form)) = (manager().await?, typed(&email, &roles, groups));
    match manager.gateway().change_member(&manager.admin, member).await {
        Ok(()) => Ok(Done::at(TAB)),
        Err(error) => members::detail(&manager, &email, &form.refused(Some(error))).await,
    }
}

#[server(prefix = "/fn", endpoint = "make-reset-link", output = Browser)]
pub async fn make_reset_link(email: String) -> Result<Reply, Failure> {
    let manager = manager().await?;
    manager
        .reveal(TAB, "Reset link", link_advice(&email), manager.gateway().reset_link(&manager.admin, &email).await?)
        .await
}

#[server(prefix = "/fn", endpoint = "remove-member", output = Browser)]
pub async fn remove_member(email: String) -> Result<Reply, Failure> {
    let manager = manager().await?;
    manager.gateway().remove_member(&manager.admin, &email).await?;
    Ok(Done::at(TAB))
}
