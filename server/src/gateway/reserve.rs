//! Keeps two actions that change one target from both running on the same review of it.
//!
//! A database or a git remote compares and swaps by itself. This is for a reported revision, which only mirrors the
//! target, and for an HTTP resource, which may not honour `If-Match`. Mail changes no target.

use countersign_domain::{
    digest::Digest,
    proposal::{Case, Kind},
    status::{Reason, ReasonCode, Status},
};

use super::work::Work;
use crate::{Result, claimed::Job, store};

pub enum Reservation {
    Taken,
    /// Another action on the target is running.
    Busy,
    Spent(Reason),
}

impl Work<'_> {
    /// `claiming` holds the jobs of this same transaction, whose states are not written yet.
    pub(super) async fn reserve(&mut self, case: &Case, claiming: &[Job]) -> Result<Reservation> {
        let (proposal, tenant) = (&case.proposal, self.id());
        let key = match &proposal.target {
            _ if proposal.kind == Kind::EmailSend || case.envelope.is_read() => return Ok(Reservation::Taken),
            Some(target) => Digest::of_fields([&target.id, &target.revision]),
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
                return Ok(Reservation::Spent(Reason::new(
                    ReasonCode::TargetChanged,
                    format!("Proposal {} has run against this revision of the target.", holder.proposal),
                )));
            }
        }
        store::reservations::take(&mut self.db, tenant, key, proposal.id).await?;
        Ok(Reservation::Taken)
    }
}
