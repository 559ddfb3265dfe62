use std::time::Duration;

use countersign_domain::digest::Digest;
use serde::{Serialize, de::DeserializeOwned};
use sqlx::{query, query_scalar};
use uuid::Uuid;

use super::Db;
use crate::{Result, keys::new_token, to_json};

/// Each type of meaning has its own prefix, so that a token made for one purpose serves no other.
pub trait Meaning: Serialize + DeserializeOwned {
    const PREFIX: &str;
    const LIFETIME: Duration;
}

pub async fn issue<M: Meaning>(db: &mut Db, subject: Uuid, meaning: &M) -> Result<String> {
    let token = new_token(M::PREFIX);
    query!(
        "insert into tokens values ($1, $2, $3, now() + make_interval(secs => $4))
         on conflict (subject) do update set hash = $1, meaning = $3, expires_at = excluded.expires_at",
        &Digest::of(&token).0[..],
        subject,
        to_json(meaning),
        M::LIFETIME.as_secs_f64()
    )
    .execute(db)
    .await?;
    Ok(token)
}

fn read<M: Meaning>(token: &str, stored: Option<String>) -> Option<M> {
    serde_json::from_str(&stored.filter(|_| token.split('_').next() == Some(M::PREFIX))?).ok()
}

pub async fn peek<M: Meaning>(db: &mut Db, token: &str) -> Result<Option<M>> {
    let stored =
        query_scalar!("select meaning from tokens where hash = $1 and expires_at > now()", &Digest::of(token).0[..]);
    Ok(read(token, stored.fetch_optional(db).await?))
}

pub async fn take<M: Meaning>(db: &mut Db, token: &str) -> Result<Option<M>> {
    let stored = query_scalar!(
        "delete from tokens where hash = $1 and expires_at > now() returning meaning",
        &Digest::of(token).0[..]
    );
    Ok(read(token, stored.fetch_optional(db).await?))
}

pub async fn delete_all(db: &mut Db) -> Result<()> {
    query!("delete from tokens").execute(db).await?;
    Ok(())
}

pub async fn delete_expired(db: &mut Db) -> Result<()> {
    query!("delete from tokens where expires_at < now()").execute(db).await?;
    Ok(())
}
