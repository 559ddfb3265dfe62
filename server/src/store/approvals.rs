use countersign_domain::{Timestamp, proposal::Vote};
use sqlx::query;
use uuid::Uuid;

use super::{Db, column};
use crate::{Result, tenant::Tenant};

/// The member, digest, time, use of a passkey, and MAC.
pub type Stored = (Option<Uuid>, Vec<u8>, Timestamp, bool, Vec<u8>);

pub fn verify((member, digest, at, has_passkey, mac): Stored, tenant: &Tenant, proposal: Uuid) -> Vote {
    let vote = Vote { member, digest: digest.into(), at, has_passkey, is_authentic: false };
    Vote { is_authentic: tenant.keys.verifies(tenant.vote_subject(proposal, &vote), &mac), ..vote }
}

pub async fn insert(db: &mut Db, tenant: &Tenant, votes: &[(Uuid, Vote)]) -> Result<()> {
    if votes.is_empty() {
        return Ok(());
    }
    query!(
        "insert into approvals
         select $1, * from unnest($2::uuid[], $3::uuid[], $4::bytea[], $5::timestamptz[], $6::bool[], $7::bytea[])",
        tenant.tenant,
        &column(votes, |(proposal, _)| *proposal),
        column(votes, |(_, vote)| vote.member) as _,
        column(votes, |(_, vote)| vote.digest.0) as _,
        &column(votes, |(_, vote)| vote.at),
        &column(votes, |(_, vote)| vote.has_passkey),
        &column(votes, |(proposal, vote)| tenant.keys.mac(tenant.vote_subject(*proposal, vote))),
    )
    .execute(db)
    .await?;
    Ok(())
}

/// A withdrawn approval goes altogether, so that no flag could be flipped to bring it back. The trail remembers it.
pub async fn delete(db: &mut Db, tenant: Uuid, proposal: Uuid, member: Option<Uuid>) -> Result<()> {
    query!(
        "delete from approvals where tenant_id = $1 and proposal_id = $2 and member_id is not distinct from $3",
        tenant,
        proposal,
        member
    )
    .execute(db)
    .await?;
    Ok(())
}
