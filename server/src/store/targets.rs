use std::collections::HashMap;

use countersign_domain::{digest::Digest, proposal::Target};
use sqlx::{query, query_scalar};
use uuid::Uuid;

use super::{Db, column};
use crate::Result;

pub fn key(id: &str) -> Digest {
    Digest::of(id)
}

/// Gives each target a row, so that a claim has something to lock, and returns the reported revisions.
pub async fn register(db: &mut Db, tenant: Uuid, keys: &[Digest]) -> Result<HashMap<Digest, String>> {
    if keys.is_empty() {
        return Ok(HashMap::new());
    }
    query!(
        "insert into targets select $1, key from unnest($2::bytea[]) key order by key on conflict do nothing",
        tenant,
        column(keys, |key| key.0) as _
    )
    .execute(&mut *db)
    .await?;
    revisions(db, tenant, keys).await
}

pub async fn revisions(db: &mut Db, tenant: Uuid, keys: &[Digest]) -> Result<HashMap<Digest, String>> {
    if keys.is_empty() {
        return Ok(HashMap::new());
    }
    let rows = query!(
        "select t.key, t.revision from unnest($2::bytea[]) wanted (key),
         lateral (select * from targets where tenant_id = $1 and key = wanted.key offset 0) t",
        tenant,
        column(keys, |key| key.0) as _
    )
    .fetch_all(db)
    .await?;
    Ok(rows.into_iter().filter_map(|row| Some((row.key.into(), row.revision?))).collect())
}

pub async fn lock(db: &mut Db, tenant: Uuid, keys: &[Digest]) -> Result<()> {
    if !keys.is_empty() {
        query!(
            "select count(*) from (select key from unnest($2::bytea[]) key order by key) wanted,
             lateral (select from targets where tenant_id = $1 and key = wanted.key for no key update) locked",
            tenant,
            column(keys, |key| key.0) as _
        )
        .fetch_one(db)
        .await?;
    }
    Ok(())
}

/// Locks a target without waiting, and returns its reported revision. `None` means that someone else holds it.
pub async fn try_lock(db: &mut Db, tenant: Uuid, key: Digest) -> Result<Option<Option<String>>> {
    let revision = query_scalar!(
        "select revision from targets where tenant_id = $1 and key = $2 for no key update skip locked",
        tenant,
        &key.0[..]
    );
    Ok(revision.fetch_optional(db).await?)
}

/// Returns false if that was its revision already.
pub async fn report(db: &mut Db, tenant: Uuid, target: &Target) -> Result<bool> {
    let done = query!(
        "insert into targets values ($1, $2, $3)
         on conflict (tenant_id, key) do update set revision = $3 where targets.revision is distinct from $3",
        tenant,
        &key(&target.id).0[..],
        target.revision
    );
    Ok(done.execute(db).await?.rows_affected() == 1)
}

pub async fn any_reported(db: &mut Db, tenant: Uuid) -> Result<bool> {
    let found = query_scalar!("select 1 from targets where tenant_id = $1 and revision is not null limit 1", tenant);
    Ok(found.fetch_optional(db).await?.is_some())
}
