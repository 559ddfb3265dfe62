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
use uuid::Uuid;

use super::{Gateway, Report, reserve::Reservation, work::Work};
use crate::{
    Error, Result,
    claimed::{Claimed, Grounds, Job},
    event::Actor,
    send_mark::Mark,
    signals::Route,
    store::{
        self, Gate,
        attempts::{LEASE, Open},
        cases::Payloads,
        quotas::Quotas,
    },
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
        let due = store::states::lock_due(&mut db, route, appetite.since, appetite.most as i64).await?;
        let Some(oldest) = due.first().map(|due| due.at) else {
            store::commit(db).await?;
            return Ok(Claims::default());
        };
        let mut ids: Vec<_> = due.iter().map(|due| due.id).collect();
        store::targets::lock(&mut db, route.tenant, &due.iter().filter_map(|due| due.target).collect::<Vec<_>>())
            .await?;
        let (mut work, mut cases) = Work::after_locks(self, db, route.tenant, &ids, Payloads::Small).await?;
        if work.tenant.paused {
            return Ok(Claims::default());
        }
        let is_large = |id: &Uuid| !work.payloads.contains_key(id);
        ids.truncate((appetite.free.max(1)..ids.len()).find(|&place| is_large(&ids[place])).unwrap_or(ids.len()));
        let large: Vec<_> = ids.iter().copied().filter(is_large).collect();
        work.payloads.extend(store::chunks::load(&mut work.db, route.tenant, &large).await?);
        work.add_arguments(&mut cases).await?;
        let cases = ids.iter().filter_map(|id| cases.remove(id)).collect();
        let claims = self.claim_locked(work, route, cases, began).await?;
        let has_more = claims.has_more && (due.len() == appetite.most || ids.len() < due.len());
        Ok(Claims { has_more, oldest: Some(oldest), ..claims })
    }

    /// Checks and claims `cases`, and commits. `work` has held the gate, them and their targets since after `began`.
    pub(super) async fn claim_locked(
        &self,
        mut work: Work<'_>,
        route: Route,
        cases: Vec<Case>,
        began: SystemTime,
    ) -> Result<Claims> {
        let limits = work.tenant.connections.get(&route.id).map(|connection| connection.limits()).unwrap_or_default();
        let uncertain: Vec<_> =
            cases.iter().filter(|case| case.state.status == Status::Unknown).map(Case::id).collect();
        let open = store::attempts::open(&mut work.db, route.tenant, &uncertain).await?;
        let (mut jobs, mut quotas, mut has_more) = (Vec::new(), Quotas::default(), true);
        if limits.per_minute.is_some() {
            store::take_turn(&mut work.db, route.id).await?;
        }
        for mut case in cases {
            let (payload, earlier) = (work.payloads.remove(&case.id()).unwrap_or_default(), open.get(&case.id()));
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
        Ok(Claims { claimed, has_more, limits: Some(limits), oldest: None })
    }

    async fn start(&self, mut work: Work<'_>, jobs: Vec<Job>, began: SystemTime) -> Result<Vec<Claimed>> {
        let (tenant, now) = (work.id(), work.now);
        let (resumed, fresh): (Vec<_>, Vec<_>) = jobs.iter().partition(|job| job.ticket.follows_uncertainty);
        work.changes.attempts.extend(fresh.iter().map(|job| (job.proposal, job.attempt)));
        for job in resumed {
            store::attempts::resume(&mut work.db, tenant, job.proposal, now + LEASE).await?;
        }
        let mark = fresh.last().map(|job| Mark { tenant, proposal: job.proposal, at: now });
        let committed = work.commit().await;
        let is_marked = || mark.is_none_or(|mark| self.store.send_mark.write(mark).map_err(Error::internal).is_ok());
        if let Ok(committed) = &committed
            && is_marked()
        {
            let grant = |job: Job| {
                let lease = self.leases.grant(Route { tenant, id: job.proposal }, began);
                Claimed::new(committed, job, lease)
            };
            return Ok(jobs.into_iter().map(grant).collect());
        }
        // The claim may stand or not. If it does not, these reports match no claim and change nothing.
        for job in jobs {
            let words = "The claim could not be confirmed, so nothing left.";
            tokio::spawn(self.clone().finish(Report::on(&job, Outcome::not_now(words))));
        }
        committed.map(|_| Vec::new())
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
        let secret = self.tenant.secret_of(connection);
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
