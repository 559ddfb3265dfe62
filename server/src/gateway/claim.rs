//! The claim: the last check before an action runs, and the commit after which it counts as started.

use std::time::{Duration, SystemTime};

use countersign_domain::{
    Timestamp,
    connection::{Limits, RECOVERY_WINDOW, Recovery},
    digest::Digest,
    outcome::{Outcome, Ticket, still_unknown},
    proposal::Case,
    quota::MINUTE,
    status::{Reason, ReasonCode, Status},
    verdict::{self, Refusal},
};

use super::{Gateway, reserve::Reservation, work::Work};
use crate::{
    Result,
    claimed::{Claimed, Grounds, Job, LEASE},
    event::Actor,
    send_mark::Mark,
    signals::Route,
    store::{self, Gate, attempts::Open, quotas::Quotas},
};

pub struct Appetite {
    /// What came due before this is left for a later look.
    pub since: Timestamp,
    /// How many can start at once.
    pub free: usize,
    /// How many to take, counting those that would wait. Only small ones do, since they wait in memory.
    pub most: usize,
}

#[derive(Default)]
pub struct Claims {
    pub claimed: Vec<Claimed>,
    /// More may be due at once.
    pub has_more: bool,
    pub limits: Option<Limits>,
    /// When the first of those that were found came due.
    pub oldest: Option<Timestamp>,
}

impl Gateway {
    /// Claims due actions of one connection.
    pub(crate) async fn claim(&self, route: Route, appetite: Appetite) -> Result<Claims> {
        let began = SystemTime::now();
        let mut db = self.store.begin(route.tenant, Gate::Shared, &[]).await?;
        let mut due = store::states::lock_due(&mut db, route, appetite.since, appetite.most as i64).await?;
        let mut has_more = due.len() == appetite.most;
        if let Some(large) = (appetite.free.max(1)..due.len()).find(|&place| due[place].payload.is_none()) {
            due.truncate(large);
            has_more = true;
        }
        let Some(oldest) = due.first().map(|due| due.at) else {
            store::commit(db).await?;
            return Ok(Claims::default());
        };
        let ids: Vec<_> = due.iter().map(|due| due.id).collect();
        store::targets::lock(&mut db, route.tenant, &due.iter().filter_map(|due| due.target).collect::<Vec<_>>())
            .await?;
        let (mut work, mut cases) = Work::after_locks(self, db, route.tenant, &ids).await?;
        let tenant = work.tenant.clone();
        if tenant.paused {
            return Ok(Claims::default());
        }
        work.add_arguments(&mut cases).await?;
        let limits = tenant.connections.get(&route.id).map(|connection| connection.limits()).unwrap_or_default();
        let large: Vec<_> = due.iter().filter(|due| due.payload.is_none()).map(|due| due.id).collect();
        let mut payloads = store::chunks::load(&mut work.db, route.tenant, &large).await?;
        payloads.extend(due.into_iter().filter_map(|due| Some((due.id, due.payload?))));
        let uncertain: Vec<_> =
            cases.values().filter(|case| case.state.status == Status::Unknown).map(Case::id).collect();
        let open = store::attempts::open(&mut work.db, route.tenant, &uncertain).await?;
        let (mut jobs, mut quotas) = (Vec::new(), Quotas::default());
        if limits.per_minute.is_some() {
            store::take_turn(&mut work.db, route.id).await?;
        }
        for mut case in ids.iter().filter_map(|id| cases.remove(id)) {
            let (payload, earlier) = (payloads.remove(&case.id()).unwrap_or_default(), open.get(&case.id()));
            let job = match work.check(&case, payload, earlier) {
                Ok(job) => job,
                Err(refusal) => {
                    work.refuse(&mut case, refusal);
                    continue;
                }
            };
            match if earlier.is_some() { Reservation::Taken } else { work.reserve(&case, &jobs).await? } {
                Reservation::Taken => {}
                Reservation::Busy => {
                    case.state.due_at = Some(work.now + Duration::from_secs(1));
                    work.save(&case);
                    continue;
                }
                Reservation::Spent(reason) => {
                    work.refuse(&mut case, reason.into());
                    continue;
                }
            }
            if let Some(limit) = limits.per_minute {
                let quota = quotas.get(&mut work.db, route.tenant, &format!("connection:{}", route.id)).await?;
                if quota.take(limit, MINUTE, work.now).is_err() {
                    has_more = false;
                    break;
                }
            }
            (case.state.claim, case.state.claims) = (job.ticket.claim, case.state.claims + 1);
            work.shift(&mut case, Status::Executing, None, Actor::System)
                .with("attempt", job.attempt)
                .with("replay", earlier.map(|_| true));
            jobs.push(job);
        }
        quotas.save(&mut work.db, route.tenant).await?;
        let claimed = self.start(work, jobs, began).await?;
        Ok(Claims { claimed, has_more, limits: Some(limits), oldest: Some(oldest) })
    }

