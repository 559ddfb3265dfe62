//! Chains and signs events, away from the transactions that write them.

use std::time::SystemTime;

use chrono::SubsecRound;
use countersign_domain::{
    Timestamp,
    audit::{self, Checkpoint, Signed},
};
use uuid::Uuid;

use super::{Gateway, insights::tally};
use crate::{
    Error, Result,
    event::{Actor, Event},
    store::{self, Db, Gate, seals::Seal},
    tenant::Tenant,
};

const TRANSACTIONS: i64 = 200;

/// The lock that one sealer of a tenant holds. Writers never take it.
pub(super) fn chain_lock(tenant: Uuid) -> Uuid {
    Uuid::from_u128(tenant.as_u128() ^ 1)
}

impl Gateway {
    pub(crate) async fn seal_all(&self) -> Result<()> {
        let (tenants, mut outcome) = (store::seals::tenants_with_unsealed(&mut *self.store.db().await?).await?, Ok(()));
        for tenant in tenants {
            outcome = outcome.and(self.seal(tenant).await);
        }
        outcome
    }

    /// Seals at least every event that was committed before the call.
    pub(super) async fn seal(&self, id: Uuid) -> Result<()> {
        let began = store::first_id_at(SystemTime::now().into());
        loop {
            let mut db = self.store.begin_alone(chain_lock(id)).await?;
            let pulse = store::tenants::pulse(&mut db, id).await?.if_trusted()?;
            let tenant = self.tenant_at(id, pulse.stamp, Some(&mut db)).await?;
            let round = seal_some(&mut db, &tenant).await?;
            store::commit(db).await?;
            if !round.refused.is_empty() {
                tracing::error!(
                    tenant = tenant.slug,
                    count = round.refused.len(),
                    "events were forged, edited or deleted before sealing"
                );
                let mut work = self.work(id, Gate::Shared).await?;
                work.record(Actor::System, "audit.events_refused").with("ids", round.refused);
                work.commit().await?;
            } else if round.latest.is_none_or(|latest| latest > began) {
                return Ok(());
            }
        }
    }
}

#[derive(Default)]
pub(super) struct Round {
    /// The last event that was taken from the queue.
    pub latest: Option<Uuid>,
    pub refused: Vec<Uuid>,
}

/// The chain's end, provided that it is signed by the tenant's key.
pub(super) async fn trusted_head(db: &mut Db, tenant: &Tenant) -> Result<Option<Checkpoint>> {
    let Some(head) = store::seals::head(db, tenant.tenant).await? else { return Ok(None) };
    let checkpoint = head.checkpoint(tenant.tenant);
    if checkpoint.sign(&tenant.keys.signing) != head.signature {
        return Err(Error::internal(format!(
            "the audit chain of {} has been tampered with, and is not extended",
            tenant.slug
        )));
    }
    Ok(Some(checkpoint))
}

pub(super) async fn seal_some(db: &mut Db, tenant: &Tenant) -> Result<Round> {
    let ids = store::seals::dequeue(db, tenant.tenant, TRANSACTIONS).await?;
    if ids.is_empty() {
        return Ok(Round::default());
    }
    let (mut bodies, head) = (store::seals::bodies(db, tenant.tenant, &ids).await?, trusted_head(db, tenant).await?);
    let (last_seq, mut hash) = head.map(|head| (head.seq, head.hash)).unwrap_or_default();
    let at = Timestamp::from(SystemTime::now()).trunc_subsecs(3);
    let mut seal = Seal { last_seq, event_ids: Vec::new(), hashes: Vec::new(), at, signature: Vec::new() };
    let (mut round, mut counts) = (Round { latest: ids.last().copied(), refused: Vec::new() }, Default::default());
    for id in ids {
        let authentic = bodies.remove(&id).filter(|(body, mac)| tenant.keys.verifies(Event::mac_subject(body), mac));
        let event = authentic.and_then(|(body, _)| Some((serde_json::from_str::<Event>(&body).ok()?, body)));
        let Some((event, body)) = event.filter(|(event, _)| (event.tenant, event.id) == (tenant.tenant, id)) else {
            round.refused.push(id);
            continue;
        };
        hash = audit::link(hash, &body);
        seal.last_seq += 1;
        seal.event_ids.push(id);
        seal.hashes.extend(hash.0);
        tally(&event, &mut counts);
    }
    if !seal.event_ids.is_empty() {
        seal.signature = seal.checkpoint(tenant.tenant).sign(&tenant.keys.signing);
        store::seals::insert(db, tenant.tenant, &seal).await?;
        store::tallies::add(db, tenant.tenant, counts).await?;
    }
    Ok(round)
}
