use countersign_domain::{
    authority::{Grant, Role},
    email::Mailbox,
};
use secrecy::SecretString;
use uuid::Uuid;

use super::{Gateway, plain_name, work::Work};
use crate::{Error, Result, auth::Admin, event::Actor, store};

pub struct NewMember {
    pub email: String,
    pub roles: Vec<Role>,
    pub groups: Vec<String>,
}

impl NewMember {
    pub(super) fn into_grant(self) -> Result<Grant> {
        let email = Mailbox::parse(&self.email).map_err(|fix| Error::invalid("email", fix))?.address.to_lowercase();
        let roles: Vec<_> =
            <Role as strum::VariantArray>::VARIANTS.iter().copied().filter(|role| self.roles.contains(role)).collect();
        if roles.is_empty() {
            return Err(Error::invalid("roles", "Choose at least one role."));
        }
        let named = self.groups.iter().flat_map(|list| list.split(',')).filter(|name| !name.trim().is_empty());
        let groups: std::collections::BTreeSet<_> =
            named.map(|name| plain_name("groups", name)).collect::<Result<_>>()?;
        Ok(Grant { id: Uuid::now_v7(), email, roles, groups: groups.into_iter().collect(), epoch: 0, removed: false })
    }
}

impl Gateway {
    pub async fn add_member(&self, admin: &Admin, member: NewMember, password: SecretString) -> Result<()> {
        let grant = member.into_grant()?;
        let hash = self.hash_new_password(&grant.email, password).await?;
        let mut work = self.change(admin).await?;
        work.add_member(admin.actor, &grant, Some(&hash)).await?;
        work.commit().await.map(drop)
    }

    /// Ends their sign-ins.
    pub async fn set_password(&self, admin: &Admin, email: &str, password: SecretString) -> Result<()> {
        let hash = self.hash_new_password(&email.trim().to_lowercase(), password).await?;
        let mut work = self.change(admin).await?;
        let grant = work.member_with(email)?;
        store::members::set_password(&mut work.db, admin.tenant.tenant, grant.id, Some(&hash)).await?;
        work.record(admin.actor, "member.password_set").with("email", &grant.email);
        work.commit().await.map(drop)
    }

    /// Ends their sign-ins, and voids every approval of theirs that has not been used.
    pub async fn remove_member(&self, admin: &Admin, email: &str) -> Result<()> {
        let mut work = self.change(admin).await?;
        let grant = work.member_with(email)?;
        work.keep_an_admin(&grant)?;
        store::members::remove(&mut work.db, admin.tenant.tenant, grant.id).await?;
        work.record(admin.actor, "member.removed").with("email", &grant.email).with("grant", grant.id);
        work.commit().await.map(drop)
    }
}

impl Work<'_> {
    pub(super) async fn add_member(&mut self, actor: Actor, grant: &Grant, password_hash: Option<&str>) -> Result<()> {
        if self.tenant.member_with(&grant.email).is_some() {
            return Err(Error::invalid("email", format!("{} is a member already.", grant.email)));
        }
        store::members::insert(&mut self.db, self.tenant.tenant, grant, password_hash).await?;
        self.record_grant(actor, "member.added", grant);
        Ok(())
    }

    pub(super) fn record_grant(&mut self, actor: Actor, kind: &str, grant: &Grant) {
        let roles: Vec<_> = grant.roles.iter().map(Role::to_string).collect();
        self.record(actor, kind)
            .with("email", &grant.email)
            .with("grant", grant.id)
            .with("roles", roles)
            .with("groups", &grant.groups);
    }

    pub(super) fn member_with(&self, email: &str) -> Result<Grant> {
        let unknown =
            || Error::NotFound(format!("{email} is not a member of {}. Check the address.", self.tenant.slug));
        self.tenant.member_with(email.trim()).cloned().ok_or_else(unknown)
    }

    pub(super) fn keep_an_admin(&self, leaving: &Grant) -> Result<()> {
        let is_last = leaving.has(Role::Admin)
            && !self.tenant.members().any(|other| other.has(Role::Admin) && other.id != leaving.id);
        if is_last {
            Err(Error::conflict(format!("{} is the last admin. Make someone else an admin first.", leaving.email)))
        } else {
            Ok(())
        }
    }
}
