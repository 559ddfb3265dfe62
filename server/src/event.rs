//! The audit trail's events. They hold identities, digests and codes, and never content or secrets.

use countersign_domain::{Timestamp, authority::Authority, digest::Digest};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use uuid::Uuid;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Actor {
    Member(Uuid),
    Agent(Uuid),
    /// Whoever runs a command on the server.
    Operator,
    Policy,
    System,
}

impl Actor {
    pub fn member(self) -> Option<Uuid> {
        if let Self::Member(id) = self { Some(id) } else { None }
    }

    pub fn label(self, authority: &Authority) -> String {
        match self {
            Self::Member(id) => format!("member:{}", authority.member_name(id)),
            Self::Agent(id) => format!("agent:{}", authority.agent_name(id)),
            Self::Operator => "operator".to_owned(),
            Self::Policy => "policy".to_owned(),
            Self::System => "system".to_owned(),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Event {
    pub id: Uuid,
    pub tenant: Uuid,
    pub at: Timestamp,
    #[serde(rename = "type")]
    pub kind: String,
    pub actor: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proposal: Option<Uuid>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub detail: Map<String, Value>,
}

impl Event {
    /// The actor without its class.
    pub fn actor_name(&self) -> &str {
        self.actor.split_once(':').map_or(&self.actor, |(_, name)| name)
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.detail.get(key)?.as_str()
    }

    pub(crate) fn mac_subject(body: &str) -> Digest {
        Digest::of_fields(["countersign.event.v1", body])
    }
}

/// An event, with the words that go with it but stay out of the trail.
#[derive(Clone, Debug)]
pub struct Entry {
    pub event: Event,
    pub words: Option<String>,
    pub result: Option<Value>,
    /// Its proposal has been erased, so no more words are kept about it.
    pub(crate) is_mute: bool,
}

impl Entry {
    pub(crate) fn with(&mut self, key: &str, value: impl Serialize) -> &mut Self {
        let value = serde_json::to_value(value).expect("plain data serialises");
        if !value.is_null() {
            self.event.detail.insert(key.to_owned(), value);
        }
        self
    }

    pub(crate) fn under_policy(&mut self, authority: &Authority) -> &mut Self {
        self.with("policy_version", authority.policy_version).with("policy_sha256", authority.policy_sha256)
    }

    pub(crate) fn saying(&mut self, words: &str) -> &mut Self {
        // PostgreSQL's text cannot hold NUL, and a provider's words may.
        self.words = Some(words.trim().replace('\0', "\u{fffd}")).filter(|words| !words.is_empty() && !self.is_mute);
        self
    }
}
