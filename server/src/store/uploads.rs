use countersign_domain::Timestamp;
use sqlx::{query, query_scalar};
use uuid::Uuid;

use super::Db;
use crate::Result;

/// Reserves `size` bytes, unless the agent would then hold more than `most`. Returns when the upload expires.
pub async fn begin(
    db: &mut Db,
    tenant: Uuid,
    agent: Uuid,
    id: Uuid,
    size: i64,
    most: i64,
) -> Result<Option<Timestamp>> {
    let expiry = query_scalar!(
        "insert into uploads (tenant_id, id, agent_id, size, expires_at) select $1, $3, $2, $4::bigint, now() + interval '24 hours'
         where (select coalesce(sum(size), 0) from uploads where tenant_id = $1 and agent_id = $2) + $4::bigint <= $5::bigint
         returning expires_at",
        tenant,
        agent,
        id,
        size,
        most
    );
    Ok(expiry.fetch_optional(db).await?)
}

/// Returns false if the upload has been deleted meanwhile.
pub async fn append(db: &mut Db, tenant: Uuid, id: Uuid, position: i32, bytes: &[u8]) -> Result<bool> {
    let done = query!(
        "insert into chunks select tenant_id, id, $3, $4 from uploads where tenant_id = $1 and id = $2",
        tenant,
        id,
        position,
        bytes
    );
    Ok(done.execute(db).await?.rows_affected() == 1)
}

/// Returns false if the upload has been deleted meanwhile.
pub async fn complete(db: &mut Db, tenant: Uuid, id: Uuid, size: i64) -> Result<bool> {
    let done =
        query!("update uploads set size = $3, is_complete = true where tenant_id = $1 and id = $2", tenant, id, size);
    Ok(done.execute(db).await?.rows_affected() == 1)
}

/// Those of `ids` that the agent may use, with their sizes.
pub async fn usable(db: &mut Db, tenant: Uuid, agent: Uuid, ids: &[Uuid]) -> Result<Vec<(Uuid, i64)>> {
    let rows = query!(
        "select id, size from uploads where tenant_id = $1 and id = any($3) and agent_id = $2 and is_complete and expires_at > now()",
        tenant,
        agent,
        ids
    );
    Ok(rows.fetch_all(db).await?.into_iter().map(|row| (row.id, row.size)).collect())
}

/// Deletes expired uploads, and those whose sending broke off an hour ago or more.
pub async fn delete_expired(db: &mut Db) -> Result<()> {
    query!(
        "with gone as (
             delete from uploads where expires_at < now() - interval '1 minute'
                 or (not is_complete and expires_at < now() + interval '23 hours') returning tenant_id, id)
         delete from chunks using gone where chunks.tenant_id = gone.tenant_id and owner_id = gone.id"
    )
    .execute(db)
    .await?;
    Ok(())
}
