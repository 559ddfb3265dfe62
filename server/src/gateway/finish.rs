//! Records what a connector reported. The write is retried, and never the action.

use std::time::Duration;

use countersign_domain::{
    outcome::{self, Outcome, Ticket},
    proposal::Case,
    search::Term,
    status::Status,
};
use uuid::Uuid;

use super::{Gateway, work::Work};
use crate::{
    Error,
    claimed::Job,
    event::Actor,
    signals::Route,
    store::{self, Gate, attempts::Ending},
};

const RETRY: Duration = Duration::from_millis(500);

#[derive(Clone)]
pub struct Report {
    tenant: Uuid,
    pub proposal: Uuid,
    ticket: Ticket,
    pub outcome: Outcome,
}

impl Report {
    pub fn on(job: &Job, outcome: Outcome) -> Self {
        Self { tenant: job.tenant, proposal: job.proposal, ticket: job.ticket, outcome }
    }
}

impl Gateway {
    pub(crate) async fn note_evidence(self, proposal: Route, claim: Uuid, evidence: String) -> bool {
        let noted =
            async { store::attempts::note_evidence(&mut *self.store.db().await?, proposal, claim, &evidence).await };
        noted.await.unwrap_or(false)
    }

    pub(crate) async fn finish(self, report: Report) {
        loop {
            let written = self.batched(
                |parts| &parts.reports,
                report.tenant,
                report.clone(),
                |gateway, tenant, batch| async move {
                    let ids: Vec<_> = batch.iter().map(|report| report.proposal).collect();
                    let (mut work, mut cases) = gateway.work_on(tenant, Gate::Shared, &ids).await?;
                    for report in batch {
                        if let Some(case) = cases.get_mut(&report.proposal)
                            && work.settle(case, report.ticket, report.outcome) == Some(Status::Succeeded)
                        {
                            work.changes
                                .mailed
                                .extend(case.envelope.recipients.iter().map(|address| Term::address(tenant, address)));
                        }
                    }

                    work.commit().await?;
                    Ok(vec![Ok(()); ids.len()])
                },
            );
            match written.await {
                Err(Error::Unavailable | Error::Busy) => tokio::time::sleep(RETRY).await,
                // After any other error the lease runs out, and the outcome shows as unknown.
                _ => return,
            }
        }
    }
}

impl Work<'_> {
    /// Returns the new status, if the report changed anything.
    pub(super) fn settle(&mut self, case: &mut Case, ticket: Ticket, outcome: Outcome) -> Option<Status> {
        let (settled, now) = (outcome::settle(&case.state, ticket, outcome)?, self.now);
        let ending = match settled.status {
            Status::Succeeded | Status::Partial => Ending::Done,
            Status::Unknown => Ending::Uncertain,
            _ => Ending::NotDone,
        };
        let entry = self.shift(case, settled.status, settled.reason, Actor::System);
        entry.result = settled.result;
        if let Some(reply) = entry.result.as_ref().and_then(|result| result["reply"].as_str()).map(str::to_owned) {
            entry.saying(&reply);
        }
        let event = entry.event.id;
        self.changes.endings.insert(case.id(), (ending, event));
        case.state.due_at = settled.try_again_in.map(|wait| now + wait);
        self.save(case);
        Some(settled.status)
    }
}
