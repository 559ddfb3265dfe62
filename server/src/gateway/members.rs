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
    pub(crate) fn into_grant(self) -> Result<Grant> {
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

    /// Adds a member without a password, and returns the one-time link at which they choose theirs.
    pub async fn invite_member(&self, admin: &Admin, member: NewMember) -> Result<String> {
        let (grant, mut work) = (member.into_grant()?, self.change(admin).await?);
        work.add_member(admin.actor, &grant, None).await?;
        let link = self.issue_welcome(&mut work.db, admin.tenant.tenant, &grant).await?;
        work.commit().await.map(|_| link)
    }

    /// Those who have not taken up their invitation, or use only single sign-on.
    pub async fn members_without_password(&self, admin: &Admin) -> Result<Vec<Uuid>> {
        store::members::without_password(&mut *self.store.db().await?, admin.tenant.tenant).await
    }

    /// A one-time link at which the member chooses a new password, for this tenant only.
    pub async fn reset_link(&self, admin: &Admin, email: &str) -> Result<String> {
        let mut work = self.change(admin).await?;
        let grant = work.member_with(email)?;
        let link = self.issue_welcome(&mut work.db, admin.tenant.tenant, &grant).await?;
        work.record(admin.actor, "member.reset_link_made").with("email", &grant.email);
        work.commit().await.map(|_| link)
    }

    /// Taking a reviewer's role or group away makes a new grant, so that giving it back revives no approval.
    pub async fn change_member(&self, admin: &Admin, member: NewMember) -> Result<()> {
        let (mut new, mut work) = (member.into_grant()?, self.change(admin).await?);
        let old = work.member_with(&new.email)?;
        if !new.has(Role::Admin) {
            work.keep_an_admin(&old)?;
        }
        if old.has(Role::Reviewer)
            && !(new.has(Role::Reviewer) && old.groups.iter().all(|group| new.groups.contains(group)))
        {
            store::members::succeed(&mut work.db, admin.tenant.tenant, old.id, &new).await?;
        } else {
            new.id = old.id;
            store::members::update(&mut work.db, admin.tenant.tenant, &new).await?;
        }
        work.record_grant(admin.actor, "member.changed", &new);
        work.commit().await?;
        if new.id == old.id { Ok(()) } else { self.sort_queue_again(admin.tenant.tenant).await }
    }

    /// Ends their sign-ins.
    pub async fn set_password(&self, admin: &Admin, email: &str, password: SecretString) -> Result<()> {
        let hash = self.hash_new_password(&email.trim().to_lowercase(), password).await?;
        let mut work = self.change(admin).await?;
        let grant = work.member_with(email)?;
        work.set_password(admin.actor, &grant, &hash).await?;
        work.commit().await.map(drop)
    }

    /// Ends their sign-ins, and voids every approval of theirs that has not been used.
    pub async fn remove_member(&self, admin: &Admin, email: &str) -> Result<()> {
        let mut work = self.change(admin).await?;
        let grant = work.member_with(email)?;
        work.keep_an_admin(&grant)?;
        store::members::remove(&mut work.db, admin.tenant.tenant, grant.id).await?;
        store::passkeys::delete(&mut work.db, admin.tenant.tenant, grant.id, None).await?;
        work.record(admin.actor, "member.removed").with("email", &grant.email).with("grant", grant.id);
        work.commit().await?;
        self.sort_queue_again(admin.tenant.tenant).await
    }
}

impl Work<'_> {
    pub(crate) async fn add_member(&mut self, actor: Actor, grant: &Grant, password_hash: Option<&str>) -> Result<()> {
        if self.tenant.member_with(&grant.email).is_some() {
            return Err(Error::invalid(
                "email",
                format!("{} is a member already. Change their roles and groups under Settings → Members.", grant.email),
            ));
        }
        store::members::insert(&mut self.db, self.tenant.tenant, grant, password_hash).await?;
        self.record_grant(actor, "member.added", grant);
        Ok(())
    }

    /// Returns the epoch that sign-ins must have from now on.
    pub(crate) async fn set_password(&mut self, actor: Actor, grant: &Grant, hash: &str) -> Result<i32> {
        self.record(actor, "member.password_set").with("email", &grant.email);
        store::members::set_password(&mut self.db, self.tenant.tenant, grant.id, hash).await
    }

    fn record_grant(&mut self, actor: Actor, kind: &str, grant: &Grant) {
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
