//! A second look, so that a claim which waits for a free connection does not escape a revocation.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use countersign_domain::digest::Digest;
use tokio::sync::Mutex;
use uuid::Uuid;

use super::Gateway;
use crate::{
    Result,
    claimed::{Claimed, Grounds},
    store::{self, tenants::Pulse},
};

/// One look serves every claim that starts this soon after it. Committing a claim can take as long.
const FRESH_FOR: Duration = Duration::from_millis(5);

/// Shared by the claims of one transaction.
pub struct Recheck {
    tenant: Uuid,
    targets: Vec<Digest>,
    latest: Mutex<Option<Look>>,
}

struct Look {
    began: Instant,
    pulse: Pulse,
    revisions: HashMap<Digest, String>,
}

impl Recheck {
    pub fn of(tenant: Uuid, claims: &[Claimed]) -> Self {
        let targets = claims.iter().filter_map(|claimed| claimed.grounds.target).collect();
        Self { tenant, targets, latest: Mutex::default() }
    }

    /// False once the tenant's authority or the target has changed, the proposal has expired, or nobody can tell.
    pub async fn upholds(&self, gateway: &Gateway, grounds: &Grounds) -> bool {
        let asked = Instant::now();
        let mut latest = self.latest.lock().await;
        if latest.as_ref().is_none_or(|look| look.began + FRESH_FOR < asked) {
            *latest = self.look(gateway).await.ok();
        }
        latest.as_ref().is_some_and(|Look { pulse, revisions, .. }| {
            pulse.is_trusted
                && pulse.stamp == grounds.stamp
                && pulse.now + FRESH_FOR < grounds.expires_at
                && grounds.target.and_then(|key| revisions.get(&key)) == grounds.revision.as_ref()
        })
    }

    async fn look(&self, gateway: &Gateway) -> Result<Look> {
        let (began, mut db) = (Instant::now(), gateway.store.db().await?);
        let revisions = store::targets::revisions(&mut db, self.tenant, &self.targets).await?;
        Ok(Look { began, revisions, pulse: store::tenants::pulse(&mut db, self.tenant).await? })
    }
}
