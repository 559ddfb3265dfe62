//! Who is calling. Only this module makes the values that the gateway takes in place of ids.

mod links;
mod oidc;
mod passkeys;
mod password;
mod sessions;

use std::sync::Arc;

use countersign_domain::{
    authority::{AgentGrant, Grant, Role, Scope},
    digest::Digest,
};
pub use oidc::CALLBACK;
pub use passkeys::{Challenge, PasskeyAnswer};
pub use sessions::{SignIn, session_layer};
use uuid::Uuid;

use crate::{Error, Gateway, Result, event::Actor, lanes::spread, store, tenant::Tenant};

/// The holder of an agent key. No use case that decides takes one.
#[derive(Clone)]
#[non_exhaustive]
pub struct Agent {
    pub tenant: Arc<Tenant>,
    pub id: Uuid,
}

/// A signed-in person, in one tenant.
#[derive(Clone)]
pub struct Member {
    pub tenant: Arc<Tenant>,
    pub id: Uuid,
    signed_in_at: countersign_domain::Timestamp,
}

/// Someone who may change a tenant's settings: a signed-in admin, or the operator at the command line.
#[derive(Clone)]
#[non_exhaustive]
pub struct Admin {
    pub tenant: Arc<Tenant>,
    pub actor: Actor,
}

/// Someone who may read a tenant's audit trail.
#[derive(Clone)]
#[non_exhaustive]
pub struct Auditor {
    pub tenant: Arc<Tenant>,
    pub actor: Actor,
}

impl From<Admin> for Auditor {
    fn from(admin: Admin) -> Self {
        Self { tenant: admin.tenant, actor: admin.actor }
    }
}

impl Agent {
    pub fn grant(&self) -> &AgentGrant {
        &self.tenant.agents[&self.id]
    }

    pub(crate) fn require(&self, scope: Scope) -> Result<()> {
        let refusal = || {
            Error::Forbidden(format!(
                "This needs a key with the scope {scope}, and this key's is {}.",
                self.grant().scope
            ))
        };
        if self.grant().scope == scope { Ok(()) } else { Err(refusal()) }
    }
}

impl Member {
    pub fn grant(&self) -> &Grant {
        &self.tenant.grants[&self.id]
    }

    pub fn auditor(&self) -> Result<Auditor> {
        let may_audit = self.grant().has(Role::Auditor) || self.grant().has(Role::Admin);
        let auditor = may_audit.then(|| Auditor { tenant: self.tenant.clone(), actor: Actor::Member(self.id) });
        auditor.ok_or_else(|| Error::Forbidden("Only an admin or an auditor can see this.".to_owned()))
    }

    pub fn admin(&self) -> Result<Admin> {
        let admin = Admin { tenant: self.tenant.clone(), actor: Actor::Member(self.id) };
        admin.check_against(&self.tenant).map(|()| admin)
    }
}

impl Admin {
    pub(crate) fn system(tenant: Arc<Tenant>) -> Self {
        Self { tenant, actor: Actor::System }
    }

    pub(crate) fn check_against(&self, tenant: &Tenant) -> Result<()> {
        let is_admin =
            self.actor.member().is_none_or(|id| tenant.grants.get(&id).is_some_and(|grant| grant.has(Role::Admin)));
        if is_admin { Ok(()) } else { Err(Error::Forbidden("Only an admin can do this.".to_owned())) }
    }
}

impl Gateway {
    pub async fn agent_with_key(&self, key: &str) -> Result<Agent> {
        let hash = Digest::of(key);
        let holder = self.batched(
            |parts| &parts.key_lookups,
            spread(hash.0[0]),
            hash,
            |gateway, _, hashes| async move {
                let holders = store::agents::key_holders(&mut *gateway.store.db().await?, &hashes).await?;
                Ok(hashes.iter().map(|hash| holders.get(hash).copied().ok_or(Error::Unauthenticated)).collect())
            },
        );
        let holder = Some(holder.await?).filter(|holder| holder.is_trusted).ok_or(Error::Unavailable)?;
        let tenant = self.tenant_at(holder.tenant, holder.stamp, None).await?;
        tenant.live_agent(holder.agent).ok_or(Error::Unauthenticated)?;
        Ok(Agent { tenant, id: holder.agent })
    }

    /// For commands, like `operator`.
    pub async fn tenant_names(&self) -> Result<Vec<String>> {
        store::tenants::names(&mut *self.store.db().await?).await
    }

    /// For commands. Whoever can run them holds the keys and the database, so there is nothing further to prove.
    pub async fn operator(&self, slug: &str) -> Result<Admin> {
        let id = store::tenants::id_of(&mut *self.store.db().await?, &slug.trim().to_lowercase()).await?;
        let id = id.ok_or_else(|| {
            Error::NotFound(format!("There is no tenant named {slug}. `countersign tenant list` shows those there are, and `tenant add` adds one."))
        })?;
        Ok(Admin { tenant: self.tenant(id).await?, actor: Actor::Operator })
    }
}
