//! What an agent may add to the queue, and what a rule may allow in a day.

use countersign_domain::{
    digest::Digest,
    policy::Ruling,
    quota::{DAY, MINUTE},
    status::Status,
};

use super::{Author, Intake, Submission};
use crate::{Error, Result, gateway::work::Work, store};

impl Intake<'_> {
    pub(super) async fn charge(&mut self, submission: &Submission) -> Result<()> {
        let Work { db, tenant, now, .. } = &mut self.work;
        let quota = self.quotas.get(db, tenant.tenant, &format!("agent:{}", submission.agent)).await?;
        if let Author::Agent { .. } = submission.author {
            let (most, rate) = (tenant.policy.max_pending_per_agent, tenant.policy.proposals_per_minute);
            let replaced = submission.draft.terms.supersedes.and_then(|id| self.predecessors.get(&id));
            let adds_to_queue = replaced.is_none_or(|old| old.state.status != Status::Pending);
            if adds_to_queue && quota.pending_at_most >= most && !quota.is_exact {
                let in_batch = self.admitted.iter().filter(|new| new.case.proposal.agent == submission.agent);
                let in_batch: u32 = in_batch.map(|new| u32::from(new.case.state.status == Status::Pending)).sum();
                quota.pending_at_most =
                    store::states::count_pending(db, tenant.tenant, submission.agent).await? + in_batch;
                quota.is_exact = true;
            }
            if adds_to_queue && quota.pending_at_most >= most {
                let message = format!(
                    "This agent may have {most} proposals waiting, and no more. Wait for decisions, or cancel some."
                );
                return Err(Error::TooMany { message, retry_after: MINUTE });
            }
            let message = || format!("This agent may make {rate} proposals a minute.");
            quota.take(rate, MINUTE, *now).map_err(|retry_after| Error::TooMany { message: message(), retry_after })?;
        }
        quota.pending_at_most = quota.pending_at_most.saturating_add(1);
        Ok(())
    }

    /// Uses one from every matching cap, or from none if any is spent.
    pub(super) async fn take_allowance(&mut self, ruling: &Ruling) -> Result<bool> {
        let Work { db, tenant, now, .. } = &mut self.work;
        for is_taking in [false, true] {
            for (rule, &cap) in &ruling.caps {
                let quota = self.quotas.get(db, tenant.tenant, &format!("rule:{}", Digest::of(rule))).await?;
                let has_room =
                    if is_taking { quota.take(cap, DAY, *now).is_ok() } else { quota.remaining(cap, *now) > 0 };
                if !has_room {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }
}
