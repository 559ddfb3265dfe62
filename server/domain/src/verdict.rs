//! Who may decide a proposal, and whether an approved one may start.

use std::time::Duration;

use uuid::Uuid;

use crate::{
    Timestamp,
    authority::{Authority, Grant, Role},
    digest::Digest,
    policy::{Decision, Ruling},
    proposal::{Case, Vote, Wanted},
    status::{Reason, ReasonCode, Status},
};

/// Where a proposal goes in place of running, and why.
#[derive(Debug, PartialEq, Eq)]
pub struct Refusal {
    pub status: Status,
    pub reason: Reason,
}

impl<R: Into<Reason>> From<R> for Refusal {
    fn from(reason: R) -> Self {
        Self { status: Status::Invalidated, reason: reason.into() }
    }
}

/// Decides whether an approved proposal may start now. `payload_sha256` is that of the bytes about to leave.
pub fn may_execute(case: &Case, payload_sha256: Digest, authority: &Authority, now: Timestamp) -> Result<(), Refusal> {
    check_digest(case, payload_sha256)?;
    if case.votes.is_empty() || !case.votes.iter().all(|vote| is_sound(vote, case)) {
        return Err(ReasonCode::PayloadMismatch.into());
    }
    if now >= case.proposal.expires_at {
        return Err(Refusal { status: Status::Expired, reason: ReasonCode::TimeRanOut.into() });
    }
    let ruling = authority.ruling_for(case, now);
    check_fresh(case, authority, &ruling)?;
    check_approvals(case, authority, &ruling)
}

/// Whether the proposal can be handed over to `member`.
pub fn may_take(case: &Case, authority: &Authority, ruling: &Ruling, member: uuid::Uuid) -> bool {
    authority.grants.get(&member).is_some_and(|grant| may_approve(case, authority, ruling, grant).is_ok())
}

pub fn check_digest(case: &Case, payload_sha256: Digest) -> Result<(), Reason> {
    let intact = case.proposal.digest_for(payload_sha256) == case.proposal.digest;
    if intact { Ok(()) } else { Err(ReasonCode::PayloadMismatch.into()) }
}

/// Fails if the agent, connection, target or policy has moved so that no approval could make this run.
pub fn check_fresh(case: &Case, authority: &Authority, ruling: &Ruling) -> Result<(), Reason> {
    check_grounds(case, authority)?;
    match ruling.decision {
        Decision::Deny => Err(Reason::new(ReasonCode::PolicyChanged, ruling.denial())),
        Decision::Review | Decision::Allow => Ok(()),
    }
}

/// The same, but for the policy.
pub fn check_grounds(case: &Case, authority: &Authority) -> Result<(), Reason> {
    let proposal = &case.proposal;
    let agent = authority.live_agent(proposal.agent).ok_or(ReasonCode::AgentRevoked)?;
    let connection = authority.connections.get(&proposal.connection);
    let connection =
        connection.filter(|connection| !connection.removed && connection.version == proposal.connection_version);
    let connection = connection.ok_or(ReasonCode::ConnectionChanged)?;
    let has_tools = case.envelope.resources.iter().all(|tool| agent.rights.has_tool(connection.id, tool));
    if !(agent.rights.has_kind(proposal.kind) && agent.rights.has_connection(connection) && has_tools) {
        return Err(ReasonCode::AgentRevoked.into());
    }
    if let (Some(target), Some(reported)) = (&proposal.target, &case.reported_revision)
        && target.revision != *reported
    {
        let words =
            format!("This was written for revision {} of {}, which is now at {reported}.", target.revision, target.id);
        return Err(Reason::new(ReasonCode::TargetChanged, words));
    }
    Ok(())
}

fn check_approvals(case: &Case, authority: &Authority, ruling: &Ruling) -> Result<(), Refusal> {
    let is_policys = |vote: &Vote| vote.member.is_none() && !ruling.has_lapsed(vote);
    if (ruling.decision == Decision::Allow && case.votes.iter().any(is_policys))
        || ruling.is_met_by(&approvers(case, authority, ruling))
    {
        return Ok(());
    }
    let everyone: Vec<_> = case.votes.iter().filter_map(|vote| authority.grants.get(&vote.member?)).collect();
    if everyone.iter().any(|grant| !grant.has(Role::Reviewer)) && ruling.is_met_by(&everyone) {
        return Err(ReasonCode::ApproverRevoked.into());
    }
    let reason = if case.votes.iter().any(|vote| ruling.has_lapsed(vote)) {
        ReasonCode::ApprovalLapsed.into()
    } else {
        Reason::new(ReasonCode::PolicyChanged, "The approvals given no longer satisfy the policy.")
    };
    Err(Refusal { status: Status::Pending, reason })
}

