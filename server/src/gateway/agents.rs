use std::{collections::HashMap, time::Duration};

use countersign_domain::{
    Timestamp,
    authority::{AgentGrant, Rights, Scope},
    digest::Digest,
};
use uuid::Uuid;

use super::{Gateway, plain_name, work::Work};
use crate::{Error, Result, auth::Admin, keys::new_token, store};

/// Shown once. Only its hash is kept.
pub struct AgentKey(pub String);

impl Gateway {
    pub async fn add_agent(&self, admin: &Admin, name: &str, scope: Scope) -> Result<AgentKey> {
        let (name, mut work) = (plain_name("name", name)?, self.change(admin).await?);
        if work.tenant.agent_named(&name).is_some() {
            return Err(Error::invalid(
                "name",
                format!("There is an agent named {name} already. Choose another name, or rotate its key."),
            ));
        }
        let agent =
            AgentGrant { id: Uuid::now_v7(), name, scope, rights: Rights::default(), paused: false, revoked: false };
        work.save_agent(admin, "agent.added", &agent).await?;
        let key = work.issue_key(&agent, Duration::ZERO).await?;
        work.commit().await.map(|_| key)
    }

    /// The old key goes on working for `overlap`.
    pub async fn rotate_agent_key(&self, admin: &Admin, name: &str, overlap: Duration) -> Result<AgentKey> {
        let mut work = self.change(admin).await?;
        let agent = work.agent_named(name)?;
        let key = work.issue_key(&agent, overlap).await?;
        work.record(admin.actor, "agent.key_rotated")
            .with("name", &agent.name)
            .with("overlap_seconds", overlap.as_secs());
        work.commit().await.map(|_| key)
    }

    pub async fn revoke_agent(&self, admin: &Admin, name: &str) -> Result<()> {
        self.alter_agent(admin, name, "agent.revoked", |agent| agent.revoked = true).await
    }

    pub async fn pause_agent(&self, admin: &Admin, name: &str, paused: bool) -> Result<()> {
        self.alter_agent(admin, name, if paused { "agent.paused" } else { "agent.resumed" }, |agent| {
            agent.paused = paused
        })
        .await
    }

    pub async fn set_agent_rights(&self, admin: &Admin, name: &str, rights: Rights) -> Result<()> {
        self.alter_agent(admin, name, "agent.rights_changed", |agent| agent.rights = rights).await
    }

    pub async fn agent_last_uses(&self, admin: &Admin) -> Result<HashMap<Uuid, Timestamp>> {
        store::agents::last_uses(&mut *self.store.db().await?, admin.tenant.tenant).await
    }

    async fn alter_agent(
        &self,
        admin: &Admin,
        name: &str,
        event: &str,
        alter: impl FnOnce(&mut AgentGrant),
    ) -> Result<()> {
        let mut work = self.change(admin).await?;
        let mut agent = work.agent_named(name)?;
        alter(&mut agent);
        work.save_agent(admin, event, &agent).await?;
        work.commit().await.map(drop)
    }
}

impl Work<'_> {
    pub(super) fn agent_named(&self, name: &str) -> Result<AgentGrant> {
        let unknown = || Error::NotFound(format!("{} has no agent named {name}. Check the name.", self.tenant.slug));
        self.tenant.agent_named(name.trim()).cloned().ok_or_else(unknown)
    }

    pub(super) async fn save_agent(&mut self, admin: &Admin, event: &str, agent: &AgentGrant) -> Result<()> {
        self.record(admin.actor, event)
            .with("name", &agent.name)
            .with("id", agent.id)
            .with("scope", agent.scope.to_string())
            .with("rights", &agent.rights);
        store::agents::save(&mut self.db, self.tenant.tenant, agent).await
    }

    async fn issue_key(&mut self, agent: &AgentGrant, overlap: Duration) -> Result<AgentKey> {
        let key = new_token("csk");
        store::agents::add_key(&mut self.db, self.tenant.tenant, agent.id, Digest::of(&key), self.now + overlap)
            .await?;
        Ok(AgentKey(key))
    }
}
