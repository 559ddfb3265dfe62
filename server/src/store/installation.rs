//! The database as a whole: its schema, its keys, and whether it is the one that was last in use.

use countersign_domain::digest::Digest;
use sqlx::{query, query_scalar};
use uuid::Uuid;

use super::Db;
use crate::{OpenError, Result, keys::Keyring, send_mark::Mark};

/// Migrates, and makes or checks the keys. Returns the installation's id.
pub async fn prepare(db: &mut Db, keyring: &Keyring) -> Result<Uuid, OpenError> {
    sqlx::migrate!("../migrations").run(&mut *db).await?;
    let found =
        query!(r#"select id, is_durable as "is_durable!" from installation, trust"#).fetch_one(&mut *db).await?;
    if !found.is_durable {
        return Err(OpenError::NotDurable);
    }
    if key_generations(db).await?.is_empty() {
        add_key_generation(db, 1, keyring.create(1)?.fingerprint).await?;
    }
    for (generation, fingerprint) in key_generations(db).await? {
        keyring.get(generation, fingerprint)?;
    }
    Ok(found.id)
}

/// Oldest first.
pub async fn key_generations(db: &mut Db) -> Result<Vec<(i32, Digest)>> {
    let rows = query!("select generation, fingerprint from key_fingerprints order by generation").fetch_all(db).await?;
    Ok(rows.into_iter().map(|row| (row.generation, row.fingerprint.into())).collect())
}

pub async fn add_key_generation(db: &mut Db, generation: i32, fingerprint: Digest) -> Result<()> {
    query!("insert into key_fingerprints values ($1, $2) on conflict do nothing", generation, &fingerprint.0[..])
        .execute(db)
        .await?;
    Ok(())
}

/// Marks the database as restored if it lives somewhere new, or lacks the claim that `mark` remembers.
pub async fn look_for_restore(db: &mut Db, mark: Option<Mark>) -> sqlx::Result<()> {
    query!(
        "update installation set is_restored = true
         where not is_restored and (
             lineage <> (select lineage from current_lineage)
             or ($3 > trusted_since and not exists (
                 select from attempts where tenant_id = $1 and proposal_id = $2 and started_at = $3)))",
        mark.map(|mark| mark.tenant),
        mark.map(|mark| mark.proposal),
        mark.map(|mark| mark.at),
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn declare_restored(db: &mut Db) -> Result<()> {
    query!("update installation set is_restored = true").execute(db).await?;
    Ok(())
}

pub async fn is_restored(db: &mut Db) -> Result<bool> {
    Ok(query_scalar!(r#"select is_restored as "restored!" from trust"#).fetch_one(db).await?)
}

pub async fn trust_again(db: &mut Db) -> Result<()> {
    query!(
        "update installation set lineage = (select lineage from current_lineage), own_oid = tableoid,
             written_by = default, is_restored = false, trusted_since = default"
    )
    .execute(db)
    .await?;
    Ok(())
}