fn is_sound(vote: &Vote, case: &Case) -> bool {
    vote.is_authentic && vote.digest == case.proposal.digest
}

/// The people whose approvals count today.
pub fn approvers<'a>(case: &Case, authority: &'a Authority, ruling: &Ruling) -> Vec<&'a Grant> {
    let is_usable =
        |vote: &&Vote| is_sound(vote, case) && !ruling.has_lapsed(vote) && (vote.has_passkey || !ruling.needs_passkey);
    let voters = case.votes.iter().filter(is_usable).filter_map(|vote| authority.grants.get(&vote.member?));
    let counts = |grant: &&Grant| grant.has(Role::Reviewer) && check_separation(case, authority, ruling, grant).is_ok();
    let mut approvers: Vec<_> = voters.filter(counts).collect();
    approvers.sort_by_key(|grant| grant.id);
    approvers.dedup_by_key(|grant| grant.id);
    approvers
}

/// Why a member cannot decide or approve a proposal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Bar {
    #[error("Only a reviewer can decide this")]
    NotReviewer,
    #[error("The policy leaves this to another group")]
    OtherGroup,
    #[error("It was proposed on your behalf, so someone else must approve it")]
    Requester,
    #[error("You edited it, so others must approve it")]
    Editor,
    #[error("You have approved it")]
    AlreadyApproved,
}

/// Deciding covers rejecting, editing, handing on and proposing again.
pub fn may_decide(ruling: &Ruling, member: &Grant) -> Result<(), Bar> {
    if !member.has(Role::Reviewer) {
        return Err(Bar::NotReviewer);
    }
    let groups = ruling.reserved_for();
    let is_included = groups.is_empty() || groups.iter().any(|group| member.groups.contains(group));
    if is_included { Ok(()) } else { Err(Bar::OtherGroup) }
}

pub fn may_approve(case: &Case, authority: &Authority, ruling: &Ruling, member: &Grant) -> Result<(), Bar> {
    may_decide(ruling, member)?;
    check_separation(case, authority, ruling, member)?;
    // Where a relaxed policy is already met, an earlier approver may confirm and so release it.
    let approvers = approvers(case, authority, ruling);
    if approvers.iter().any(|grant| grant.id == member.id) && !ruling.is_met_by(&approvers) {
        return Err(Bar::AlreadyApproved);
    }
    Ok(())
}

pub fn wanted(case: &Case, authority: &Authority, ruling: &Ruling) -> Wanted {
    let requester = case.requester.as_ref().and_then(|email| authority.member_with(email)).map(|grant| grant.id);
    let involved =
        case.votes.iter().filter_map(|vote| vote.member).chain(case.proposal.editors.iter().copied()).chain(requester);
    let is_barred =
        |id: &Uuid| authority.grants.get(id).is_some_and(|grant| may_approve(case, authority, ruling, grant).is_err());
    let count = |count: usize| count.try_into().unwrap_or(i32::MAX);
    Wanted {
        groups: ruling.reserved_for(),
        barred: involved.filter(is_barred).collect(),
        given: count(approvers(case, authority, ruling).len()),
        needed: count(ruling.approvals),
    }
}

fn check_separation(case: &Case, authority: &Authority, ruling: &Ruling, member: &Grant) -> Result<(), Bar> {
    if case.requester.as_ref() == Some(&member.email) {
        return Err(Bar::Requester);
    }
    let has_edited = || case.proposal.editors.iter().any(|&editor| authority.member_name(editor) == member.email);
    if ruling.approvals > 1 && has_edited() { Err(Bar::Editor) } else { Ok(()) }
}

/// The wait after the `tries`-th try: 5 s, doubling up to `longest`.
pub fn back_off(tries: i32, longest: Duration) -> Duration {
    (Duration::from_secs(5) * 2_u32.pow((tries - 1).clamp(0, 20).unsigned_abs())).min(longest)
}

#[cfg(test)]
mod tests;
