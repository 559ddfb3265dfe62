//! Proposals and their contents, which are written once.

use std::collections::{BTreeSet, HashMap};

use countersign_domain::{Timestamp, digest::Digest, draft::Notes, proposal::Case, search::Term, status::Status};
use sqlx::query;
use uuid::Uuid;

use super::{Db, column, from_json, joined, parse, targets};
use crate::{Error, Result, to_json};

pub struct NewProposal {
    pub case: Case,
    pub envelope: Vec<u8>,
    pub title: String,
    pub subtitle: String,
    pub notes: Notes,
    pub terms: BTreeSet<Term>,
    pub fingerprint: Digest,
    pub idempotency: Option<Idempotency>,
}

/// The hashes of a request's key, and of the request as it arrived.
#[derive(Clone, Copy)]
pub struct Idempotency {
    pub key: Digest,
    pub request: Digest,
}

/// An earlier proposal that a new one may repeat.
pub struct Twin {
    pub id: Uuid,
    pub agent: Uuid,
    pub likeness: Option<Term>,
    pub idempotency: Option<Idempotency>,
    pub fingerprint: Digest,
    pub payload_sha256: Digest,
    pub connection_version: i32,
    pub status: Status,
}

impl Twin {
    /// True for the very same request, which a changed sender could give another fingerprint.
    pub fn came_from(&self, request: Idempotency) -> bool {
        self.idempotency.is_some_and(|own| own.request == request.request)
    }

    /// For a request that came with this proposal's idempotency key.
    pub fn repeated_by(&self, request: Idempotency, fingerprint: Digest) -> Result<Uuid> {
        let reused = || {
            Error::invalid(
                "idempotency_key",
                format!("This key was used for another request, proposal {}. Use a new key.", self.id),
            )
        };
        if self.fingerprint == fingerprint || self.came_from(request) { Ok(self.id) } else { Err(reused()) }
    }
}

pub async fn insert(db: &mut Db, tenant: Uuid, new: &[NewProposal]) -> Result<()> {
    let proposals = column(new, |new| &new.case.proposal);
    let mut terms: Vec<_> = new.iter().flat_map(|new| new.terms.iter().map(|term| (term.0, new.case.id()))).collect();
    // In the index's order, the rows of a common word reach its page one after another.
    terms.sort_unstable();
    query!(
        "with stored as (
             insert into proposals
             select $1, id, kind, agent, connection, version, digest, payload, target, created, expires, origin,
                 predecessor, string_to_array(editors, ',')::uuid[], fingerprint, idempotency, request
             from unnest($2::uuid[], $3::text[], $4::uuid[], $5::uuid[], $6::int[], $7::bytea[], $8::bytea[], $9::bytea[],
                 $10::timestamptz[], $11::timestamptz[], $12::text[], $13::uuid[], $14::text[], $15::bytea[], $16::bytea[],
                 $28::bytea[])
             as new (id, kind, agent, connection, version, digest, payload, target, created, expires, origin,
                 predecessor, editors, fingerprint, idempotency, request)),
         indexed as (insert into search_terms select unnest($26::bigint[]), unnest($27::uuid[]))
         insert into contents
         select $1, * from unnest($2::uuid[], $17::bytea[], $18::text[], $19::text[], $20::text[], $21::text[], $22::text[],
             $23::int[], $24::bool[], $25::text[])",
        tenant,
        &column(&proposals, |p| p.id),
        column(&proposals, |p| <&str>::from(p.kind)) as _,
        &column(&proposals, |p| p.agent),
        &column(&proposals, |p| p.connection),
        &column(&proposals, |p| p.connection_version),
        column(&proposals, |p| p.digest.0) as _,
        column(&proposals, |p| p.payload_sha256.0) as _,
        column(&proposals, |p| p.target.as_ref().map(|target| targets::key(&target.id).0)) as _,
        &column(&proposals, |p| p.created_at),
        &column(&proposals, |p| p.expires_at),
        column(&proposals, |p| <&str>::from(p.origin)) as _,
        column(&proposals, |p| p.predecessor) as _,
        &column(&proposals, |p| joined(&p.editors)),
        column(new, |new| new.fingerprint.0) as _,
        column(new, |new| new.idempotency.map(|hashes| hashes.key.0)) as _,
        column(new, |new| &new.envelope[..]) as _,
        column(&proposals, |p| p.target.as_ref().map(|target| &*target.id)) as _,
        column(&proposals, |p| p.target.as_ref().map(|target| &*target.revision)) as _,
        column(new, |new| new.case.requester.as_deref()) as _,
        column(new, |new| &*new.title) as _,
        column(new, |new| &*new.subtitle) as _,
        &column(new, |new| new.notes.warning_count()),
        &column(new, |new| !new.notes.brief.uncertainties.is_empty()),
        &column(new, |new| to_json(&new.notes)),
        &column(&terms, |(term, _)| *term),
        &column(&terms, |(_, proposal)| *proposal),
        column(new, |new| new.idempotency.map(|hashes| hashes.request.0)) as _,
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Proposals with one of these idempotency hashes, and those alike that are live, or may have succeeded or been
/// rejected after `since`.
pub async fn twins(db: &mut Db, tenant: Uuid, alike: &[Term], keys: &[Digest], since: Timestamp) -> Result<Vec<Twin>> {
    let rows = query!(
        r#"select found.term, p.id, p.agent_id, p.idempotency_hash, p.request_hash, p.fingerprint, s.status,
               p.payload_sha256, p.connection_version
           from (select term, proposal_id as id from search_terms where term = any($2)
                 union all select null, id from proposals where idempotency_hash = any($3)) found
           join lateral (select * from states where tenant_id = $1 and id = found.id offset 0) s on true
           join lateral (select * from proposals where tenant_id = $1 and id = found.id offset 0) p on true
           where found.term is null or s.status in ('pending', 'approved', 'executing', 'held', 'unknown')
               or (s.status = 'rejected' and p.expires_at > $4)
               or (s.status = 'succeeded' and (p.created_at > $4 or exists (
                   select from attempts where tenant_id = $1 and proposal_id = p.id and lease_until > $4 offset 0)))"#,
        tenant,
        &column(alike, |term| term.0),
        column(keys, |key| key.0) as _,
        since
    );
    let twins = rows.fetch_all(db).await?.into_iter().map(|row| {
        Ok(Twin {
            id: row.id,
            agent: row.agent_id,
            likeness: row.term.map(Term),
            idempotency: row
                .idempotency_hash
                .zip(row.request_hash)
                .map(|(key, request)| Idempotency { key: key.into(), request: request.into() }),
            fingerprint: row.fingerprint.into(),
            payload_sha256: row.payload_sha256.into(),
            connection_version: row.connection_version,
            status: parse(&row.status)?,
        })
    });
    twins.collect()
}

pub async fn notes(db: &mut Db, tenant: Uuid, ids: &[Uuid]) -> Result<HashMap<Uuid, Notes>> {
    let rows = query!(
        "select c.id, c.notes from unnest($2::uuid[]) wanted (id)
         join lateral (select * from contents where tenant_id = $1 and id = wanted.id offset 0) c on true",
        tenant,
        ids
    );
    rows.fetch_all(db).await?.into_iter().map(|row| Ok((row.id, from_json(row.notes)?))).collect()
}
