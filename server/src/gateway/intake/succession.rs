//! A proposal that takes the place of another.

use countersign_domain::{
    proposal::{Case, Origin},
    status::{ReasonCode, Status},
    verdict,
};

use super::{Author, Intake};
use crate::{Error, Result, event::Actor};

impl Intake<'_> {
    pub(super) fn inherit(&self, case: &mut Case, old: &Case, author: Author) -> Result<()> {
        let status = old.state.status;
        if let Some(successor) = old.state.superseded_by {
            return Err(Error::Conflict {
                message: format!("That proposal has been replaced already, by {successor}."),
                status: Some(status),
            });
        }
        if !old.state.may_be_replaced() {
            let message = format!("That proposal is {status}: it has run or may have, so it cannot be replaced.");
            return Err(Error::Conflict { message, status: Some(status) });
        }
        let (proposal, before) = (&mut case.proposal, &old.proposal);
        if proposal.target.as_ref().zip(before.target.as_ref()).is_some_and(|(new, old)| new.id != old.id) {
            return Err(Error::invalid("target.id", "A replacement keeps the target. Only its revision can change."));
        }
        if case.requester.as_ref().zip(old.requester.as_ref()).is_some_and(|(new, old)| new != old) {
            return Err(Error::invalid("on_behalf_of", "A replacement keeps this. Leave it out."));
        }
        case.requester = case.requester.take().or(old.requester.clone());
        proposal.target = proposal.target.take().or(before.target.clone());
        proposal.editors.clone_from(&before.editors);
        proposal.origin =
            if status.is_waiting() && before.origin == Origin::Agent { Origin::Agent } else { Origin::Again };
        if let Author::Reviewer { member, is_edit } = author {
            let tenant = &self.work.tenant;
            let grant = tenant.grants.get(&member).ok_or(Error::Unauthenticated)?;
            verdict::may_decide(&tenant.ruling_for(old, self.work.now), grant)?;
            proposal.origin = if is_edit { Origin::Edit } else { Origin::Again };
            proposal.editors.extend(Some(member).filter(|member| is_edit && !before.editors.contains(member)));
            if status.is_waiting() && !old.is_overdue(self.work.now) {
                proposal.expires_at = before.expires_at;
            }
        }
        Ok(())
    }

    pub(super) fn retire_predecessor(&mut self, case: &Case, actor: Actor) {
        if let Some(old) = case.proposal.predecessor.and_then(|id| self.predecessors.get_mut(&id)) {
            old.state.superseded_by = Some(case.id());
            if old.state.status.is_waiting() {
                self.work
                    .shift(old, Status::Superseded, Some(ReasonCode::Replaced.into()), actor)
                    .with("successor", case.id());
                self.twins
                    .iter_mut()
                    .filter(|twin| twin.id == old.id())
                    .for_each(|twin| twin.status = Status::Superseded);
            } else {
                self.work.record_on(old, actor, "proposal.proposed_again").with("successor", case.id());
                old.state.needs_checking = false;
            }
            self.work.save(old);
        }
    }
}
