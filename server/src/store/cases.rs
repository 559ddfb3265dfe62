//! Reads proposals together with their state, approvals and target.

use std::collections::HashMap;

use countersign_domain::{
    digest::Digest,
    proposal::{Case, Proposal, State, Target, Wanted},
    status::Reason,
};
use sqlx::query;
use uuid::Uuid;

use super::{Db, approvals, chunks::CHUNK, column, from_json, parse, tenants::Pulse};
use crate::{Result, tenant::Tenant};

/// Cases whose approvals have yet to be checked against the tenant's keys.
#[derive(Default)]
pub struct Unverified {
    /// Read in the same statement, if that found any case.
    pub pulse: Option<Pulse>,
    pub payloads: HashMap<Uuid, Vec<u8>>,
    cases: Vec<(Case, Vec<approvals::Stored>)>,
}

/// Which payloads to read with the cases.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Payloads {
    None,
    /// Those of less than one chunk.
    Small,
}

impl Unverified {
    pub fn verify(self, tenant: &Tenant) -> HashMap<Uuid, Case> {
        let cases = self.cases.into_iter().map(|(case, approvals)| {
            let id = case.id();
            (id, Case { votes: column(approvals, |stored| approvals::verify(stored, tenant, id)), ..case })
        });
        cases.collect()
    }
}

pub async fn load(db: &mut Db, tenant: &Tenant, ids: &[Uuid]) -> Result<HashMap<Uuid, Case>> {
    Ok(read(db, tenant.tenant, ids, Payloads::None).await?.verify(tenant))
}

pub async fn read(db: &mut Db, tenant: Uuid, ids: &[Uuid], payloads: Payloads) -> Result<Unverified> {
    if ids.is_empty() {
        return Ok(Unverified::default());
    }
    // `offset 0` keeps each subquery a look-up by its whole key, whatever the statistics say.
    let rows = query!(
        r#"with pulse as materialized (select * from pulses where id = $1)
           select p.id, p.kind, p.agent_id, p.connection_id, p.connection_version, p.digest, p.payload_sha256,
               p.created_at, p.expires_at, p.origin, p.predecessor_id, p.editors,
               s.status, s.reason_code, s.due_at, s.claims, s.claim_id, s.superseded_by, s.needs_checking, s.assignee_id,
               s.wanted_groups, s.barred, s.approvals_given, s.approvals_needed,
               c.envelope as "envelope?", c.target_id, c.target_revision, c.requester, w.words, w.result,
               (select revision from targets where tenant_id = $1 and key = p.target_key) as reported_revision,
               array(select (member_id, digest, at, has_passkey, mac) from approvals
                     where tenant_id = $1 and proposal_id = p.id) as "approvals!: Vec<approvals::Stored>",
               (select bytes from chunks
                where $3 and tenant_id = $1 and owner_id = p.id and position = 0 and length(bytes) < $4) as payload,
               pulse.stamp as "stamp!", pulse.now as "now!", pulse.is_trusted as "is_trusted!"
           from pulse, unnest($2::uuid[]) wanted (id)
           join lateral (select * from proposals where tenant_id = $1 and id = wanted.id offset 0) p on true
           join lateral (select * from states where tenant_id = $1 and id = wanted.id offset 0) s on true
           left join lateral (select envelope, target_id, target_revision, requester from contents
                              where tenant_id = $1 and id = wanted.id offset 0) c on true
           left join lateral (select * from event_words where tenant_id = $1 and event_id = s.event_id offset 0) w on true"#,
        tenant,
        ids,
        payloads == Payloads::Small,
        CHUNK as i32
    );
    let mut rows = rows.fetch_all(db).await?;
    let payloads = rows.iter_mut().filter_map(|row| Some((row.id, row.payload.take()?))).collect();
    let pulse =
        rows.first().map(|row| Pulse { id: tenant, stamp: row.stamp, now: row.now, is_trusted: row.is_trusted });
    let cases = rows.into_iter().map(|row| {
        let envelope = row.envelope.as_deref().unwrap_or_default();
        let proposal = Proposal {
            tenant,
            id: row.id,
            kind: parse(&row.kind)?,
            agent: row.agent_id,
            connection: row.connection_id,
            connection_version: row.connection_version,
            envelope_sha256: row.envelope.as_ref().map(Digest::of).unwrap_or_default(),
            payload_sha256: row.payload_sha256.into(),
            target: row.target_id.zip(row.target_revision).map(|(id, revision)| Target { id, revision }),
            created_at: row.created_at,
            expires_at: row.expires_at,
            digest: row.digest.into(),
            origin: parse(&row.origin)?,
            predecessor: row.predecessor_id,
            editors: row.editors,
        };
        let state = State {
            status: parse(&row.status)?,
            reason: row
                .reason_code
                .as_deref()
                .map(parse)
                .transpose()?
                .map(|code| Reason::new(code, row.words.unwrap_or_default())),
            result: row.result.map(from_json).transpose()?,
            due_at: row.due_at,
            claims: row.claims,
            claim: row.claim_id,
            superseded_by: row.superseded_by,
            needs_checking: row.needs_checking,
            assignee: row.assignee_id,
            wanted: Wanted {
                groups: row.wanted_groups,
                barred: row.barred,
                given: row.approvals_given,
                needed: row.approvals_needed,
            },
        };
        let case = Case {
            proposal,
            // An envelope that was tampered with fails the digest, so it need not fail the whole batch here.
            envelope: serde_json::from_slice(envelope).unwrap_or_default(),
            requester: row.requester,
            state,
            votes: Vec::new(),
            reported_revision: row.reported_revision,
            arguments: None,
            is_erased: row.envelope.is_none(),
        };
        Ok((case, row.approvals))
    });
    Ok(Unverified { pulse, payloads, cases: cases.collect::<Result<_>>()? })
}
