//! What time alone changes.

use std::{
    collections::BTreeMap,
    time::{Duration, SystemTime},
};

use countersign_domain::{
    connection::Recovery,
    outcome::{Outcome, Ticket},
    status::{ReasonCode, Status},
};
use uuid::Uuid;

use super::Gateway;
use crate::{
    Result,
    event::Actor,
    store::{self, Gate, attempts::LEASE},
};

const BATCH: usize = 500;
const RENEW_AFTER: Duration = Duration::from_secs(2);
const DELIVERY_LOG: Duration = Duration::from_secs(30 * 24 * 3600);

impl Gateway {
    /// Ends what has expired, and gives up for lost the attempts whose lease has run out.
    pub(crate) async fn sweep(&self) -> Result<()> {
        loop {
            let overdue = store::states::overdue(&mut *self.store.db().await?, BATCH as i64).await?;
            let mut by_tenant = BTreeMap::<_, Vec<_>>::new();
            overdue.iter().for_each(|proposal| by_tenant.entry(proposal.tenant).or_default().push(proposal.id));
            // One tenant's trouble must not stop the others' work from expiring.
            let mut outcome = Ok(());
            for (tenant, ids) in by_tenant {
                outcome = outcome.and(self.sweep_tenant(tenant, &ids).await);
            }
            if overdue.len() < BATCH || outcome.is_err() {
                return outcome;
            }
        }
    }

    async fn sweep_tenant(&self, tenant: Uuid, ids: &[Uuid]) -> Result<()> {
        let (mut work, cases) = self.work_on(tenant, Gate::Shared, ids).await?;
        let abandoned = store::attempts::lock_abandoned(&mut work.db, tenant, ids).await?;
        for mut case in cases.into_values() {
            if abandoned.contains(&case.id()) {
                let recovery = work
                    .tenant
                    .connections
                    .get(&case.proposal.connection)
                    .map_or(Recovery::None, |connection| connection.recovery());
                let ticket = Ticket { claim: case.state.claim, follows_uncertainty: true, recovery };
                work.settle(&mut case, ticket, Outcome::Uncertain(ReasonCode::WorkerLost.into()));
            } else if case.is_overdue(work.now) {
                work.shift(&mut case, Status::Expired, Some(ReasonCode::TimeRanOut.into()), Actor::System);
            }
        }
        work.commit().await.map(drop)
    }

    /// Tells other nodes that this one's slow attempts are still alive.
    pub(crate) async fn renew_leases(&self) -> Result<()> {
        let (began, (routes, leases)): (_, (Vec<_>, Vec<_>)) =
            (SystemTime::now(), self.leases.older_than(RENEW_AFTER).into_iter().unzip());
        if !routes.is_empty() {
            let renewed = store::attempts::renew(&mut *self.store.db().await?, &routes, LEASE.as_secs_f64()).await?;
            routes
                .iter()
                .zip(leases)
                .filter(|(route, _)| renewed.contains(&route.id))
                .for_each(|(_, lease)| lease.confirm(began));
        }
        Ok(())
    }

    pub(crate) async fn tidy(&self) -> Result<()> {
        let mut db = self.store.db().await?;
        store::sessions::delete_expired(&mut db).await?;
        store::tokens::delete_expired(&mut db).await?;
        store::uploads::delete_expired(&mut db).await?;
        store::webhooks::forget(&mut db, store::first_id_at((SystemTime::now() - DELIVERY_LOG).into())).await
    }
}
