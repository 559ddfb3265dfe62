//! Attempts. A proposal has at most one that is not proven undone, and statements here call that one "open".

use std::{
    collections::{HashMap, HashSet},
    time::Duration,
};

use countersign_domain::Timestamp;
use sqlx::{query, query_as, query_scalar};
use strum::IntoStaticStr;
use uuid::Uuid;

use super::{Db, column};
use crate::{Result, signals::Route};

/// Another node gives an attempt up for lost once its lease is this old.
pub const LEASE: Duration = Duration::from_secs(15);

#[derive(Clone, Copy, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Ending {
    Done,
    NotDone,
    Uncertain,
}

#[derive(Clone, Debug, serde::Serialize)]
pub struct Attempt {
    pub number: i32,
    pub started_at: Timestamp,
    /// `done`, `not_done` or `uncertain`; none while it runs.
    pub outcome: Option<String>,
    pub words: Option<String>,
}

pub struct Open {
    pub number: i32,
    pub evidence: Option<String>,
    pub started_at: Timestamp,
}

pub async fn resume(db: &mut Db, tenant: Uuid, proposal: Uuid, lease_until: Timestamp) -> Result<()> {
    query!(
        "update attempts set outcome = null, lease_until = $3 where tenant_id = $1 and proposal_id = $2 and outcome = 'uncertain'",
        tenant,
        proposal,
        lease_until
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Returns false unless the attempt is still running under `claim`.
pub async fn note_evidence(db: &mut Db, proposal: Route, claim: Uuid, evidence: &str) -> Result<bool> {
    let done = query!(
        "update attempts set evidence = $4 where tenant_id = $1 and proposal_id = $2 and outcome is null
             and (select claim_id from states where tenant_id = $1 and id = $2) = $3",
        proposal.tenant,
        proposal.id,
        claim,
        evidence
    );
    Ok(done.execute(db).await?.rows_affected() == 1)
}

pub async fn open(db: &mut Db, tenant: Uuid, proposals: &[Uuid]) -> Result<HashMap<Uuid, Open>> {
    if proposals.is_empty() {
        return Ok(HashMap::new());
    }
    let rows = query!(
        "select proposal_id, number, started_at, evidence from unnest($2::uuid[]) wanted (id),
         lateral (select * from attempts where tenant_id = $1 and proposal_id = wanted.id offset 0) attempt
         where outcome is distinct from 'not_done'",
        tenant,
        proposals
    );
    let open =
        rows.fetch_all(db).await?.into_iter().map(|row| {
            (row.proposal_id, Open { evidence: row.evidence, number: row.number, started_at: row.started_at })
        });
    Ok(open.collect())
}

/// Extends the leases of the attempts that are still running, and says which those were.
pub async fn renew(db: &mut Db, running: &[Route], seconds: f64) -> Result<HashSet<Uuid>> {
    let ids = query_scalar!(
        "update attempts a set lease_until = clock_timestamp() + make_interval(secs => $3)
         from unnest($1::uuid[], $2::uuid[]) mine (tenant, id),
             lateral (select number from attempts where tenant_id = mine.tenant and proposal_id = mine.id
                      and outcome is null for no key update skip locked) free
         where a.tenant_id = mine.tenant and a.proposal_id = mine.id and a.number = free.number returning a.proposal_id",
        &column(running, |route| route.tenant),
        &column(running, |route| route.id),
        seconds
    );
    Ok(ids.fetch_all(db).await?.into_iter().collect())
}

/// Locks the running attempts whose lease has run out, so that a late renewal cannot slip past.
pub async fn lock_abandoned(db: &mut Db, tenant: Uuid, proposals: &[Uuid]) -> Result<Vec<Uuid>> {
    let ids = query_scalar!(
        "select proposal_id from unnest($2::uuid[]) wanted (id),
         lateral (select * from attempts where tenant_id = $1 and proposal_id = wanted.id
                  and outcome is null and lease_until < clock_timestamp() for no key update) abandoned",
        tenant,
        proposals
    );
    Ok(ids.fetch_all(db).await?)
}

pub async fn of(db: &mut Db, tenant: Uuid, proposal: Uuid) -> Result<Vec<Attempt>> {
    let rows = query_as!(
        Attempt,
        "select number, started_at, outcome, (select words from event_words where tenant_id = $1 and event_id = a.event_id)
         from attempts a where tenant_id = $1 and proposal_id = $2 order by number",
        tenant,
        proposal
    );
    Ok(rows.fetch_all(db).await?)
}
