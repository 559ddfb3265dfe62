//! What one transaction has changed. One statement writes it all, since each round trip holds up the next send.

use std::collections::BTreeMap;

use countersign_domain::{
    Timestamp,
    proposal::{State, Vote},
    search::Term,
};
use sqlx::query;
use uuid::Uuid;

use super::{
    Db,
    attempts::{Ending, LEASE},
    column, joined,
};
use crate::{
    Result,
    event::{Entry, Event},
    tenant::Tenant,
    to_json,
};

pub struct StateRow {
    pub id: Uuid,
    pub agent: Uuid,
    pub connection: Uuid,
    pub expires_at: Timestamp,
    pub state: State,
    /// Set when the status moved.
    pub event: Option<Uuid>,
}

#[derive(Default)]
pub struct Changes {
    pub states: BTreeMap<Uuid, StateRow>,
    pub entries: Vec<Entry>,
    pub votes: Vec<(Uuid, Vote)>,
    /// The number of each proposal's new attempt.
    pub attempts: BTreeMap<Uuid, i32>,
    /// How each proposal's open attempt ended, and the event that says so.
    pub endings: BTreeMap<Uuid, (Ending, Uuid)>,
    /// Further terms under which stored proposals can be found.
    pub terms: Vec<(Term, Uuid)>,
    /// Each address that has been sent one more mail.
    pub mailed: Vec<Term>,
}

/// Also queues the events for the sealer.
pub async fn write(db: &mut Db, tenant: &Tenant, now: Timestamp, changes: &Changes) -> Result<()> {
    let Changes { entries, votes, attempts, endings, terms, mailed, .. } = changes;
    let rows: Vec<_> = changes.states.values().collect();
    if rows.is_empty() && entries.is_empty() && votes.is_empty() {
        return Ok(());
    }
    let (states, bodies) = (column(&rows, |row| &row.state), column(entries, |entry| to_json(&entry.event)));
    // In `ended`, the tenant is hidden from the planner, which would otherwise read all of its attempts.
    query!(
        "with moved as (
             insert into states
             select $1, unnest($2::uuid[]), unnest($3::uuid[]), unnest($4::uuid[]), unnest($5::timestamptz[]),
                 unnest($6::text[]), unnest($7::text[]), unnest($8::uuid[]), unnest($9::timestamptz[]), unnest($10::int[]),
                 unnest($11::uuid[]), unnest($12::bool[]), unnest($13::uuid[]), string_to_array(unnest($14::text[]), ','),
                 string_to_array(unnest($15::text[]), ',')::uuid[], unnest($16::int[]), unnest($17::int[]), unnest($18::uuid[])
             on conflict (tenant_id, id) do update set status = excluded.status, reason_code = excluded.reason_code,
                 event_id = coalesce(excluded.event_id, states.event_id), due_at = excluded.due_at, claims = excluded.claims,
                 superseded_by = excluded.superseded_by, needs_checking = excluded.needs_checking,
                 assignee_id = excluded.assignee_id, wanted_groups = excluded.wanted_groups, barred = excluded.barred,
                 approvals_given = excluded.approvals_given, approvals_needed = excluded.approvals_needed,
                 claim_id = excluded.claim_id),
         recorded as (
             insert into events
             select $1, unnest($19::uuid[]), unnest($20::uuid[]), unnest($21::text[]), unnest($22::text[]),
                 unnest($23::text[]), unnest($24::bytea[])),
         worded as (
             insert into event_words
             select $1, * from (select unnest($19), unnest($25::text[]), unnest($26::text[])) new (id, words, result)
             where words is not null or result is not null),
         voted as (
             insert into approvals
             select $1, unnest($27::uuid[]), unnest($28::uuid[]), unnest($29::bytea[]), unnest($30::timestamptz[]),
                 unnest($31::bool[]), unnest($32::bytea[])),
         begun as (insert into attempts select $1, unnest($33::uuid[]), unnest($34::int[]), $35, $36),
         ended as (
             update attempts set outcome = ending.outcome, event_id = ending.event
             from (select $1::uuid, unnest($37::uuid[]), unnest($38::text[]), unnest($39::uuid[]) offset 0)
                 ending (tenant, id, outcome, event)
             where tenant_id = ending.tenant and proposal_id = ending.id and attempts.outcome is distinct from 'not_done'),
         indexed as (insert into search_terms select unnest($40::bigint[]), unnest($41::uuid[]) on conflict do nothing),
         counted as (
             insert into correspondents select term, count(*) from unnest($42::bigint[]) term group by term order by term
             on conflict (term) do update set mails = correspondents.mails + excluded.mails)
         insert into unsealed select $1, $19[1], $19 where $19 <> '{}'",
        tenant.tenant,
        &column(&rows, |row| row.id),
        &column(&rows, |row| row.agent),
        &column(&rows, |row| row.connection),
        &column(&rows, |row| row.expires_at),
        column(&states, |state| <&str>::from(state.status)) as _,
        column(&states, |state| state.reason.as_ref().map(|reason| <&str>::from(reason.code))) as _,
        column(&rows, |row| row.event) as _,
        column(&states, |state| state.due_at) as _,
        &column(&states, |state| state.claims),
        column(&states, |state| state.superseded_by) as _,
        &column(&states, |state| state.needs_checking),
        column(&states, |state| state.assignee) as _,
        &column(&states, |state| joined(&state.wanted.groups)),
        &column(&states, |state| joined(&state.wanted.barred)),
        &column(&states, |state| state.wanted.given),
        &column(&states, |state| state.wanted.needed),
        &column(&states, |state| state.claim),
        &column(entries, |entry| entry.event.id),
        column(entries, |entry| entry.event.proposal) as _,
        column(entries, |entry| &*entry.event.kind) as _,
        column(entries, |entry| &*entry.event.actor) as _,
        &bodies,
        &column(&bodies, |body| tenant.keys.mac(Event::mac_subject(body))),
        column(entries, |entry| entry.words.as_deref()) as _,
        column(entries, |entry| entry.result.as_ref().filter(|_| !entry.is_mute).map(to_json)) as _,
        &column(votes, |(proposal, _)| *proposal),
        column(votes, |(_, vote)| vote.member) as _,
        column(votes, |(_, vote)| vote.digest.0) as _,
        &column(votes, |(_, vote)| vote.at),
        &column(votes, |(_, vote)| vote.has_passkey),
        &column(votes, |(proposal, vote)| tenant.keys.mac(tenant.vote_subject(*proposal, vote))),
        &column(attempts, |(proposal, _)| *proposal),
        &column(attempts, |(_, number)| *number),
        now,
        now + LEASE,
        &column(endings, |(proposal, _)| *proposal),
        column(endings, |(_, (ending, _))| <&str>::from(ending)) as _,
        &column(endings, |(_, (_, event))| *event),
        &column(terms, |(term, _)| term.0),
        &column(terms, |(_, proposal)| *proposal),
        &column(mailed, |address| address.0),
    )
    .execute(db)
    .await?;
    Ok(())
}
