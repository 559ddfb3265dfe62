use std::collections::BTreeMap;

use countersign_domain::connection::Connection;
use sqlx::query;
use uuid::Uuid;

use super::{Db, from_json};
use crate::{Result, to_json};

pub async fn all(db: &mut Db, tenant: Uuid) -> Result<BTreeMap<Uuid, Connection>> {
    let rows = query!("select id, name, version, settings, removed_at from connections where tenant_id = $1", tenant);
    let connections = rows.fetch_all(db).await?.into_iter().map(|row| {
        let (settings, removed) = (from_json(row.settings)?, row.removed_at.is_some());
        Ok((row.id, Connection { id: row.id, name: row.name, version: row.version, settings, removed }))
    });
    connections.collect()
}

pub async fn save(db: &mut Db, tenant: Uuid, connection: &Connection) -> Result<()> {
    query!(
        "insert into connections values ($1, $2, $3, $4, $5)
         on conflict (tenant_id, id) do update set version = $4, settings = $5, removed_at = case when $6 then now() end",
        tenant,
        connection.id,
        connection.name,
        connection.version,
        to_json(&connection.settings),
        connection.removed
    )
    .execute(db)
    .await?;
    Ok(())
}
