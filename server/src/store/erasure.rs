//! Every place where what a customer or an agent wrote is kept.

use countersign_domain::search::Term;
use sqlx::{query, query_scalar};
use uuid::Uuid;

use super::{Db, column};
use crate::Result;

/// The next proposals between two ids that still have content.
pub async fn with_content(db: &mut Db, tenant: Uuid, after: Uuid, before: Uuid, limit: i64) -> Result<Vec<Uuid>> {
    let ids = query_scalar!(
        "select id from contents where tenant_id = $1 and id > $2 and id < $3 order by id limit $4",
        tenant,
        after,
        before,
        limit
    );
    Ok(ids.fetch_all(db).await?)
}

/// For each proposal, all of its text but the payload, and the payload's size in chunks.
pub async fn texts(db: &mut Db, tenant: Uuid, ids: &[Uuid]) -> Result<Vec<(Uuid, String, i64)>> {
    let rows = query!(
        r#"select id, concat_ws(' ', encode(envelope, 'escape'), target_id, target_revision, requester, title, subtitle, notes,
                   (select string_agg(concat_ws(' ', words, result), ' ') from events e
                    join event_words w on w.tenant_id = $1 and w.event_id = e.id where e.proposal_id = c.id)) as "text!",
               (select count(*) from chunks where tenant_id = $1 and owner_id = c.id) as "chunks!"
           from unnest($2::uuid[]) wanted (proposal),
               lateral (select * from contents where tenant_id = $1 and id = proposal offset 0) c"#,
        tenant,
        ids
    );
    Ok(rows.fetch_all(db).await?.into_iter().map(|row| (row.id, row.text, row.chunks)).collect())
}

pub async fn erase(db: &mut Db, tenant: Uuid, ids: &[Uuid], terms: &[(Term, Uuid)]) -> Result<()> {
    query!(
        "with erased (tenant, proposal) as materialized (select $1::uuid, unnest($2::uuid[])),
         payloads as (delete from chunks using erased where tenant_id = tenant and owner_id = proposal),
         words as (delete from event_words
                   using (select tenant, e.id from erased, lateral (select id from events where proposal_id = proposal offset 0) e
                          offset 0) told
                   where tenant_id = told.tenant and event_id = told.id),
         terms as (delete from search_terms using unnest($3::bigint[], $4::uuid[]) gone (term, id)
                   where search_terms.term = gone.term and proposal_id = gone.id)
         delete from contents using erased where tenant_id = tenant and id = proposal",
        tenant,
        ids,
        &column(terms, |entry| entry.0.0),
        &column(terms, |entry| entry.1)
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn forget_correspondent(db: &mut Db, address: Term) -> Result<()> {
    query!("delete from correspondents where term = $1", address.0).execute(db).await?;
    Ok(())
}

pub async fn uploads(db: &mut Db, tenant: Uuid) -> Result<Vec<Uuid>> {
    Ok(query_scalar!("select id from uploads where tenant_id = $1", tenant).fetch_all(db).await?)
}

pub async fn delete_upload(db: &mut Db, tenant: Uuid, id: Uuid) -> Result<()> {
    query!("with bytes as (delete from chunks where tenant_id = $1 and owner_id = $2) delete from uploads where tenant_id = $1 and id = $2", tenant, id).execute(db).await?;
    Ok(())
}
