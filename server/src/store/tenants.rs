use std::collections::HashMap;

use countersign_domain::{Timestamp, authority::Authority, policy::Policy};
use sqlx::{query, query_as, query_scalar};
use uuid::Uuid;

use super::{Db, agents, connections, from_json, members, webhooks};
use crate::{
    Error, Result,
    keys::Keyring,
    tenant::{Preferences, Tenant},
    to_json,
};

#[derive(Clone, Copy)]
pub struct Pulse {
    pub id: Uuid,
    pub stamp: Uuid,
    pub now: Timestamp,
    pub is_trusted: bool,
}

impl Pulse {
    /// Nothing is done on a database that has been restored, or whose commits are not durable.
    pub fn if_trusted(self) -> Result<Self> {
        if self.is_trusted { Ok(self) } else { Err(Error::Unavailable) }
    }
}

pub struct PolicyVersion {
    pub version: i32,
    pub source: String,
    pub author: String,
    pub created_at: Timestamp,
}

/// Returns false if the name is taken.
pub async fn insert(db: &mut Db, id: Uuid, slug: &str) -> Result<bool> {
    let done = query!(
        "insert into tenants (id, slug, key_generation) select $1, $2, max(generation) from key_fingerprints
         on conflict do nothing",
        id,
        slug
    );
    Ok(done.execute(db).await?.rows_affected() == 1)
}

pub async fn id_of(db: &mut Db, slug: &str) -> Result<Option<Uuid>> {
    Ok(query_scalar!("select id from tenants where slug = $1", slug).fetch_optional(db).await?)
}

pub async fn all(db: &mut Db) -> Result<Vec<Uuid>> {
    Ok(query_scalar!("select id from tenants order by id").fetch_all(db).await?)
}

pub async fn on_older_keys(db: &mut Db) -> Result<Vec<Uuid>> {
    let ids =
        query_scalar!("select id from tenants where key_generation < (select max(generation) from key_fingerprints)");
    Ok(ids.fetch_all(db).await?)
}

pub async fn names(db: &mut Db) -> Result<Vec<String>> {
    Ok(query_scalar!("select slug from tenants order by slug").fetch_all(db).await?)
}

/// Call this in a statement after the one that waited for locks: that one sees the world from before its wait.
pub async fn pulse(db: &mut Db, id: Uuid) -> Result<Pulse> {
    let pulse = query_as!(
        Pulse,
        r#"select id as "id!", stamp as "stamp!", now as "now!", is_trusted as "is_trusted!" from pulses where id = $1"#,
        id
    );
    pulse.fetch_optional(db).await?.ok_or(Error::Unauthenticated)
}

/// The stamp is read first, so a copy that mixes two moments is always taken for the older one.
pub async fn load(db: &mut Db, id: Uuid, keyring: &Keyring) -> Result<Tenant> {
    let row = query!(
        r#"select t.slug, t.paused, t.restored_at, t.preferences, t.stamp, k.generation, k.fingerprint,
               p.version as "version?", p.source as "source?"
           from tenants t join key_fingerprints k on k.generation = t.key_generation
           left join lateral (select * from policies where tenant_id = t.id order by version desc limit 1) p on true
           where t.id = $1"#,
        id
    )
    .fetch_one(&mut *db)
    .await?;
    let secrets = query!("select owner_id, sealed from secrets where tenant_id = $1", id).fetch_all(&mut *db).await?;
    let authority = Authority {
        tenant: id,
        slug: row.slug,
        paused: row.paused,
        policy_sha256: countersign_domain::digest::Digest::of(row.source.as_deref().unwrap_or_default()),
        policy: Policy::parse(&row.source.unwrap_or_default()).map_err(Error::internal)?,
        policy_version: row.version.unwrap_or(0),
        grants: members::all(db, id).await?,
        agents: agents::all(db, id).await?,
        connections: connections::all(db, id).await?,
    };
    Ok(Tenant {
        authority,
        restored_at: row.restored_at,
        preferences: from_json(row.preferences)?,
        webhooks: webhooks::all(db, id).await?,
        stamp: row.stamp,
        keys: keyring.get(row.generation, row.fingerprint.into()).map_err(Error::internal)?,
        secrets: secrets.into_iter().map(|row| (row.owner_id, row.sealed)).collect::<HashMap<_, _>>(),
    })
}

pub async fn restamp(db: &mut Db, id: Uuid) -> Result<()> {
    query!("update tenants set stamp = default where id = $1", id).execute(db).await?;
    Ok(())
}

pub async fn set_paused(db: &mut Db, id: Uuid, paused: bool, restored_at: Option<Timestamp>) -> Result<()> {
    query!("update tenants set paused = $2, restored_at = $3 where id = $1", id, paused, restored_at)
        .execute(db)
        .await?;
    Ok(())
}

pub async fn set_preferences(db: &mut Db, id: Uuid, preferences: &Preferences) -> Result<()> {
    query!("update tenants set preferences = $2 where id = $1", id, to_json(preferences)).execute(db).await?;
    Ok(())
}

pub async fn set_secret(db: &mut Db, tenant: Uuid, owner: Uuid, sealed: Option<Vec<u8>>) -> Result<()> {
    query!("delete from secrets where tenant_id = $1 and owner_id = $2", tenant, owner).execute(&mut *db).await?;
    if let Some(sealed) = sealed {
        query!("insert into secrets values ($1, $2, $3)", tenant, owner, sealed).execute(db).await?;
    }
    Ok(())
}

pub async fn add_policy(db: &mut Db, tenant: Uuid, version: i32, source: &str, author: &str) -> Result<()> {
    query!("insert into policies values ($1, $2, $3, $4)", tenant, version, source, author).execute(db).await?;
    Ok(())
}

/// Newest first, from `version` down.
pub async fn policies(db: &mut Db, tenant: Uuid, version: i32, limit: i64) -> Result<Vec<PolicyVersion>> {
    let rows = query_as!(
        PolicyVersion,
        "select version, source, author, created_at from policies where tenant_id = $1 and version <= $2
         order by version desc limit $3",
        tenant,
        version,
        limit
    );
    Ok(rows.fetch_all(db).await?)
}

pub async fn set_key_generation(db: &mut Db, id: Uuid, generation: i32) -> Result<()> {
    query!("update tenants set key_generation = $2 where id = $1", id, generation).execute(db).await?;
    Ok(())
}

pub async fn with_retention(db: &mut Db) -> Result<Vec<Uuid>> {
    Ok(query_scalar!("select id from tenants where preferences::json ->> 'retention_days' is not null")
        .fetch_all(db)
        .await?)
}
