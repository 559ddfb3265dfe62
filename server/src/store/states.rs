//! The moving part of each proposal. A status is written as a literal, so that its partial index is used.

use countersign_domain::{Timestamp, digest::Digest};
use sqlx::{query, query_as, query_scalar};
use uuid::Uuid;

use super::{Db, column};
use crate::{Result, signals::Route};

pub struct Due {
    pub id: Uuid,
    pub at: Timestamp,
    pub target: Option<Digest>,
}

/// Locks up to `limit` proposals that came due at `since` or later, and that nobody else holds.
pub async fn lock_due(db: &mut Db, route: Route, since: Timestamp, limit: i64) -> Result<Vec<Due>> {
    let rows = query!(
        r#"select s.id, s.due_at as "at!", (select target_key from proposals where tenant_id = $1 and id = s.id)
           from states s
           where s.tenant_id = $1 and s.connection_id = $2 and s.due_at between $3 and statement_timestamp()
               and s.agent_id <> all (array(select id from agents where tenant_id = $1 and paused and revoked_at is null))
           order by s.due_at limit $4 for no key update skip locked"#,
        route.tenant,
        route.id,
        since,
        limit
    );
    let rows = rows.fetch_all(db).await?;
    Ok(column(rows, |row| Due { id: row.id, at: row.at, target: row.target_key.map(Digest::from) }))
}

pub async fn due_routes(db: &mut Db) -> Result<Vec<Route>> {
    let rows = query_as!(
        Route,
        "select c.tenant_id as tenant, c.id from connections c,
         lateral (select from states where tenant_id = c.tenant_id and connection_id = c.id and due_at <= now()
                  order by due_at limit 1) due
         where not (select paused from tenants where id = c.tenant_id)"
    );
    Ok(rows.fetch_all(db).await?)
}

/// Waiting proposals past their expiry, and running ones whose worker has gone quiet.
pub async fn overdue(db: &mut Db, limit: i64) -> Result<Vec<Route>> {
    let rows = query_as!(
        Route,
        r#"(select tenant_id as "tenant!", id as "id!" from states
            where status in ('pending', 'approved') and expires_at <= now() order by expires_at limit $1)
           union all
           (select tenant_id, proposal_id from attempts where outcome is null and lease_until < now() order by lease_until limit $1)"#,
        limit
    );
    Ok(rows.fetch_all(db).await?)
}

pub async fn cancel_replays(db: &mut Db, tenant: Uuid) -> Result<()> {
    query!("update states set due_at = null where tenant_id = $1 and due_at is not null", tenant).execute(db).await?;
    Ok(())
}

pub async fn count_pending(db: &mut Db, tenant: Uuid, agent: Uuid) -> Result<u32> {
    let count = query_scalar!(
        "select count(*) from states where tenant_id = $1 and status = 'pending' and agent_id = $2",
        tenant,
        agent
    );
    Ok(count.fetch_one(db).await?.unwrap_or(0).try_into().unwrap_or(u32::MAX))
}

/// The next ids after `after` that have one of `statuses`.
pub async fn ids_with(db: &mut Db, tenant: Uuid, statuses: &[&str], after: Uuid, limit: i64) -> Result<Vec<Uuid>> {
    let ids = query_scalar!(
        "select s.id from unnest($2::text[]) wanted (status),
         lateral (select id from states where status = wanted.status and tenant_id = $1 and id > $3 order by id limit $4) s
         order by s.id limit $4",
        tenant,
        statuses as _,
        after,
        limit
    );
    Ok(ids.fetch_all(db).await?)
}
