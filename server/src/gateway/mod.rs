//! The use cases. Each owns its transactions, and takes its verdicts from the domain.

mod agents;
mod audit;
mod bundle;
mod claim;
mod connections;
mod decide;
mod desk;
mod doctor;
mod erase;
mod finish;
mod follow;
mod insights;
mod intake;
mod members;
mod notices;
mod operations;
mod outbox;
mod policies;
mod propose;
mod recheck;
mod replay;
mod reserve;
mod restore;
mod review;
mod revise;
mod rotate;
mod seal;
mod senders;
mod services;
mod standby;
mod sweep;
mod targets;
mod tenants;
mod uploads;
mod webhooks;
mod work;

use std::{collections::HashMap, ops::Deref, sync::Arc};

pub use agents::AgentKey;
pub use audit::AuditPage;
pub(crate) use claim::{Appetite, Claims};
pub use connections::{Saved, VOIDED};
use countersign_domain::{digest::Digest, quota::Quota};
pub use decide::Act;
pub use desk::{Desk, HistoryFilter, Listing, Queue};
pub use doctor::Grade;
pub use erase::Erasure;
pub(crate) use finish::Report;
pub use follow::{ProposalPage, ProposalView};
pub use insights::{HASTY_SECONDS, WAITS};
pub use members::NewMember;
use parking_lot::Mutex;
pub use propose::{Accepted, Validation};
pub(crate) use recheck::Recheck;
pub use replay::{MOST_REPLAYED, Replay};
pub use review::{Review, Stored};
pub use revise::{MailEdit, Revision};
pub use senders::NewSender;
pub use services::NewConnection;
pub(crate) use standby::Standby;
pub use tenants::Progress;
use tokio_util::sync::CancellationToken;
pub use uploads::Upload;
use uuid::Uuid;

pub use crate::store::{
    attempts::Attempt,
    events::AuditFilter,
    listings::{Counts, MOST_COUNTED, QueueFilter, Summary},
    passkeys::StoredPasskey,
    tallies::Tally,
    tenants::PolicyVersion,
    webhooks::Delivery,
};
use crate::{
    Error, OpenError, Result, Settings,
    claimed::Leases,
    company::Company,
    connectors::Connectors,
    keys::Keyring,
    lanes::Lanes,
    signals::Signals,
    store::{self, Db, Store, agents::KeyHolder, sessions::StoredSession},
    tenant::Tenant,
};

/// A handle on one running Countersign. Clones share everything.
#[derive(Clone)]
pub struct Gateway(Arc<Parts>);

pub struct Parts {
    pub settings: Settings,
    /// Cancelled when the node begins to shut down.
    pub stopping: CancellationToken,
    pub(crate) store: Store,
    pub(crate) keyring: Keyring,
    pub(crate) signals: Signals,
    pub(crate) connectors: Connectors,
    pub(crate) leases: Leases,
    pub(crate) standby: Standby,
    pub(crate) metrics: crate::metrics::Metrics,
    pub(crate) key_lookups: Lanes<u8, Digest, KeyHolder>,
    pub(crate) session_lookups: Lanes<u8, Digest, Option<StoredSession>>,
    company: Arc<Company>,
    tenants: Mutex<HashMap<Uuid, Arc<Tenant>>>,
    /// Reads are counted on each node, so that one costs no extra round trip.
    read_quotas: Mutex<HashMap<Uuid, Quota>>,
    submissions: Lanes<Uuid, intake::Submission, intake::Admitted>,
    ballots: Lanes<Uuid, decide::Ballot, ()>,
    reports: Lanes<Uuid, finish::Report, ()>,
    readings: Lanes<Uuid, (Arc<Tenant>, Uuid), ProposalView>,
}

impl Deref for Gateway {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0
    }
}

