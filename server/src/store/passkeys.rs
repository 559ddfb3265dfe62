use countersign_domain::Timestamp;
use sqlx::query;
use uuid::Uuid;
use webauthn_rs::prelude::Passkey;

use super::{Db, from_json};
use crate::{Result, to_json};

pub struct StoredPasskey {
    pub name: String,
    pub created_at: Timestamp,
    pub(crate) passkey: Passkey,
}

impl StoredPasskey {
    pub fn id(&self) -> String {
        hex::encode(self.passkey.cred_id())
    }
}

/// Returns false if someone has registered it already.
pub async fn insert(db: &mut Db, tenant: Uuid, member: Uuid, name: &str, passkey: &Passkey) -> Result<bool> {
    let id: &[u8] = passkey.cred_id().as_ref();
    let done = query!(
        "insert into passkeys values ($1, $2, $3, $4, $5) on conflict do nothing",
        id,
        tenant,
        member,
        name,
        to_json(passkey)
    );
    Ok(done.execute(db).await?.rows_affected() == 1)
}

pub async fn update(db: &mut Db, passkey: &Passkey) -> Result<()> {
    let id: &[u8] = passkey.cred_id().as_ref();
    query!("update passkeys set credential = $2 where credential_id = $1", id, to_json(passkey)).execute(db).await?;
    Ok(())
}

pub async fn of(db: &mut Db, tenant: Uuid, member: Uuid) -> Result<Vec<StoredPasskey>> {
    let rows = query!(
        "select name, created_at, credential from passkeys where tenant_id = $1 and member_id = $2 order by created_at",
        tenant,
        member
    );
    let passkeys = rows.fetch_all(db).await?.into_iter();
    passkeys
        .map(|row| {
            Ok(StoredPasskey { name: row.name, created_at: row.created_at, passkey: from_json(row.credential)? })
        })
        .collect()
}

/// The tenant and member that a credential belongs to.
pub async fn find(db: &mut Db, credential_id: &[u8]) -> Result<Option<(Uuid, Uuid, Passkey)>> {
    let row = query!("select tenant_id, member_id, credential from passkeys where credential_id = $1", credential_id)
        .fetch_optional(db)
        .await?;
    row.map(|row| Ok((row.tenant_id, row.member_id, from_json(row.credential)?))).transpose()
}

/// One of a member's passkeys, or all of them.
pub async fn delete(db: &mut Db, tenant: Uuid, member: Uuid, only: Option<&[u8]>) -> Result<()> {
    query!(
        "delete from passkeys where tenant_id = $1 and member_id = $2 and credential_id = coalesce($3, credential_id)",
        tenant,
        member,
        only
    )
    .execute(db)
    .await?;
    Ok(())
}
