//! Sign-ins, and failed tries at them. Both are stored under hashes.

use std::collections::HashMap;

use countersign_domain::{Timestamp, digest::Digest};
use sqlx::{query, query_scalar};

use super::{Db, column};
use crate::Result;

pub async fn insert(db: &mut Db, hash: Digest, data: &str, expires_at: Timestamp) -> Result<()> {
    query!("insert into sessions values ($1, $2, $3)", &hash.0[..], data, expires_at).execute(db).await?;
    Ok(())
}

/// Never inserts, so that a request in flight cannot bring back a session that has been ended.
pub async fn update(db: &mut Db, hash: Digest, data: &str) -> Result<()> {
    query!("update sessions set data = $2 where hash = $1", &hash.0[..], data).execute(db).await?;
    Ok(())
}

pub async fn load(db: &mut Db, hashes: &[Digest]) -> Result<HashMap<Digest, String>> {
    let rows = query!(
        "select hash, data from sessions where hash = any($1) and expires_at > now()",
        column(hashes, |hash| hash.0) as _
    );
    Ok(rows.fetch_all(db).await?.into_iter().map(|row| (row.hash.into(), row.data)).collect())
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
