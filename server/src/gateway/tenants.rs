use uuid::Uuid;

use super::{Gateway, plain_name, work::Work};
use crate::{
    Error, Result,
    auth::Admin,
    event::Actor,
    store::{self, Gate},
};

/// How far a tenant has come from an empty start.
pub struct Progress {
    pub has_proposal: bool,
    pub has_success: bool,
    pub has_reported_target: bool,
}

impl Gateway {
    pub async fn progress(&self, admin: &Admin) -> Result<Progress> {
        let (mut db, tenant) = (self.store.db().await?, admin.tenant.tenant);
        Ok(Progress {
            has_proposal: !store::search::find(&mut db, tenant, &[], None, Uuid::max(), 1).await?.is_empty(),
            has_success: !store::search::find(&mut db, tenant, &[], Some("succeeded"), Uuid::max(), 1)
                .await?
                .is_empty(),
            has_reported_target: store::targets::any_reported(&mut db, tenant).await?,
        })
    }

    pub async fn add_tenant(&self, slug: &str) -> Result<()> {
        self.begin_tenant(slug).await?.commit().await.map(drop)
    }

    pub(crate) async fn begin_tenant(&self, slug: &str) -> Result<Work<'_>> {
        let (id, slug) = (Uuid::now_v7(), plain_name("tenant", slug)?);
        let mut db = self.store.begin(id, Gate::Exclusive, &[]).await?;
        if !store::tenants::insert(&mut db, id, &slug).await? {
            return Err(Error::invalid(
                "tenant",
                format!("There is a tenant named {slug} already. Choose another name."),
            ));
        }
        let (mut work, _) = Work::after_locks(self, db, id, &[], store::cases::Payloads::None).await?;
        work.changes_authority = true;
        work.record(Actor::Operator, "tenant.added").with("name", slug);
        Ok(work)
    }

    /// Once a pause returns, nothing more is claimed. What has been claimed already runs to its end.
    pub async fn set_paused(&self, admin: &Admin, paused: bool) -> Result<()> {
        let mut work = self.change(admin).await?;
        if work.tenant.paused != paused {
            store::tenants::set_paused(&mut work.db, admin.tenant.tenant, paused, None).await?;
            work.record(admin.actor, if paused { "tenant.paused" } else { "tenant.resumed" });
        }
        work.commit().await.map(drop)
    }
}
