use std::collections::{BTreeMap, HashMap};

use countersign_domain::{Timestamp, authority::AgentGrant, digest::Digest};
use sqlx::query;
use uuid::Uuid;

use super::{Db, column, from_json, parse};
use crate::{Result, to_json};

#[derive(Clone, Copy)]
pub struct KeyHolder {
    pub tenant: Uuid,
    pub agent: Uuid,
    pub stamp: Uuid,
    pub is_trusted: bool,
}

pub async fn all(db: &mut Db, tenant: Uuid) -> Result<BTreeMap<Uuid, AgentGrant>> {
    let rows = query!("select id, name, scope, rights, paused, revoked_at from agents where tenant_id = $1", tenant);
    let agents = rows.fetch_all(db).await?.into_iter().map(|row| {
        let (scope, rights, revoked) = (parse(&row.scope)?, from_json(row.rights)?, row.revoked_at.is_some());
        Ok((row.id, AgentGrant { id: row.id, name: row.name, scope, rights, paused: row.paused, revoked }))
    });
    agents.collect()
}

pub async fn save(db: &mut Db, tenant: Uuid, agent: &AgentGrant) -> Result<()> {
    query!(
        "insert into agents values ($1, $2, $3, $4, $5, $6)
         on conflict (tenant_id, id) do update set rights = $5, paused = $6, revoked_at = case when $7 then now() end",
        tenant,
        agent.id,
        agent.name,
        agent.scope.to_string(),
        to_json(&agent.rights),
        agent.paused,
        agent.revoked
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Adds a key. The agent's other keys work until `others_end`, at the latest.
pub async fn add_key(db: &mut Db, tenant: Uuid, agent: Uuid, hash: Digest, others_end: Timestamp) -> Result<()> {
    query!(
        "with ended as (update agent_keys set expires_at = least(expires_at, $4) where tenant_id = $1 and agent_id = $2)
         insert into agent_keys (tenant_id, agent_id, hash) values ($1, $2, $3)",
        tenant,
        agent,
        &hash.0[..],
        others_end
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Looks keys up, and notes their use to the minute.
pub async fn key_holders(db: &mut Db, hashes: &[Digest]) -> Result<HashMap<Digest, KeyHolder>> {
    let rows = query!(
        r#"select k.hash, k.tenant_id, k.agent_id, t.stamp, not is_restored as "is_trusted!",
               coalesce(k.last_used_at < now() - interval '1 minute', true) as "is_news!"
           from agent_keys k join tenants t on t.id = k.tenant_id, trust
           where k.hash = any($1) and (k.expires_at is null or k.expires_at > now())"#,
        &column(hashes, |hash| hash.0.to_vec())
    )
    .fetch_all(&mut *db)
    .await?;
    for row in rows.iter().filter(|row| row.is_news) {
        query!(
            "update agent_keys set last_used_at = now() where hash = (select hash from agent_keys where hash = $1 for update skip locked)",
            row.hash
        )
        .execute(&mut *db)
        .await?;
    }
    let holders = rows.into_iter().map(|row| {
        (
            row.hash.into(),
            KeyHolder { tenant: row.tenant_id, agent: row.agent_id, stamp: row.stamp, is_trusted: row.is_trusted },
        )
    });
    Ok(holders.collect())
}

pub async fn last_uses(db: &mut Db, tenant: Uuid) -> Result<HashMap<Uuid, Timestamp>> {
    let rows =
        query!("select agent_id, max(last_used_at) as at from agent_keys where tenant_id = $1 group by 1", tenant);
    Ok(rows.fetch_all(db).await?.into_iter().filter_map(|row| Some((row.agent_id, row.at?))).collect())
}
