//! Who may do what in one tenant, at one moment.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};
use uuid::Uuid;

use crate::{
    connection::{Connection, Sender},
    email::domain_of,
    policy::Policy,
    proposal::Kind,
};

/// Removed members, agents and connections stay, marked, so that old records can still name them.
#[derive(Debug, Default)]
pub struct Authority {
    pub tenant: Uuid,
    pub slug: String,
    pub paused: bool,
    pub policy: Policy,
    pub policy_version: i32,
    pub policy_sha256: crate::digest::Digest,
    pub grants: BTreeMap<Uuid, Grant>,
    pub agents: BTreeMap<Uuid, AgentGrant>,
    pub connections: BTreeMap<Uuid, Connection>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    Reviewer,
    Admin,
    Auditor,
}

/// One membership. A person who is removed and added again gets a new one, so old approvals stay void.
#[derive(Clone, Debug)]
pub struct Grant {
    pub id: Uuid,
    pub email: String,
    pub roles: Vec<Role>,
    pub groups: Vec<String>,
    /// Rises to end every sign-in made so far.
    pub epoch: i32,
    pub removed: bool,
}

impl Grant {
    pub fn has(&self, role: Role) -> bool {
        !self.removed && self.roles.contains(&role)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Scope {
    Propose,
    ReportTargets,
}

#[derive(Clone, Debug)]
pub struct AgentGrant {
    pub id: Uuid,
    pub name: String,
    pub scope: Scope,
    pub rights: Rights,
    pub paused: bool,
    pub revoked: bool,
}

/// What an agent may propose.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rights {
    /// `None` is every kind.
    pub kinds: Option<BTreeSet<Kind>>,
    /// `None` is every sender, later ones too.
    pub senders: Option<BTreeSet<Uuid>>,
    /// Other connections are only ever granted by name, each with all its tools or with some.
    pub connections: BTreeMap<Uuid, Option<BTreeSet<String>>>,
}

impl Rights {
    pub fn has_kind(&self, kind: Kind) -> bool {
        self.kinds.as_ref().is_none_or(|kinds| kinds.contains(&kind))
    }

    pub fn has_connection(&self, connection: &Connection) -> bool {
        match connection.sender() {
            Some(_) => self.senders.as_ref().is_none_or(|senders| senders.contains(&connection.id)),
            None => self.connections.contains_key(&connection.id),
        }
    }

    pub fn has_tool(&self, connection: Uuid, tool: &str) -> bool {
        self.connections.get(&connection).and_then(Option::as_ref).is_none_or(|tools| tools.contains(tool))
    }
}

impl Authority {
    pub fn live_connections(&self) -> impl Iterator<Item = &Connection> {
        self.connections.values().filter(|connection| !connection.removed)
    }

    pub fn connection_named(&self, name: &str) -> Option<&Connection> {
        self.live_connections().find(|connection| connection.name.eq_ignore_ascii_case(name))
    }

    pub fn live_senders(&self) -> impl Iterator<Item = &Sender> {
        self.live_connections().filter_map(Connection::sender)
    }

    pub fn sender_with(&self, address: &str) -> Option<&Sender> {
        self.connection_named(address)?.sender()
    }

    pub fn may_propose(&self, agent: Uuid, kind: Kind) -> bool {
        self.live_agent(agent).is_some_and(|agent| agent.rights.has_kind(kind))
    }

    pub fn live_agent(&self, id: Uuid) -> Option<&AgentGrant> {
        self.agents.get(&id).filter(|agent| !agent.revoked)
    }

    pub fn agent_named(&self, name: &str) -> Option<&AgentGrant> {
        self.agents.values().find(|agent| !agent.revoked && agent.name.eq_ignore_ascii_case(name))
    }

    pub fn members(&self) -> impl Iterator<Item = &Grant> {
        self.grants.values().filter(|grant| !grant.removed)
    }

    pub fn member_with(&self, email: &str) -> Option<&Grant> {
        self.members().find(|grant| grant.email.eq_ignore_ascii_case(email))
    }

    pub fn connection_name(&self, id: Uuid) -> &str {
        self.connections.get(&id).map_or("an unknown connection", |connection| &connection.name)
    }

    pub fn reviewers(&self) -> impl Iterator<Item = &Grant> {
        self.grants.values().filter(|grant| grant.has(Role::Reviewer))
    }

    pub fn own_domains(&self) -> BTreeSet<&str> {
        self.live_senders().map(|sender| domain_of(&sender.mailbox.address)).collect()
    }

    pub fn member_name(&self, id: Uuid) -> &str {
        self.grants.get(&id).map_or("an unknown member", |grant| &grant.email)
    }

    pub fn agent_name(&self, id: Uuid) -> &str {
        self.agents.get(&id).map_or("an unknown agent", |agent| &agent.name)
    }
}
