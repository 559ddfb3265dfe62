//! The right to run one action once.

use std::{
    collections::HashMap,
    sync::{Arc, Weak},
    time::{Duration, SystemTime},
};

use countersign_domain::{Timestamp, connection::Connection, digest::Digest, envelope::Envelope, outcome::Ticket};
use parking_lot::Mutex;
use secrecy::SecretString;
use uuid::Uuid;

use crate::{signals::Route, store::Committed};

/// A worker stops trusting its lease well before another node may give it up for lost.
const TRUSTED_FOR: Duration = Duration::from_secs(10);

/// What a claim's verdict rested on, of all that can change afterwards.
pub struct Grounds {
    pub stamp: Uuid,
    pub expires_at: Timestamp,
    /// The target's key, and its reported revision.
    pub target: Option<Digest>,
    pub revision: Option<String>,
}

pub struct Job {
    pub tenant: Uuid,
    pub proposal: Uuid,
    pub ticket: Ticket,
    pub grounds: Grounds,
    /// False when the approval no longer holds, and the target may only be asked what happened.
    pub may_act: bool,
    pub attempt: i32,
    pub started_at: Timestamp,
    /// What an earlier try under this attempt wrote down.
    pub evidence: Option<String>,
    pub envelope: Envelope,
    pub payload: Vec<u8>,
    pub connection: Connection,
    pub secret: Option<SecretString>,
}

/// Only a committed claim makes one, and it cannot be cloned.
pub struct Claimed {
    job: Job,
    lease: Lease,
}

impl Claimed {
    pub fn new(_: &Committed, job: Job, lease: Lease) -> Self {
        Self { job, lease }
    }

    pub fn lease(&self) -> Lease {
        self.lease.clone()
    }
}

impl std::ops::Deref for Claimed {
    type Target = Job;

    fn deref(&self) -> &Job {
        &self.job
    }
}

impl Job {
    /// The same for every replay of one attempt.
    pub fn idempotency_key(&self) -> String {
        format!("countersign-{}-{}", self.proposal, self.attempt)
    }
}

/// When the database last confirmed that an attempt is this node's. It uses the wall clock, which runs on while
/// a machine is suspended.
#[derive(Clone)]
pub struct Lease(Arc<Mutex<SystemTime>>);

impl Lease {
    /// A connector asks this just before the step that cannot be taken back.
    pub fn check(&self) -> Result<(), countersign_domain::outcome::Outcome> {
        let is_held = self.0.lock().elapsed().unwrap_or_default() < TRUSTED_FOR;
        let lost = "The server lost touch with the database, and stopped before anything left.";
        if is_held { Ok(()) } else { Err(countersign_domain::outcome::Outcome::not_now(lost)) }
    }

    pub fn confirm(&self, at: SystemTime) {
        *self.0.lock() = at;
    }
}

/// The attempts that this node is running. One leaves the list when its last `Lease` is dropped.
#[derive(Default)]
pub struct Leases(Mutex<HashMap<Route, Weak<Mutex<SystemTime>>>>);

impl Leases {
    pub fn grant(&self, proposal: Route, since: SystemTime) -> Lease {
        let lease = Arc::new(Mutex::new(since));
        self.0.lock().insert(proposal, Arc::downgrade(&lease));
        Lease(lease)
    }

    pub fn older_than(&self, age: Duration) -> Vec<(Route, Lease)> {
        let mut leases = self.0.lock();
        leases.retain(|_, lease| lease.strong_count() > 0);
        let held = leases.iter().filter_map(|(&route, lease)| Some((route, Lease(lease.upgrade()?))));
        held.filter(|(_, lease)| lease.0.lock().elapsed().unwrap_or(age) >= age).collect()
    }
}
