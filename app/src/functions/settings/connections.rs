use countersign_server::{
    Error,
    gateway::{NewConnection, NewSender},
};
use leptos::prelude::*;

use super::{if_given, manager};
use crate::{
    components::{Tone, banner, form::Form},
    failure::Failure,
    pages::settings::{Done, Manager, connections, senders},
    reply::{Browser, Reply},
};

#[server(prefix = "/fn", endpoint = "save-sender", output = Browser)]
pub async fn save_sender(sender: NewSender, secret: String, refresh_token: String) -> Result<Reply, Failure> {
    let manager = manager().await?;
    match manager.gateway().save_sender(&manager.admin, &sender, if_given(secret), if_given(refresh_token)).await {
        Ok(voided) => Ok(Done::voiding(senders::TAB, voided)),
        Err(error) => {
            senders::detail(&manager, "Senders", &Form::grouped("sender", sender).refused(Some(error)), ().into_any())
                .await
        }
    }
}

#[server(prefix = "/fn", endpoint = "save-connection", output = Browser)]
pub async fn save_connection(connection: NewConnection, secret: String) -> Result<Reply, Failure> {
    let manager = manager().await?;
    match manager.gateway().save_connection(&manager.admin, &connection, if_given(secret)).await {
        Ok(saved) => Ok(Done::voiding(&format!("{}/{}", connections::TAB, saved.id), saved.voids_approvals)),
        Err(error) => {
            connections::detail(
                &manager,
                "Connections",
                &Form::grouped("connection", connection).refused(Some(error)),
                ().into_any(),
            )
            .await
        }
    }
}

fn tab_of(manager: &Manager, name: &str) -> &'static str {
    if manager.tenant().sender_with(name).is_some() { senders::TAB } else { connections::TAB }
}

#[server(prefix = "/fn", endpoint = "test-connection", output = Browser)]
pub async fn test_connection(name: String) -> Result<Reply, Failure> {
    let manager = manager().await?;
    let verdict = match manager.gateway().test_connection(&manager.admin, &name).await {
        Ok(words) => banner(Tone::Good, "It works.", words),
        Err(error @ (Error::Upstream(_) | Error::Conflict { .. })) => {
            banner(Tone::Bad, "It does not work.", error.to_string())
        }
        Err(error) => return Err(error.into()),
    };
    let tab = tab_of(&manager, &name);
    manager
        .show(Manager::frame(tab, &format!("Test of {name}"), view! { {verdict}<a class="button" href=tab>"Back"</a> }))
        .await
}

#[server(prefix = "/fn", endpoint = "remove-connection", output = Browser)]
pub async fn remove_connection(name: String) -> Result<Reply, Failure> {
    let manager = manager().await?;
    manager.gateway().remove_connection(&manager.admin, &name).await?;
    Ok(Done::at(tab_of(&manager, &name)))
}
