//! Sign-ins, and failed tries at them. Both are stored under hashes.

use std::collections::HashMap;

use countersign_domain::{Timestamp, digest::Digest};
use sqlx::{query, query_scalar};
use uuid::Uuid;

use super::{Db, column, tenants::Pulse};
use crate::Result;

#[derive(Clone)]
pub struct StoredSession {
    pub data: String,
    /// Of the tenant in use.
    pub pulse: Option<Pulse>,
}

pub async fn insert(db: &mut Db, hash: Digest, tenant: Option<Uuid>, data: &str, expires_at: Timestamp) -> Result<()> {
    query!("insert into sessions values ($1, $2, $3, $4)", &hash.0[..], tenant, data, expires_at).execute(db).await?;
    Ok(())
}

/// Never inserts, so that a request in flight cannot bring back a session that has been ended.
pub async fn update(db: &mut Db, hash: Digest, tenant: Option<Uuid>, data: &str) -> Result<()> {
    query!("update sessions set tenant_id = $2, data = $3 where hash = $1", &hash.0[..], tenant, data)
        .execute(db)
        .await?;
    Ok(())
}

pub async fn load(db: &mut Db, hashes: &[Digest]) -> Result<HashMap<Digest, StoredSession>> {
    let rows = query!(
        r#"select hash as "hash!", data as "data!", p.id as "id?", p.stamp, p.now, p.is_trusted
           from sessions left join lateral (select * from pulses where id = tenant_id) p on true
           where hash = any($1) and expires_at > now()"#,
        column(hashes, |hash| hash.0) as _
    );
    let sessions = rows.fetch_all(db).await?.into_iter().map(|row| {
        let pulse = || Some(Pulse { id: row.id?, stamp: row.stamp?, now: row.now?, is_trusted: row.is_trusted? });
        (row.hash.into(), StoredSession { pulse: pulse(), data: row.data })
    });
    Ok(sessions.collect())
}

pub async fn delete(db: &mut Db, hash: Digest) -> Result<()> {
    query!("delete from sessions where hash = $1", &hash.0[..]).execute(db).await?;
    Ok(())
}

pub async fn delete_all(db: &mut Db) -> Result<()> {
    query!("delete from sessions").execute(db).await?;
    Ok(())
}

pub async fn delete_expired(db: &mut Db) -> Result<()> {
    query!(
        "with old as (delete from sessions where expires_at < now()) delete from sign_in_failures where until < now()"
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Adds `change` to a count of failures that lasts `seconds` from the first, and returns the new count.
pub async fn count_failures(db: &mut Db, hash: Digest, change: i32, seconds: f64) -> Result<i32> {
    let count = query_scalar!(
        "insert into sign_in_failures as old values ($1, greatest($2, 0), now() + make_interval(secs => $3))
         on conflict (hash) do update set
             failures = case when old.until < now() then excluded.failures else old.failures + $2 end,
             until = case when old.until < now() then excluded.until else old.until end
         returning failures",
        &hash.0[..],
        change,
        seconds
    );
    Ok(count.fetch_one(db).await?)
}
