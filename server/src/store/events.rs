use std::sync::Arc;

use countersign_domain::Timestamp;
use sqlx::{query_as, query_scalar};
use uuid::Uuid;

use super::{Db, from_json};
use crate::{
    Result,
    event::{Entry, Event},
    keys::Keys,
};

pub struct Row {
    pub id: Uuid,
    body: String,
    mac: Vec<u8>,
    words: Option<String>,
}

impl Row {
    /// The event, if Countersign wrote it just so, under any generation of its keys.
    pub fn authentic(&self, tenant: Uuid, keys: &[Arc<Keys>]) -> Option<Event> {
        let is_ours = keys.iter().any(|keys| keys.verifies(Event::mac_subject(&self.body), &self.mac));
        serde_json::from_str(&self.body)
            .ok()
            .filter(|event: &Event| is_ours && (event.tenant, event.id) == (tenant, self.id))
    }
}

pub async fn of_proposal(db: &mut Db, tenant: Uuid, proposal: Uuid) -> Result<Vec<Row>> {
    let rows = query_as!(
        Row,
        "select e.id, e.body, e.mac, (select words from event_words where tenant_id = $1 and event_id = e.id)
         from (select * from events where proposal_id = $2 offset 0) e where e.tenant_id = $1",
        tenant,
        proposal
    );
    Ok(rows.fetch_all(db).await?)
}

pub async fn timeline(db: &mut Db, tenant: Uuid, proposal: Uuid) -> Result<Vec<Entry>> {
    oldest_first(of_proposal(db, tenant, proposal).await?)
}

/// The notes and hand-overs on a proposal and on all its earlier versions.
pub async fn notes_up_to(db: &mut Db, tenant: Uuid, proposal: Uuid) -> Result<Vec<Entry>> {
    let rows = query_as!(
        Row,
        r#"with recursive versions (id) as (
               select $2::uuid union
               select (select predecessor_id from proposals where tenant_id = $1 and id = versions.id) from versions)
           select e.id as "id!", e.body as "body!", e.mac as "mac!",
               (select words from event_words where tenant_id = $1 and event_id = e.id)
           from versions, lateral (select * from events where proposal_id = versions.id offset 0) e
           where e.tenant_id = $1 and e.type in ('proposal.noted', 'proposal.handed_over')"#,
        tenant,
        proposal
    );
    oldest_first(rows.fetch_all(db).await?)
}

fn oldest_first(rows: Vec<Row>) -> Result<Vec<Entry>> {
    let entry = |row: Row| Ok(Entry { event: from_json(row.body)?, words: row.words, result: None, is_mute: false });
    let mut entries = rows.into_iter().map(entry).collect::<Result<Vec<_>>>()?;
    entries.sort_by_key(|entry| (entry.event.at, entry.event.id));
    Ok(entries)
}

#[derive(Clone, Default)]
pub struct AuditFilter {
    /// The start of the type, such as `member`.
    pub kind: String,
    pub actor: String,
    pub proposal: Option<Uuid>,
    pub from: Option<Timestamp>,
    pub until: Option<Timestamp>,
}

pub struct Window {
    pub after: Uuid,
    pub before: Uuid,
    pub most_examined: i64,
    pub limit: i64,
}

/// Newest first, and where to go on from if there may be more.
pub async fn page(db: &mut Db, tenant: Uuid, filter: &AuditFilter, window: Window) -> Result<(Vec<Row>, Option<Uuid>)> {
    let (kind, actor) = (filter.kind.replace('\0', ""), filter.actor.replace('\0', ""));
    let rows = query_as!(
        Row,
        r#"select id as "id!", body as "body!", mac as "mac!", null as words from (
               (select * from events where $7::uuid is null and tenant_id = $1 and id > $2 and id < $3 order by id desc limit $4)
               union all
               (select * from (select * from events where proposal_id = $7 offset 0) own
                where tenant_id = $1 and id > $2 and id < $3 order by id desc)) examined
           where starts_with(type, $5) and $6 in ('', actor) limit $8"#,
        tenant,
        window.after,
        window.before,
        window.most_examined,
        kind,
        actor,
        filter.proposal,
        window.limit
    );
    let rows = rows.fetch_all(&mut *db).await?;
    let next = match rows.get(window.limit as usize - 1) {
        None if filter.proposal.is_none() => {
            query_scalar!(
                "select id from events where tenant_id = $1 and id > $2 and id < $3 order by id desc offset $4::bigint - 1 limit 1",
                tenant,
                window.after,
                window.before,
                window.most_examined
            )
            .fetch_optional(db)
            .await?
        }
        last => last.map(|row| row.id),
    };
    Ok((rows, next))
}