    async fn start(&self, mut work: Work<'_>, jobs: Vec<Job>, began: SystemTime) -> Result<Vec<Claimed>> {
        let (tenant, now) = (work.id(), work.now);
        let (resumed, fresh): (Vec<_>, Vec<_>) = jobs.iter().partition(|job| job.ticket.follows_uncertainty);
        work.changes.attempts.extend(fresh.iter().map(|job| (job.proposal, job.attempt)));
        for job in resumed {
            store::attempts::resume(&mut work.db, tenant, job.proposal, now + LEASE).await?;
        }
        let marked = work.commit().await.and_then(|committed| {
            let mark = fresh.last().map(|job| Mark { tenant, proposal: job.proposal, at: now });
            mark.map_or(Ok(()), |mark| self.store.send_mark.write(mark)).map_err(crate::Error::internal)?;
            Ok(committed)
        });
        match marked {
            Ok(committed) => {
                let lease = |job: &Job| self.leases.grant(Route { tenant, id: job.proposal }, began);
                Ok(jobs
                    .into_iter()
                    .map(|job| {
                        let lease = lease(&job);
                        Claimed::new(&committed, job, lease)
                    })
                    .collect())
            }
            // The claim may stand or not. If it does not, these reports match no claim and change nothing.
            Err(error) => {
                for job in jobs {
                    let words = "The claim could not be confirmed, so nothing left.";
                    tokio::spawn(self.clone().finish(super::finish::Report::on(&job, Outcome::not_now(words))));
                }
                Err(error)
            }
        }
    }
}

impl Work<'_> {
    /// `earlier` is the attempt whose outcome is uncertain, when this is to be a replay of it.
    fn check(&self, case: &Case, payload: Vec<u8>, earlier: Option<&Open>) -> Result<Job, Refusal> {
        if case.state.status != Status::Approved && earlier.is_none() {
            return Err(Refusal {
                status: case.state.status,
                reason: case.state.reason.clone().unwrap_or(ReasonCode::PayloadMismatch.into()),
            });
        }
        let connection = self.tenant.connections.get(&case.proposal.connection).ok_or(ReasonCode::ConnectionChanged)?;
        let (recovery, bytes_leaving) = (connection.recovery(), Digest::of(&payload));
        let verdict = verdict::may_execute(case, bytes_leaving, &self.tenant, self.now);
        let may_act = verdict.is_ok();
        if earlier.is_some() && recovery == Recovery::Evidence {
            // Asking what happened needs no approval, only the same target.
            verdict::check_digest(case, bytes_leaving)?;
            (connection.version == case.proposal.connection_version && !connection.removed)
                .then_some(())
                .ok_or(ReasonCode::ConnectionChanged)?;
        } else {
            verdict?;
        }
        let secret = self.tenant.secret(connection.id, &connection.settings.binding());
        let secret = secret.map_err(|error| Reason::new(ReasonCode::ConnectionChanged, error.to_string()))?;
        if earlier.is_some_and(|attempt| recovery == Recovery::None || self.now >= attempt.started_at + RECOVERY_WINDOW)
        {
            return Err(Reason::new(ReasonCode::NoAnswer, "Too long has passed to settle it safely.").into());
        }
        let (attempt, started_at) =
            earlier.map_or((case.state.claims + 1, self.now), |attempt| (attempt.number, attempt.started_at));
        Ok(Job {
            tenant: self.id(),
            proposal: case.id(),
            ticket: Ticket { claim: uuid::Uuid::new_v4(), follows_uncertainty: earlier.is_some(), recovery },
            grounds: Grounds {
                stamp: self.tenant.stamp,
                expires_at: case.proposal.expires_at,
                target: case.proposal.target.as_ref().map(|target| store::targets::key(&target.id)),
                revision: case.reported_revision.clone(),
            },
            may_act,
            attempt,
            started_at,
            evidence: earlier.and_then(|attempt| attempt.evidence.clone()),
            envelope: case.envelope.clone(),
            payload,
            connection: connection.clone(),
            secret,
        })
    }

    fn refuse(&mut self, case: &mut Case, refusal: Refusal) {
        match case.state.status {
            Status::Approved => drop(self.shift(case, refusal.status, Some(refusal.reason), Actor::System)),
            // A failed check does not make the first try any more certain.
            Status::Unknown => drop(
                self.shift(case, Status::Unknown, Some(still_unknown(&refusal.reason.message)), Actor::System)
                    .with("refused", refusal.reason.code),
            ),
            _ => {
                case.state.due_at = None;
                self.save(case);
            }
        }
    }
}
