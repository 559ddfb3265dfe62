//! The search index, and how often each address has been mailed.

use std::collections::HashMap;

use countersign_domain::search::Term;
use sqlx::{query, query_scalar};
use uuid::Uuid;

use super::{Db, column};
use crate::Result;

/// Newest first: the proposals before `before` that have every term, and `status` if one is given.
pub async fn find(
    db: &mut Db,
    tenant: Uuid,
    terms: &[Term],
    status: Option<&str>,
    before: Uuid,
    limit: i64,
) -> Result<Vec<Uuid>> {
    let ids = match (terms, status) {
        ([], None) => {
            query_scalar!("select id from proposals where tenant_id = $1 and id < $2 order by id desc limit $3", tenant, before, limit)
                .fetch_all(db)
                .await?
        }
        ([], Some(status)) => {
            query_scalar!(
                "select id from states where status = $4 and tenant_id = $1 and id < $2 order by status desc, tenant_id desc, id desc limit $3",
                tenant,
                before,
                limit,
                status
            )
            .fetch_all(db)
            .await?
        }
        // The term whose matches are spread most thinly leads, and the others are looked up for each of its rows.
        _ => {
            query_scalar!(
                "select found.proposal_id from search_terms found
                 where found.proposal_id < $2 and found.term = (
                     select wanted from unnest($4::bigint[]) wanted
                     order by (select proposal_id from search_terms where term = wanted and proposal_id < $2
                               order by proposal_id desc offset $3 limit 1) nulls first limit 1)
                 and (select count(*) from search_terms where term = any($4) and proposal_id = found.proposal_id) = cardinality($4)
                 and (select $5::text is null or status = $5 from states where tenant_id = $1 and id = found.proposal_id)
                 order by found.proposal_id desc limit $3",
                tenant,
                before,
                limit,
                &column(terms, |term| term.0),
                status
            )
            .fetch_all(db)
            .await?
        }
    };
    Ok(ids)
}

pub async fn mail_counts(db: &mut Db, addresses: &[Term]) -> Result<HashMap<Term, i32>> {
    let rows = query!("select term, mails from correspondents where term = any($1)", &column(addresses, |term| term.0));
    Ok(rows.fetch_all(db).await?.into_iter().map(|row| (Term(row.term), row.mails)).collect())
}
