//! One-time links: for the first admin, for an invitation, and for a forgotten password.

use std::time::Duration;

use countersign_domain::authority::{Grant, Role};
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::SignIn;
use crate::{
    Error, Gateway, Result,
    event::Actor,
    gateway::NewMember,
    store::{self, Db, Gate, tokens::Meaning},
};

#[derive(Serialize, Deserialize)]
struct FirstRun;

impl Meaning for FirstRun {
    const PREFIX: &str = "setup";
    const LIFETIME: Duration = Duration::from_secs(24 * 3600);
}

#[derive(Serialize, Deserialize)]
struct Welcome {
    tenant: Uuid,
    member: Uuid,
    /// Setting a password in any other way ends the link.
    epoch: i32,
}

impl Meaning for Welcome {
    const PREFIX: &str = "join";
    const LIFETIME: Duration = Duration::from_secs(3 * 24 * 3600);
}

fn spent() -> Error {
    Error::NotFound("This link has been used, has expired, or has been replaced. Ask for a new one.".to_owned())
}

impl Gateway {
    /// `None` once there is a tenant.
    pub async fn first_run_link(&self) -> Result<Option<String>> {
        let mut db = self.store.db().await?;
        if !store::tenants::all(&mut db).await?.is_empty() {
            return Ok(None);
        }
        let token = store::tokens::issue(&mut db, Uuid::new_v4(), &FirstRun).await?;
        Ok(Some(self.settings.link(&format!("/setup?token={token}"))))
    }

    pub async fn check_first_run(&self, token: &str) -> Result<()> {
        let mut db = self.store.db().await?;
        let is_open = store::tokens::peek::<FirstRun>(&mut db, token).await?.is_some()
            && store::tenants::all(&mut db).await?.is_empty();
        if is_open { Ok(()) } else { Err(spent()) }
    }

    /// Makes the first tenant and its admin.
    pub async fn set_up(&self, token: &str, slug: &str, email: String, password: SecretString) -> Result<SignIn> {
        self.check_first_run(token).await?;
        let grant = NewMember { email, roles: vec![Role::Reviewer, Role::Admin], groups: Vec::new() }.into_grant()?;
        let hash = self.hash_new_password(&grant.email, password).await?;
        let mut work = self.begin_tenant(slug).await?;
        store::tokens::take::<FirstRun>(&mut work.db, token).await?.ok_or_else(spent)?;
        work.add_member(Actor::Operator, &grant, Some(&hash)).await?;
        let sign_in = SignIn::to_one(work.id(), &grant, "link");
        work.commit().await.map(|_| sign_in)
    }

    pub(crate) async fn issue_welcome(&self, db: &mut Db, tenant: Uuid, grant: &Grant) -> Result<String> {
        let token =
            store::tokens::issue(db, grant.id, &Welcome { tenant, member: grant.id, epoch: grant.epoch }).await?;
        Ok(self.settings.link(&format!("/join?token={token}")))
    }

    /// The tenant's name and the address that a link is for. Looking does not use it up.
    pub async fn link_holder(&self, token: &str) -> Result<(String, String)> {
        let welcome: Welcome = store::tokens::peek(&mut *self.store.db().await?, token).await?.ok_or_else(spent)?;
        let tenant = self.tenant(welcome.tenant).await?;
        Ok((tenant.slug.clone(), tenant.seated(welcome.member, welcome.epoch).ok_or_else(spent)?.email.clone()))
    }

    /// Sets the password, and ends the member's other sign-ins and passkeys.
    pub async fn join(&self, token: &str, password: SecretString) -> Result<SignIn> {
        let hash = self.hash_new_password(&self.link_holder(token).await?.1, password).await?;
        let welcome: Welcome = store::tokens::peek(&mut *self.store.db().await?, token).await?.ok_or_else(spent)?;
        let mut work = self.work(welcome.tenant, Gate::Exclusive).await?;
        store::tokens::take::<Welcome>(&mut work.db, token).await?.ok_or_else(spent)?;
        let mut grant = work.tenant.seated(welcome.member, welcome.epoch).ok_or_else(spent)?.clone();
        grant.epoch = work.set_password(Actor::Member(grant.id), &grant, &hash).await?;
        store::passkeys::delete(&mut work.db, welcome.tenant, grant.id, None).await?;
        work.commit().await.map(|_| SignIn::to_one(welcome.tenant, &grant, "link"))
    }
}
