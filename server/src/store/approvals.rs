use countersign_domain::{Timestamp, proposal::Vote};
use sqlx::query;
use uuid::Uuid;

use super::Db;
use crate::{Result, tenant::Tenant};

/// The member, digest, time, use of a passkey, and MAC.
pub type Stored = (Option<Uuid>, Vec<u8>, Timestamp, bool, Vec<u8>);

pub fn verify((member, digest, at, has_passkey, mac): Stored, tenant: &Tenant, proposal: Uuid) -> Vote {
    let vote = Vote { member, digest: digest.into(), at, has_passkey, is_authentic: false };
    Vote { is_authentic: tenant.keys.verifies(tenant.vote_subject(proposal, &vote), &mac), ..vote }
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
