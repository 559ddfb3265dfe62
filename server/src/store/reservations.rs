//! Which proposal last ran against a target. The caller holds the target's row or the connection's turn.

use countersign_domain::{digest::Digest, status::Status};
use sqlx::query;
use uuid::Uuid;

use super::{Db, parse};
use crate::Result;

pub struct Holder {
    pub proposal: Uuid,
    pub status: Status,
}

pub async fn holder(db: &mut Db, tenant: Uuid, key: Digest) -> Result<Option<Holder>> {
    let row = query!(
        r#"select proposal_id, (select status from states where tenant_id = $1 and id = proposal_id) as "status!"
           from reservations where tenant_id = $1 and key = $2"#,
        tenant,
        &key.0[..]
    );
    row.fetch_optional(db)
        .await?
        .map(|row| Ok(Holder { proposal: row.proposal_id, status: parse(&row.status)? }))
        .transpose()
}

pub async fn take(db: &mut Db, tenant: Uuid, key: Digest, proposal: Uuid) -> Result<()> {
    query!(
        "insert into reservations values ($1, $2, $3) on conflict (tenant_id, key) do update set proposal_id = $3",
        tenant,
        &key.0[..],
        proposal
    )
    .execute(db)
    .await?;
    Ok(())
}
