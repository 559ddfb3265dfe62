//! A restored database brings back approvals that were used and rights that were revoked.

use countersign_domain::status::{ReasonCode, Status};
use uuid::Uuid;

use super::{Gateway, work::Work};
use crate::{
    Result,
    event::Actor,
    store::{self, attempts::Ending},
};

const BATCH: i64 = 1000;

impl Gateway {
    /// For a restore that leaves no trace, such as a snapshot of the whole disk.
    pub async fn declare_restored(&self) -> Result<()> {
        store::installation::declare_restored(&mut *self.store.db().await?).await?;
        self.recover_if_restored().await
    }

    /// Until this has finished, every other transaction on every node is refused. If it is cut short, it runs again.
    pub(crate) async fn recover_if_restored(&self) -> Result<()> {
        let mut db = self.store.db().await?;
        store::installation::look_for_restore(&mut db, self.store.send_mark.read()).await?;
        if !store::installation::is_restored(&mut db).await? {
            return Ok(());
        }
        tracing::warn!(
            "the database has been restored: holding unfinished proposals, pausing tenants and ending sign-ins"
        );
        for tenant in store::tenants::all(&mut db).await? {
            while self.hold_some(tenant).await? {}
        }
        store::sessions::delete_all(&mut db).await?;
        store::tokens::delete_all(&mut db).await?;
        store::installation::trust_again(&mut db).await
    }

    /// Returns true while there is more to hold.
    async fn hold_some(&self, tenant: Uuid) -> Result<bool> {
        let mut work = Work::for_recovery(self, tenant).await?;
        // Another node may have finished the recovery, and work may have begun again.
        if !store::installation::is_restored(&mut work.db).await? {
            return Ok(false);
        }
        let ids =
            store::states::ids_with(&mut work.db, tenant, &["pending", "approved", "executing"], Uuid::nil(), BATCH)
                .await?;
        for mut case in store::cases::load(&mut work.db, &work.tenant, &ids).await?.into_values() {
            let event =
                work.shift(&mut case, Status::Held, Some(ReasonCode::DatabaseRestored.into()), Actor::System).event.id;
            work.changes.endings.insert(case.id(), (Ending::Uncertain, event));
        }
        if ids.is_empty() {
            store::states::cancel_replays(&mut work.db, tenant).await?;
            store::tenants::set_paused(&mut work.db, tenant, true, Some(work.now)).await?;
            work.record(Actor::System, "tenant.restored");
        }
        work.commit().await?;
        Ok(!ids.is_empty())
    }
}
