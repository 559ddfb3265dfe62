//! The moving part of each proposal. A status is written as a literal, so that its partial index is used.

use countersign_domain::{Timestamp, digest::Digest, proposal::State};
use sqlx::{query, query_as, query_scalar};
use uuid::Uuid;

use super::{Db, column, joined};
use crate::{Result, signals::Route};

pub struct StateRow {
    pub id: Uuid,
    pub agent: Uuid,
    pub connection: Uuid,
    pub expires_at: Timestamp,
    pub state: State,
    /// Set when the status moved.
    pub event: Option<Uuid>,
}

/// Locks in order of id, so that two batches cannot deadlock.
pub async fn lock(db: &mut Db, tenant: Uuid, ids: &[Uuid]) -> Result<()> {
    if !ids.is_empty() {
        query!(
            "select count(*) from (select id from unnest($2::uuid[]) id order by id) wanted,
             lateral (select from states where tenant_id = $1 and id = wanted.id for no key update) locked",
            tenant,
            ids
        )
        .fetch_one(db)
        .await?;
    }
    Ok(())
}

/// Locks up to `limit` due proposals that nobody else holds, and gives each one's target key.
pub async fn lock_due(db: &mut Db, route: Route, limit: i64) -> Result<Vec<(Uuid, Option<Digest>)>> {
    let rows = query!(
        "select s.id, (select target_key from proposals where tenant_id = $1 and id = s.id) from states s
         where s.tenant_id = $1 and s.connection_id = $2 and s.due_at <= statement_timestamp()
             and s.agent_id <> all (array(select id from agents where tenant_id = $1 and paused and revoked_at is null))
         order by s.due_at limit $3 for no key update skip locked",
        route.tenant,
        route.id,
        limit
    );
    Ok(rows.fetch_all(db).await?.into_iter().map(|row| (row.id, row.target_key.map(Digest::from))).collect())
}

pub async fn save(db: &mut Db, tenant: Uuid, rows: &[StateRow]) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let states = column(rows, |row| &row.state);
    query!(
        "insert into states
         select $1, id, agent, connection, expires, status, reason, event, due, claims, successor, flagged, assignee,
             string_to_array(groups, ','), string_to_array(barred, ',')::uuid[], given, needed, claim
         from unnest($2::uuid[], $3::uuid[], $4::uuid[], $5::timestamptz[], $6::text[], $7::text[], $8::uuid[],
             $9::timestamptz[], $10::int[], $11::uuid[], $12::bool[], $13::uuid[], $14::text[], $15::text[], $16::int[], $17::int[], $18::uuid[])
         as new (id, agent, connection, expires, status, reason, event, due, claims, successor, flagged, assignee,
             groups, barred, given, needed, claim)
         on conflict (tenant_id, id) do update set status = excluded.status, reason_code = excluded.reason_code,
             event_id = coalesce(excluded.event_id, states.event_id), due_at = excluded.due_at, claims = excluded.claims,
             superseded_by = excluded.superseded_by, needs_checking = excluded.needs_checking,
             assignee_id = excluded.assignee_id, wanted_groups = excluded.wanted_groups, barred = excluded.barred,
             approvals_given = excluded.approvals_given, approvals_needed = excluded.approvals_needed,
             claim_id = excluded.claim_id",
        tenant,
        &column(rows, |row| row.id),
        &column(rows, |row| row.agent),
        &column(rows, |row| row.connection),
        &column(rows, |row| row.expires_at),
        column(&states, |state| <&str>::from(state.status)) as _,
        column(&states, |state| state.reason.as_ref().map(|reason| <&str>::from(reason.code))) as _,
        column(rows, |row| row.event) as _,
        column(&states, |state| state.due_at) as _,
        &column(&states, |state| state.claims),
        column(&states, |state| state.superseded_by) as _,
        &column(&states, |state| state.needs_checking),
        column(&states, |state| state.assignee) as _,
        &column(&states, |state| joined(&state.wanted.groups)),
        &column(&states, |state| joined(&state.wanted.barred)),
        &column(&states, |state| state.wanted.given),
        &column(&states, |state| state.wanted.needed),
        &column(&states, |state| state.claim),
    )
    .execute(db)
    .await?;
    Ok(())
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
