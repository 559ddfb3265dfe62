//! How far each tenant's reviewers have been told about waiting work.

use countersign_domain::Timestamp;
use sqlx::{query, query_as, query_scalar};
use uuid::Uuid;

use super::Db;
use crate::Result;

/// The pending proposals that wait for one set of groups.
pub struct Backlog {
    pub groups: Vec<String>,
    pub waiting: i64,
    /// Proposed since the last notice.
    pub fresh: i64,
    /// Near expiry, and not yet the subject of a reminder.
    pub expiring: i64,
}

pub async fn switch(db: &mut Db, tenant: Uuid, is_on: bool) -> Result<()> {
    query!("delete from notice_marks where tenant_id = $1", tenant).execute(&mut *db).await?;
    if is_on {
        query!("insert into notice_marks values ($1)", tenant).execute(db).await?;
    }
    Ok(())
}

/// Takes the tenants whose turn has come, by putting their next turn off for a minute.
pub async fn lease_due(db: &mut Db) -> Result<Vec<Uuid>> {
    let tenants = query_scalar!(
        "update notice_marks set next_at = now() + interval '1 minute'
         where tenant_id in (select tenant_id from notice_marks where next_at <= now() for no key update skip locked)
         returning tenant_id"
    );
    Ok(tenants.fetch_all(db).await?)
}

pub async fn backlog(db: &mut Db, tenant: Uuid, now: Timestamp, horizon: Timestamp) -> Result<Vec<Backlog>> {
    let rows = query_as!(
        Backlog,
        r#"select s.wanted_groups as groups, count(*) as "waiting!",
               count(*) filter (where p.created_at > m.told_until) as "fresh!",
               count(*) filter (where s.expires_at > m.reminded_until and s.expires_at <= $3) as "expiring!"
           from notice_marks m join states s on s.tenant_id = m.tenant_id and s.status = 'pending'
           join lateral (select created_at from proposals where tenant_id = s.tenant_id and id = s.id offset 0) p on true
           where m.tenant_id = $1 and p.created_at <= $2 group by 1"#,
        tenant,
        now,
        horizon
    );
    Ok(rows.fetch_all(db).await?)
}

pub async fn mark_told(
    db: &mut Db,
    tenant: Uuid,
    now: Timestamp,
    horizon: Timestamp,
    next_at: Timestamp,
) -> Result<()> {
    query!(
        "update notice_marks set told_until = $2, reminded_until = $3, next_at = $4 where tenant_id = $1",
        tenant,
        now,
        horizon,
        next_at
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn set_problem(db: &mut Db, tenant: Uuid, problem: Option<&str>) -> Result<()> {
    query!("update notice_marks set problem = $2 where tenant_id = $1", tenant, problem).execute(db).await?;
    Ok(())
}

pub async fn problem(db: &mut Db, tenant: Uuid) -> Result<Option<String>> {
    let problem = query_scalar!("select problem from notice_marks where tenant_id = $1", tenant);
    Ok(problem.fetch_optional(db).await?.flatten())
}