impl Gateway {
    /// Connects, migrates, checks the keys, and holds all unfinished work if the database has been restored.
    pub async fn open(settings: Settings) -> Result<Self, OpenError> {
        let (keyring, company) = (Keyring::new(&settings.data_dir), Arc::<Company>::default());
        let gateway = Self(Arc::new(Parts {
            store: Store::open(&settings.database_url, &keyring, &settings.data_dir).await?,
            connectors: Connectors::new(&settings),
            settings,
            keyring,
            stopping: CancellationToken::new(),
            signals: Signals::default(),
            leases: Leases::default(),
            standby: Standby::default(),
            metrics: Default::default(),
            // Tenants share these two, so they do not rest at the rate of a flood that is held back.
            key_lookups: Lanes::resting(4, 1000),
            session_lookups: Lanes::resting(4, 1000),
            company: company.clone(),
            tenants: Mutex::default(),
            read_quotas: Mutex::default(),
            submissions: Lanes::resting(8, 250).yielding(move |tenant, waiting| company.share_of(tenant, waiting)),
            ballots: Lanes::resting(8, 250),
            reports: Lanes::resting(12, 250),
            readings: Lanes::resting(1, 1000),
        }));
        gateway.recover_if_restored().await?;
        Ok(gateway)
    }

    pub async fn close(&self) {
        // A command that tested a sender may have spent its refresh token. A failure has been logged.
        let _ = self.keep_renewed_secrets().await;
        // Other nodes also look by themselves, so a signal that is lost only delays them.
        let _ = self.tell_other_nodes(self.signals.for_other_nodes.take()).await;
        self.store.close();
    }

    pub async fn check_database(&self) -> Result<()> {
        store::installation::is_restored(&mut *self.store.db().await?).await.map(drop)
    }

    /// Whether a load balancer should send requests here.
    pub async fn check_ready(&self) -> Result<()> {
        let is_restored = store::installation::is_restored(&mut *self.store.db().await?).await?;
        // Another node may have moved to keys that this one lacks.
        let latest = store::installation::key_generations(&mut *self.store.db().await?).await?.pop();
        let has_keys =
            latest.is_some_and(|(generation, fingerprint)| self.keyring.get(generation, fingerprint).is_ok());
        if is_restored || !has_keys { Err(Error::Busy) } else { Ok(()) }
    }

    pub(crate) async fn tell_other_nodes(&self, topics: impl IntoIterator<Item = Uuid>) -> Result<()> {
        let topics: Vec<_> = topics.into_iter().map(|topic| topic.to_string()).collect();
        // A notification holds less than 8000 bytes.
        for batch in topics.chunks(200) {
            self.store.notify(&batch.join(",")).await?;
        }
        Ok(())
    }

    /// The tenant's settings as they are now.
    pub(crate) async fn tenant(&self, id: Uuid) -> Result<Arc<Tenant>> {
        let pulse = store::tenants::pulse(&mut *self.store.db().await?, id).await?.if_trusted()?;
        self.tenant_at(id, pulse.stamp, None).await
    }

    /// A transaction passes its own connection: waiting for a second one under a lock could starve the pool.
    pub(crate) async fn tenant_at(&self, id: Uuid, stamp: Uuid, db: Option<&mut Db>) -> Result<Arc<Tenant>> {
        self.company.note(id);
        if let Some(known) = self.tenants.lock().get(&id).filter(|known| known.stamp == stamp) {
            return Ok(known.clone());
        }
        let tenant = Arc::new(match db {
            Some(db) => store::tenants::load(db, id, &self.keyring).await?,
            None => store::tenants::load(&mut *self.store.db().await?, id, &self.keyring).await?,
        });
        self.tenants.lock().insert(id, tenant.clone());
        Ok(tenant)
    }

    /// Runs `input` through one of the lanes, in a batch with whatever else is waiting under `key`.
    pub(crate) async fn batched<K, I, O, F>(
        &self,
        lanes: fn(&Parts) -> &Lanes<K, I, O>,
        key: K,
        input: I,
        process: fn(Self, K, Vec<I>) -> F,
    ) -> Result<O>
    where
        K: Copy + Eq + std::hash::Hash + Send + Sync + 'static,
        I: Send + 'static,
        O: Send + 'static,
        F: Future<Output = Result<Vec<Result<O>>>> + Send + 'static,
    {
        let gateway = self.clone();
        lanes(self).run(key, input, move |inputs| process(gateway.clone(), key, inputs)).await
    }
}

/// Checks a name that people will type in commands and policies.
pub(crate) fn plain_name(field: &str, written: &str) -> Result<String> {
    let name = written.trim().to_lowercase();
    let is_plain =
        (1..=64).contains(&name.chars().count()) && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
    if is_plain {
        Ok(name)
    } else {
        Err(Error::invalid(field, "Use up to 64 letters, digits, dots, hyphens and underscores."))
    }
}
