//! The audit chain, and the queue of events that are not in it yet.

use std::collections::HashMap;

use countersign_domain::{Timestamp, audit::Checkpoint, digest::Digest};
use sqlx::{query, query_as, query_scalar};
use uuid::Uuid;

use super::Db;
use crate::Result;

pub struct Seal {
    pub last_seq: i64,
    pub event_ids: Vec<Uuid>,
    pub hashes: Vec<u8>,
    pub at: Timestamp,
    pub signature: Vec<u8>,
}

impl Seal {
    pub fn checkpoint(&self, tenant: Uuid) -> Checkpoint {
        Checkpoint {
            tenant,
            seq: self.last_seq,
            hash: Digest(self.hashes.last_chunk().copied().unwrap_or_default()),
            at: self.at,
        }
    }
}

pub async fn tenants_with_unsealed(db: &mut Db) -> Result<Vec<Uuid>> {
    let tenants = query_scalar!(
        "select t.id from tenants t, lateral (select from unsealed where tenant_id = t.id order by id limit 1) waiting"
    );
    Ok(tenants.fetch_all(db).await?)
}

/// Takes whatever has been committed, so an event that commits late is sealed late, and never skipped.
pub async fn dequeue(db: &mut Db, tenant: Uuid, transactions: i64) -> Result<Vec<Uuid>> {
    let mut rows = query!(
        "delete from unsealed where ctid = any(array(select ctid from unsealed where tenant_id = $1 order by id limit $2))
         returning id, event_ids",
        tenant,
        transactions
    )
    .fetch_all(db)
    .await?;
    rows.sort_by_key(|row| row.id);
    Ok(rows.into_iter().flat_map(|row| row.event_ids).collect())
}

/// Each event's body and MAC.
pub async fn bodies(db: &mut Db, tenant: Uuid, ids: &[Uuid]) -> Result<HashMap<Uuid, (String, Vec<u8>)>> {
    let rows = query!(
        "select e.id, e.body, e.mac from unnest($2::uuid[]) wanted (id),
         lateral (select * from events where tenant_id = $1 and id = wanted.id offset 0) e",
        tenant,
        ids
    )
    .fetch_all(db)
    .await?;
    Ok(rows.into_iter().map(|row| (row.id, (row.body, row.mac))).collect())
}

pub async fn head(db: &mut Db, tenant: Uuid) -> Result<Option<Seal>> {
    let head = query_as!(
        Seal,
        r#"select last_seq, '{}'::uuid[] as "event_ids!", substr(hashes, length(hashes) - 31) as "hashes!", at, signature
           from seals where tenant_id = $1 order by last_seq desc limit 1"#,
        tenant
    );
    Ok(head.fetch_optional(db).await?)
}

pub async fn after(db: &mut Db, tenant: Uuid, seq: i64, limit: i64) -> Result<Vec<Seal>> {
    let seals = query_as!(
        Seal,
        "select last_seq, event_ids, hashes, at, signature from seals where tenant_id = $1 and last_seq > $2 order by last_seq limit $3",
        tenant,
        seq,
        limit
    );
    Ok(seals.fetch_all(db).await?)
}

pub async fn insert(db: &mut Db, tenant: Uuid, seal: &Seal) -> Result<()> {
    query!(
        "insert into seals values ($1, $2, $3, $4, $5, $6)",
        tenant,
        seal.last_seq,
        &seal.event_ids,
        seal.hashes,
        seal.at,
        seal.signature
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn sign_again(db: &mut Db, tenant: Uuid, last_seq: i64, signature: &[u8]) -> Result<()> {
    query!("update seals set signature = $3 where tenant_id = $1 and last_seq = $2", tenant, last_seq, signature)
        .execute(db)
        .await?;
    Ok(())
}

/// How many more events there are than the chain and its queue account for.
pub async fn strays(db: &mut Db, tenant: Uuid) -> Result<i64> {
    let strays = query_scalar!(
        r#"select (select count(*) from events where tenant_id = $1)
               - (select coalesce(max(last_seq), 0) from seals where tenant_id = $1)
               - (select coalesce(sum(cardinality(event_ids)), 0) from unsealed where tenant_id = $1) as "strays!""#,
        tenant
    );
    Ok(strays.fetch_one(db).await?)
}
