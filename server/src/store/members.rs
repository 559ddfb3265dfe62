use std::collections::BTreeMap;

use countersign_domain::authority::{Grant, Role};
use sqlx::{query, query_as};
use uuid::Uuid;

use super::{Db, column, parse};
use crate::Result;

pub struct Login {
    pub tenant_id: Uuid,
    pub id: Uuid,
    pub epoch: i32,
    pub password_hash: Option<String>,
}

pub async fn all(db: &mut Db, tenant: Uuid) -> Result<BTreeMap<Uuid, Grant>> {
    let rows = query!("select id, email, roles, groups, epoch, removed_at from members where tenant_id = $1", tenant);
    let grants = rows.fetch_all(db).await?.into_iter().map(|row| {
        let roles = row.roles.iter().map(|role| parse(role)).collect::<Result<_>>()?;
        let removed = row.removed_at.is_some();
        Ok((row.id, Grant { id: row.id, email: row.email, roles, groups: row.groups, epoch: row.epoch, removed }))
    });
    grants.collect()
}

pub async fn without_password(db: &mut Db, tenant: Uuid) -> Result<Vec<Uuid>> {
    let ids = sqlx::query_scalar!("select id from members where tenant_id = $1 and password_hash is null", tenant);
    Ok(ids.fetch_all(db).await?)
}

pub async fn insert(db: &mut Db, tenant: Uuid, grant: &Grant, password_hash: Option<&str>) -> Result<()> {
    query!(
        "insert into members (tenant_id, id, email, roles, groups, password_hash) values ($1, $2, $3, $4, $5, $6)",
        tenant,
        grant.id,
        grant.email,
        &column(&grant.roles, Role::to_string),
        &grant.groups,
        password_hash
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn update(db: &mut Db, tenant: Uuid, grant: &Grant) -> Result<()> {
    let roles = column(&grant.roles, Role::to_string);
    query!(
        "update members set roles = $3, groups = $4 where tenant_id = $1 and id = $2",
        tenant,
        grant.id,
        &roles,
        &grant.groups
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Replaces a grant with `new`, which takes over its password and passkeys.
pub async fn succeed(db: &mut Db, tenant: Uuid, old: Uuid, new: &Grant) -> Result<()> {
    let before = query!("select password_hash from members where tenant_id = $1 and id = $2", tenant, old)
        .fetch_one(&mut *db)
        .await?;
    remove(db, tenant, old).await?;
    insert(db, tenant, new, before.password_hash.as_deref()).await?;
    query!("update passkeys set member_id = $3 where tenant_id = $1 and member_id = $2", tenant, old, new.id)
        .execute(db)
        .await?;
    Ok(())
}

pub async fn remove(db: &mut Db, tenant: Uuid, id: Uuid) -> Result<()> {
    query!("update members set removed_at = now(), password_hash = null where tenant_id = $1 and id = $2", tenant, id)
        .execute(db)
        .await?;
    Ok(())
}

/// Every live membership of one address, in every tenant.
pub async fn logins(db: &mut Db, email: &str) -> Result<Vec<Login>> {
    let rows = query_as!(
        Login,
        "select tenant_id, id, epoch, password_hash from members where email = $1 and removed_at is null order by id",
        email
    );
    Ok(rows.fetch_all(db).await?)
}

/// Ends the member's sign-ins too, and returns the epoch that new ones must have.
pub async fn set_password(db: &mut Db, tenant: Uuid, id: Uuid, hash: &str) -> Result<i32> {
    let row = query!(
        "update members set password_hash = $3, epoch = epoch + 1 where tenant_id = $1 and id = $2 returning epoch",
        tenant,
        id,
        hash
    );
    Ok(row.fetch_one(db).await?.epoch)
}
