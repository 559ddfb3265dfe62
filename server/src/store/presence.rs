//! Who has which proposal open.

use sqlx::query;
use uuid::Uuid;

use super::Db;
use crate::Result;

/// Returns true if the member was elsewhere until now. A nil proposal means nowhere.
pub async fn set(db: &mut Db, tenant: Uuid, member: Uuid, proposal: Uuid) -> Result<bool> {
    let row = query!(
        "insert into presence values ($1, $2, $3, now() + interval '40 seconds')
         on conflict (tenant_id, member_id) do update set proposal_id = $3, until = excluded.until
         returning (select proposal_id from presence where tenant_id = $1 and member_id = $2 and until > now()) as before",
        tenant,
        member,
        proposal
    );
    Ok(row.fetch_one(db).await?.before != Some(proposal))
}

/// Each other member who has something open, as (proposal, member).
pub async fn others(db: &mut Db, tenant: Uuid, member: Uuid) -> Result<Vec<(Uuid, Uuid)>> {
    let rows = query!(
        "select proposal_id, member_id from presence where tenant_id = $1 and member_id <> $2 and until > now()",
        tenant,
        member
    );
    Ok(rows.fetch_all(db).await?.into_iter().map(|row| (row.proposal_id, row.member_id)).collect())
}
