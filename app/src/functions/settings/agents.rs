use std::{
    collections::{BTreeMap, BTreeSet},
    str::FromStr,
    time::Duration,
};

use countersign_domain::authority::{Rights, Scope};
use leptos::prelude::*;
use serde_json::json;
use uuid::Uuid;

use super::manager;
use crate::{
    components::form::Form,
    failure::Failure,
    pages::settings::{
        Done,
        agents::{self, TAB},
    },
    reply::{Browser, Reply},
};

/// The tick that grants every kind, or every sender.
pub const ANY: &str = "any";

fn key_advice(name: &str) -> String {
    format!("This is the key of {name}, to be sent as a bearer token.")
}

#[server(prefix = "/fn", endpoint = "add-agent", output = Browser)]
pub async fn add_agent(name: String, scope: String) -> Result<Reply, Failure> {
    let (manager, form) = (manager().await?, Form::new("agent", json!({"name": name, "scope": scope})));
    match manager.gateway().add_agent(&manager.admin, &name, scope.parse().unwrap_or(Scope::Propose)).await {
        Ok(key) => manager.reveal(TAB, "The agent's key", key_advice(&name), key.0).await,
        Err(error) => agents::list(&manager, &form.refused(Some(error)), ().into_any()).await,
    }
}

#[server(prefix = "/fn", endpoint = "rotate-agent-key", output = Browser)]
pub async fn rotate_agent_key(name: String, hours: u8) -> Result<Reply, Failure> {
    let manager = manager().await?;
    let key = manager.gateway().rotate_agent_key(&manager.admin, &name, Duration::from_hours(hours.into())).await?;
    manager.reveal(TAB, "The agent's key", key_advice(&name), key.0).await
}

/// A named choice narrows "any", which is what someone who ticks one without unticking the other means.
fn chosen<T: FromStr + Ord>(ticked: &[String]) -> Option<BTreeSet<T>> {
    (ticked != [ANY]).then(|| ticked.iter().flat_map(|value| value.parse()).collect())
}

#[server(prefix = "/fn", endpoint = "set-agent-rights", output = Browser)]
pub async fn set_agent_rights(
    name: String,
    #[server(default)] kinds: Vec<String>,
    #[server(default)] senders: Vec<String>,
    #[server(default)] connections: Vec<String>,
) -> Result<Reply, Failure> {
    let (manager, mut granted) = (manager().await?, BTreeMap::<Uuid, Option<BTreeSet<String>>>::new());
    for ticked in &connections {
        let (id, tool) = ticked.split_once('/').map_or((ticked.as_str(), None), |(id, tool)| (id, Some(tool)));
        let tools = granted.entry(id.parse().unwrap_or_default()).or_default();
        if let Some(tool) = tool {
            tools.get_or_insert_default().insert(tool.to_owned());
        }
    }
    manager
        .gateway()
        .set_agent_rights(
            &manager.admin,
            &name,
            Rights { kinds: chosen(&kinds), senders: chosen(&senders), connections: granted },
        )
        .await?;
    Ok(Done::at(&format!("{TAB}/{}", manager.tenant().agent_named(&name).map(|agent| agent.id).unwrap_or_default())))
}

#[server(prefix = "/fn", endpoint = "set-agent-paused", output = Browser)]
pub async fn set_agent_paused(name: String, paused: bool) -> Result<Reply, Failure> {
    let manager = manager().await?;
    manager.gateway().pause_agent(&manager.admin, &name, paused).await?;
    Ok(Done::at(TAB))
}

#[server(prefix = "/fn", endpoint = "revoke-agent", output = Browser)]
pub async fn revoke_agent(name: String) -> Result<Reply, Failure> {
    let manager = manager().await?;
    manager.gateway().revoke_agent(&manager.admin, &name).await?;
    Ok(Done::at(TAB))
}
