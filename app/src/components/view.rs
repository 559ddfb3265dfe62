use countersign_server::{gateway::QueueFilter, tenant::Tenant};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::link;

/// The queue's filters. They travel in links and forms, so that deciding stays inside them.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct View {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub sender: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub agent: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub group: String,
}

impl View {
    pub fn parse(query: Option<&str>) -> Self {
        serde_urlencoded::from_str(query.unwrap_or_default()).unwrap_or_default()
    }

    pub fn query(&self) -> String {
        serde_urlencoded::to_string(self).unwrap_or_default()
    }

    pub fn link_with(&self, path: &str, more: &[(&str, Option<String>)]) -> String {
        let own = [("sender", &self.sender), ("agent", &self.agent), ("group", &self.group)];
        let own = own.map(|(name, value)| (name, Some(value.clone()).filter(|value| !value.is_empty())));
        link(path, [&own[..], more].concat())
    }

    pub fn link_to(&self, id: Uuid) -> String {
        link(&format!("/proposals/{id}"), self)
    }

    /// Leads to whatever comes next after `id`.
    pub fn link_past(&self, id: Uuid, was_decided: bool) -> String {
        self.link_with("/next", &[("after", Some(id.to_string())), ("last", was_decided.then(|| id.to_string()))])
    }

    pub fn filter(&self, tenant: &Tenant) -> QueueFilter {
        // A name that is not known matches nothing.
        let chosen = |name: &str, id: Option<Uuid>| (!name.is_empty()).then(|| id.unwrap_or_default());
        QueueFilter {
            connection: chosen(&self.sender, tenant.connection_named(&self.sender).map(|connection| connection.id)),
            agent: chosen(&self.agent, tenant.agent_named(&self.agent).map(|agent| agent.id)),
            group: Some(self.group.replace('\0', "")).filter(|group| !group.is_empty()),
        }
    }
}
