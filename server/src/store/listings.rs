//! The lists that reviewers see.

use countersign_domain::{
    Timestamp,
    authority::Grant,
    proposal::Kind,
    status::{ReasonCode, Status},
};
use serde::{Deserialize, Serialize};
use sqlx::{query, query_as, query_scalar};
use uuid::Uuid;

use super::{Db, parse};
use crate::Result;

/// Counting stops here, so that a long queue costs no more than a short one.
pub const MOST_COUNTED: i64 = 100;

#[derive(Clone, Debug)]
pub struct Summary {
    pub id: Uuid,
    pub kind: Kind,
    pub agent: Uuid,
    /// With the version that it was proposed under.
    pub connection: (Uuid, i32),
    pub status: Status,
    pub reason: Option<ReasonCode>,
    pub title: String,
    pub subtitle: String,
    pub created_at: Timestamp,
    pub expires_at: Timestamp,
    pub due_at: Option<Timestamp>,
    pub warnings: i32,
    pub is_unsure: bool,
    /// Its target has been reported at another revision.
    pub is_stale: bool,
    pub approvals: (i32, i32),
    pub groups: Vec<String>,
    pub assignee: Option<Uuid>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct QueueFilter {
    pub connection: Option<Uuid>,
    pub agent: Option<Uuid>,
    pub group: Option<String>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Counts {
    pub to_review: i64,
    pub to_check: i64,
}

/// In the order of `ids`.
pub async fn summaries(db: &mut Db, tenant: Uuid, ids: &[Uuid]) -> Result<Vec<Summary>> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let rows = query!(
        r#"select p.id, p.kind, p.agent_id, p.connection_id, p.connection_version, p.created_at, p.expires_at,
               s.status, s.reason_code, s.due_at, s.approvals_given,
               s.approvals_needed, s.wanted_groups, s.assignee_id, c.title as "title?", c.subtitle as "subtitle?",
               c.warning_count as "warnings?", c.is_unsure as "is_unsure?",
               (select revision <> c.target_revision from targets where tenant_id = $1 and key = p.target_key) as is_stale
           from unnest($2::uuid[]) with ordinality wanted (id, place)
           join lateral (select * from proposals where tenant_id = $1 and id = wanted.id offset 0) p on true
           join lateral (select * from states where tenant_id = $1 and id = wanted.id offset 0) s on true
           left join lateral (select title, subtitle, warning_count, is_unsure, target_revision from contents
                              where tenant_id = $1 and id = wanted.id offset 0) c on true
           order by wanted.place"#,
        tenant,
        ids
    );
    let summaries = rows.fetch_all(db).await?.into_iter().map(|row| {
        Ok(Summary {
            id: row.id,
            kind: parse(&row.kind)?,
            agent: row.agent_id,
            connection: (row.connection_id, row.connection_version),
            status: parse(&row.status)?,
            reason: row.reason_code.as_deref().map(parse).transpose()?,
            title: row.title.unwrap_or_else(|| "Erased".to_owned()),
            subtitle: row.subtitle.unwrap_or_default(),
            created_at: row.created_at,
            expires_at: row.expires_at,
            due_at: row.due_at,
            warnings: row.warnings.unwrap_or(0),
            is_unsure: row.is_unsure.unwrap_or(false),
            is_stale: row.is_stale.unwrap_or(false),
            approvals: (row.approvals_given, row.approvals_needed),
            groups: row.wanted_groups,
            assignee: row.assignee_id,
        })
    });
    summaries.collect()
}

pub struct QueueSlice<'a> {
    pub member: &'a Grant,
    pub filter: &'a QueueFilter,
    /// What the member may decide, or else the rest.
    pub is_mine: bool,
    pub after: Option<Uuid>,
    /// Only what expires before this.
    pub until: Option<Timestamp>,
    pub limit: i64,
}

/// Soonest expiry first.
pub async fn queue(db: &mut Db, tenant: Uuid, slice: QueueSlice<'_>) -> Result<Vec<Uuid>> {
    let ids = query_scalar!(
        "select id from states
         where tenant_id = $1 and status = 'pending'
             and (expires_at, id) > (coalesce((select expires_at from proposals where tenant_id = $1 and id = $2), '-infinity'), $2)
             and expires_at < coalesce($10::timestamptz, 'infinity')
             and ($3::uuid is null or connection_id = $3) and ($4::uuid is null or agent_id = $4)
             and ($5::text is null or $5 = any(wanted_groups))
             and $6 = ((wanted_groups = '{}' or wanted_groups && $7) and $8 <> all(barred) and coalesce(assignee_id, $8) = $8)
         order by expires_at, id limit $9",
        tenant,
        slice.after.unwrap_or_default(),
        slice.filter.connection,
        slice.filter.agent,
        slice.filter.group,
        slice.is_mine,
        &slice.member.groups,
        slice.member.id,
        slice.limit,
        slice.until
    );
    Ok(ids.fetch_all(db).await?)
}

/// What has been handed over to `member`, soonest expiry first.
pub async fn handed_to(db: &mut Db, tenant: Uuid, member: Uuid, limit: i64) -> Result<Vec<Uuid>> {
    let ids = query_scalar!(
        r#"select id as "id!" from (select * from states where assignee_id = $2 order by expires_at offset 0) handed
           where tenant_id = $1 and status = 'pending' limit $3"#,
        tenant,
        member,
        limit
    );
    Ok(ids.fetch_all(db).await?)
}

/// Newest first.
pub async fn to_check(db: &mut Db, tenant: Uuid, before: Uuid, limit: i64) -> Result<Vec<Uuid>> {
    let ids = query_scalar!(
        "select id from states where tenant_id = $1 and needs_checking and id < $2 order by id desc limit $3",
        tenant,
        before,
        limit
    );
    Ok(ids.fetch_all(db).await?)
}

pub async fn counts(db: &mut Db, tenant: Uuid) -> Result<Counts> {
    let counts = query_as!(
        Counts,
        r#"select (select count(*) from (select from states where tenant_id = $1 and status = 'pending'
                                         order by expires_at limit $2) a) as "to_review!",
                  (select count(*) from (select from states where tenant_id = $1 and needs_checking
                                         order by id limit $2) b) as "to_check!""#,
        tenant,
        MOST_COUNTED
    );
    Ok(counts.fetch_one(db).await?)
}

/// The member's latest approvals that have not been claimed, newest first.
pub async fn undoable(db: &mut Db, tenant: Uuid, member: Uuid) -> Result<Vec<Uuid>> {
    let ids = query_scalar!(
        "select recent.proposal_id from (
             select * from approvals where member_id = $2 and at > now() - interval '1 hour' order by at desc limit 3) recent
         where (select status = 'approved' or (status = 'pending' and recent.at > now() - interval '15 seconds')
                from states where tenant_id = $1 and id = recent.proposal_id)
         order by recent.at desc",
        tenant,
        member
    );
    Ok(ids.fetch_all(db).await?)
}
