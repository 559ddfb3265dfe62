//! Who may do what in one tenant, at one moment.

use std::collections::{BTreeMap, BTreeSet};

use strum::{Display, EnumString, IntoStaticStr};
use uuid::Uuid;

use crate::{
    connection::{Connection, Sender},
    email::domain_of,
    policy::Policy,
};

/// Removed members, agents and connections stay, marked, so that old records can still name them.
#[derive(Debug, Default)]
pub struct Authority {
    pub tenant: Uuid,
    pub slug: String,
    pub paused: bool,
    pub policy: Policy,
    pub policy_version: i32,
    pub grants: BTreeMap<Uuid, Grant>,
    pub agents: BTreeMap<Uuid, AgentGrant>,
    pub connections: BTreeMap<Uuid, Connection>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, IntoStaticStr)]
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
    pub revoked: bool,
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

    pub fn live_agent(&self, id: Uuid) -> Option<&AgentGrant> {
        self.agents.get(&id).filter(|agent| !agent.revoked)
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
