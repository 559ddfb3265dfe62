use sqlx::query;
use uuid::Uuid;

use super::{Db, column, from_json};
use crate::{
    Result,
    event::{Entry, Event},
    tenant::Tenant,
    to_json,
};

/// Writes the events and their words, and queues them for the sealer.
pub async fn insert(db: &mut Db, tenant: &Tenant, entries: &[Entry]) -> Result<()> {
    if entries.is_empty() {
        return Ok(());
    }
    let bodies = column(entries, |entry| to_json(&entry.event));
    query!(
        "with stored as (
             insert into events
             select $1, * from unnest($2::uuid[], $3::uuid[], $4::text[], $5::text[], $6::text[], $7::bytea[])),
         worded as (
             insert into event_words
             select $1, * from unnest($2::uuid[], $8::text[], $9::text[]) as new (id, words, result)
             where words is not null or result is not null)
         insert into unsealed values ($1, $2[1], $2)",
        tenant.tenant,
        &column(entries, |entry| entry.event.id),
        column(entries, |entry| entry.event.proposal) as _,
        column(entries, |entry| &*entry.event.kind) as _,
        column(entries, |entry| &*entry.event.actor) as _,
        &bodies,
        &column(&bodies, |body| tenant.keys.mac(Event::mac_subject(body))),
        column(entries, |entry| entry.words.as_deref()) as _,
        column(entries, |entry| entry.result.as_ref().map(to_json)) as _,
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Oldest first.
pub async fn timeline(db: &mut Db, tenant: Uuid, proposal: Uuid) -> Result<Vec<Entry>> {
    let rows = query!(
        "select e.body, (select words from event_words where tenant_id = $1 and event_id = e.id)
         from (select * from events where proposal_id = $2 offset 0) e where e.tenant_id = $1",
        tenant,
        proposal
    );
    let entries = rows
        .fetch_all(db)
        .await?
        .into_iter()
        .map(|row| Ok(Entry { event: from_json(row.body)?, words: row.words, result: None }));
    let mut entries = entries.collect::<Result<Vec<_>>>()?;
    entries.sort_by_key(|entry| (entry.event.at, entry.event.id));
    Ok(entries)
}
