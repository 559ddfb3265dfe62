//! Keeps two actions that change one target from both running on the same review of it.
//!
//! A database or a git remote compares and swaps by itself. This is for a reported revision, which only mirrors the
//! target, and for an HTTP resource, which may not honour `If-Match`. Mail changes no target.

use countersign_domain::{
    digest::Digest,
    proposal::{Case, Kind, Target},
    status::{Reason, ReasonCode, Status},
};
use uuid::Uuid;

use super::work::Work;
use crate::{Error, Result, claimed::Job, store};

pub enum Reservation {
    Taken,
    /// Another action on the target is running.
    Busy,
    Spent(Reason),
}

pub(super) fn changes_its_target(case: &Case) -> bool {
    case.proposal.kind != Kind::EmailSend && !case.envelope.is_read()
}

fn key_of(target: &Target) -> Digest {
    Digest::of_fields([&target.id, &target.revision])
}

fn spent_by(holder: Uuid) -> String {
    format!(
        "Proposal {holder} has run against this revision of the target, and a revision allows one change. \
         Propose for the next revision, once that is reported."
    )
}

impl Work<'_> {
    /// Refuses a new proposal that could only be stopped after its approval.
    pub(super) async fn check_unspent(&mut self, case: &Case) -> Result<()> {
        let Some(target) = case.proposal.target.as_ref().filter(|_| changes_its_target(case)) else { return Ok(()) };
        match store::reservations::holder(&mut self.db, self.tenant.tenant, key_of(target)).await? {
            Some(holder) if holder.status == Status::Succeeded => Err(Error::conflict(spent_by(holder.proposal))),
            _ => Ok(()),
        }
    }

    /// `claiming` holds the jobs of this same transaction, whose states are not written yet.
    pub(super) async fn reserve(&mut self, case: &Case, claiming: &[Job]) -> Result<Reservation> {
        let (proposal, tenant) = (&case.proposal, self.id());
        let key = match &proposal.target {
            _ if !changes_its_target(case) => return Ok(Reservation::Taken),
            Some(target) => key_of(target),
            None if proposal.kind == Kind::HttpRequest && case.envelope.is_bound_to_target => {
                store::take_turn(&mut self.db, proposal.connection).await?;
                Digest::of_fields([proposal.connection.to_string() + &case.envelope.resources.concat()])
            }
            None => return Ok(Reservation::Taken),
        };
        if let Some(holder) = store::reservations::holder(&mut self.db, tenant, key)
            .await?
            .filter(|holder| holder.proposal != proposal.id)
        {
            if holder.status == Status::Executing || claiming.iter().any(|job| job.proposal == holder.proposal) {
                return Ok(Reservation::Busy);
            }
            if proposal.target.is_some() && !holder.status.ended_without_running() && !holder.status.is_waiting() {
                return Ok(Reservation::Spent(Reason::new(ReasonCode::TargetChanged, spent_by(holder.proposal))));
            }
        }
        store::reservations::take(&mut self.db, tenant, key, proposal.id).await?;
        Ok(Reservation::Taken)
    }
}
