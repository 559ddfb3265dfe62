//! An approval that is due at once is claimed in its own transaction, when an executor stands by to run it.

use std::{collections::HashMap, time::SystemTime};

use countersign_domain::{proposal::Case, status::Status};
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::{Claims, Gateway, reserve::changes_its_target, work::Work};
use crate::{Result, signals::Route, store};

/// The executors that have a free connection and nothing to run. Each takes one claim.
#[derive(Default)]
pub struct Standby(Mutex<HashMap<Route, oneshot::Sender<Claims>>>);

impl Standby {
    /// Stands by until a claim is handed over, or else until `otherwise` has something to say.
    pub async fn wait<T>(&self, route: Route, otherwise: impl Future<Output = T>) -> (Option<Claims>, Option<T>) {
        let (offer, mut handed) = oneshot::channel();
        self.0.lock().insert(route, offer);
        tokio::select! {
            claims = &mut handed => (claims.ok(), None),
            other = otherwise => {
                // An approval may have taken the offer already, and then its claim must not be lost.
                self.0.lock().remove(&route);
                (handed.await.ok(), Some(other))
            }
        }
    }
}

impl Gateway {
    /// Commits `work`, which has locked `case`. Whatever is not claimed here is left due, for an executor to find.
    pub(super) async fn commit_and_start(&self, mut work: Work<'_>, mut case: Case, began: SystemTime) -> Result<()> {
        let route = Route { tenant: work.id(), id: case.proposal.connection };
        let executor = work.could_start(&case).then(|| self.standby.0.lock().remove(&route)).flatten();
        match executor {
            Some(executor) if work.lock_target(&mut case).await? => {
                let claims = self.claim_locked(work, route, vec![case], began).await?;
                drop(executor.send(claims));
                Ok(())
            }
            _ => work.commit().await.map(drop),
        }
    }
}

impl Work<'_> {
    fn could_start(&self, case: &Case) -> bool {
        let is_due = case.state.status == Status::Approved && case.state.due_at.is_some_and(|due| due <= self.now);
        let agent = self.tenant.live_agent(case.proposal.agent);
        let is_paused = self.tenant.paused || agent.is_some_and(|agent| agent.paused);
        let limits = self.tenant.connections.get(&case.proposal.connection).map(|connection| connection.limits());
        // These wait for a turn, which would hold up the tenant's other decisions.
        let takes_turns = changes_its_target(case) || limits.is_none_or(|limits| limits.per_minute.is_some());
        is_due && !is_paused && !takes_turns && self.payloads.contains_key(&case.id())
    }

    /// It never waits, or the clock that the checks go by would be old.
    async fn lock_target(&mut self, case: &mut Case) -> Result<bool> {
        let Some(target) = &case.proposal.target else { return Ok(true) };
        let locked =
            store::targets::try_lock(&mut self.db, self.tenant.tenant, store::targets::key(&target.id)).await?;
        Ok(locked.map(|revision| case.reported_revision = revision).is_some())
    }
}
