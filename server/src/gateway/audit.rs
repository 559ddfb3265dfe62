//! Reading the audit trail, and exporting it.

use countersign_domain::{
    audit::{self, Signed},
    digest::Digest,
};
use futures_util::{Stream, stream};
use uuid::Uuid;

use super::{AuditFilter, Gateway};
use crate::{
    Error, Result,
    auth::Auditor,
    event::Event,
    keys::Keys,
    store::{self, Gate, events::Window},
};

/// A page looks at no more events than this, so that a rare filter costs no more than a common one.
const MOST_EXAMINED: i64 = 20_000;
/// An export holds this much in memory, or else one seal.
const SEALS_AT_ONCE: i64 = 8;
const EVENTS_AT_ONCE: i64 = 10_000;

pub struct AuditPage {
    /// Newest first. `Err` holds the id of a row that Countersign did not write so.
    pub events: Vec<Result<Event, Uuid>>,
    pub next: Option<Uuid>,
}

impl Gateway {
    /// The key of the newest generation, which signs from now on.
    pub async fn audit_key(&self) -> Result<String> {
        let keys = self.all_keys().await?.pop().ok_or(Error::Internal)?;
        Ok(hex::encode(keys.signing.verifying_key()))
    }

    pub(super) async fn all_keys(&self) -> Result<Vec<std::sync::Arc<Keys>>> {
        let generations = store::installation::key_generations(&mut *self.store.db().await?).await?;
        generations
            .into_iter()
            .map(|(generation, fingerprint)| self.keyring.get(generation, fingerprint).map_err(Error::internal))
            .collect()
    }

    pub async fn audit_page(
        &self,
        auditor: &Auditor,
        filter: &AuditFilter,
        before: Option<Uuid>,
        limit: usize,
    ) -> Result<AuditPage> {
        let (keys, tenant) = (self.all_keys().await?, auditor.tenant.tenant);
        let window = Window {
            after: filter.from.map_or(Uuid::nil(), store::first_id_at),
            before: before.unwrap_or(Uuid::max()).min(filter.until.map_or(Uuid::max(), store::first_id_at)),
            most_examined: MOST_EXAMINED,
            limit: limit as i64,
        };
        let (rows, next) = store::events::page(&mut *self.store.db().await?, tenant, filter, window).await?;
        Ok(AuditPage { events: rows.into_iter().map(|row| row.authentic(tenant, &keys).ok_or(row.id)).collect(), next })
    }

    pub async fn record_export(&self, auditor: &Auditor, format: &str) -> Result<()> {
        let mut work = self.work(auditor.tenant.tenant, Gate::Shared).await?;
        work.record(auditor.actor, "audit.exported").with("format", format);
        work.commit().await.map(drop)
    }

    /// The number of events, and the export in pieces of whole lines.
    pub async fn export(&self, auditor: &Auditor) -> Result<(i64, impl Stream<Item = Result<String>> + use<>)> {
        self.record_export(auditor, "jsonl").await?;
        self.sealed_lines(auditor.tenant.tenant).await
    }

    /// Gives the chain as it is stored and signs nothing, so that whatever was tampered with shows when it is verified.
    pub(super) async fn sealed_lines(&self, tenant: Uuid) -> Result<(i64, impl Stream<Item = Result<String>> + use<>)> {
        // A chain that cannot be extended is exported all the same, for the verifier to say what is wrong.
        if let Err(Error::Unavailable) = self.seal(tenant).await {
            return Err(Error::Unavailable);
        }
        let head = store::seals::head(&mut *self.store.db().await?, tenant)
            .await?
            .ok_or_else(|| Error::conflict("The audit chain is gone from the database."))?;
        let (total, ending, gateway) =
            (head.last_seq, head.checkpoint(tenant).line(&head.signature) + "\n", self.clone());
        let lines = stream::try_unfold(Some(0), move |done| {
            let (gateway, ending) = (gateway.clone(), ending.clone());
            async move {
                let Some(done) = done else { return Ok(None) };
                Ok(Some(
                    gateway
                        .lines_after(tenant, done, total)
                        .await?
                        .map_or((ending, None), |(lines, done)| (lines, Some(done))),
                ))
            }
        });
        Ok((total, lines))
    }

    async fn lines_after(&self, tenant: Uuid, done: i64, total: i64) -> Result<Option<(String, i64)>> {
        let mut db = self.store.db().await?;
        let mut seals = store::seals::after(&mut db, tenant, done, SEALS_AT_ONCE).await?;
        let last = seals.first().map_or(0, |first| first.last_seq).max(done + EVENTS_AT_ONCE).min(total);
        seals.retain(|seal| seal.last_seq <= last);
        let ids: Vec<_> = seals.iter().flat_map(|seal| seal.event_ids.iter().copied()).collect();
        let (bodies, mut lines) = (store::seals::bodies(&mut db, tenant, &ids).await?, String::new());
        for seal in &seals {
            let numbered =
                (seal.last_seq + 1 - seal.event_ids.len() as i64..).zip(&seal.event_ids).zip(seal.hashes.as_chunks().0);
            for ((seq, id), hash) in numbered {
                lines.extend(bodies.get(id).map(|(body, _)| audit::event_line(seq, Digest(*hash), body) + "\n"));
            }
        }
        Ok(seals.last().map(|last| (lines, last.last_seq)))
    }
}
