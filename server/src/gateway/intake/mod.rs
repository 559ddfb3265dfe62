//! Stores drafts as proposals: repeats, succession, limits, and the policy's first ruling.

mod limits;
mod succession;

use std::{collections::HashMap, time::Duration};

use countersign_domain::{
    digest::Digest,
    draft::{Draft, Notes},
    email::domain_of,
    policy::{Decision, Ruling},
    proposal::{Case, Origin},
    quota::DAY,
    search::Term,
    service::System,
    status::{Reason, ReasonCode, Status},
    warnings::{Code, Warning},
};
use uuid::Uuid;

use super::{Gateway, ProposalView, work::Work};
use crate::{
    Error, Result,
    event::Actor,
    store::{
        self, Gate,
        proposals::{Idempotency, NewProposal, Twin},
        quotas::Quotas,
    },
    to_json,
};

pub struct Submission {
    pub draft: Draft,
    pub agent: Uuid,
    pub author: Author,
    /// What a read that has been made already gave, or why it failed.
    pub answer: Option<Result<serde_json::Value, String>>,
}

#[derive(Clone, Copy)]
pub enum Author {
    Agent { idempotency: Option<Idempotency> },
    Reviewer { member: Uuid, is_edit: bool },
}

pub enum Admitted {
    New(Box<ProposalView>),
    Repeat(Uuid),
}

/// One batch, and what was read for it.
struct Intake<'a> {
    gateway: &'a Gateway,
    work: Work<'a>,
    predecessors: HashMap<Uuid, Case>,
    twins: Vec<Twin>,
    revisions: HashMap<Digest, String>,
    mail_counts: HashMap<Term, i32>,
    quotas: Quotas,
    admitted: Vec<NewProposal>,
    payloads: Vec<(Uuid, Vec<u8>)>,
}

impl Gateway {
    pub(super) async fn submit(&self, tenant: Uuid, submission: Submission) -> Result<Admitted> {
        self.batched(
            |parts| &parts.submissions,
            tenant,
            submission,
            |gateway, tenant, batch| async move {
                let mut intake = Intake::begin(&gateway, tenant, &batch).await?;
                let mut results = Vec::with_capacity(batch.len());
                for submission in batch {
                    results.push(intake.admit(submission).await);
                }
                intake.commit().await?;
                Ok(results)
            },
        )
        .await
    }
}

impl Submission {
    fn idempotency(&self) -> Option<Idempotency> {
        if let Author::Agent { idempotency } = self.author { idempotency } else { None }
    }

    fn actor(&self) -> Actor {
        if let Author::Reviewer { member, .. } = self.author { Actor::Member(member) } else { Actor::Agent(self.agent) }
    }
}

impl<'a> Intake<'a> {
    async fn begin(gateway: &'a Gateway, tenant: Uuid, batch: &[Submission]) -> Result<Self> {
        let drafts = || batch.iter().map(|submission| &submission.draft);
        let replaced: Vec<_> = drafts().filter_map(|draft| draft.terms.supersedes).collect();
        let (mut work, mut predecessors) = gateway.work_on(tenant, Gate::Intake, &replaced).await?;
        work.add_arguments(&mut predecessors).await?;
        let targets =
            drafts().map(|draft| &draft.terms.target).chain(predecessors.values().map(|case| &case.proposal.target));
        let targets: Vec<_> = targets.flatten().map(|target| store::targets::key(&target.id)).collect();
        let alike: Vec<_> = drafts().map(|draft| draft.likeness).collect();
        let keys: Vec<_> = batch.iter().filter_map(Submission::idempotency).map(|hashes| hashes.key).collect();
        let addresses: Vec<_> = drafts()
            .flat_map(|draft| &draft.envelope.recipients)
            .map(|address| Term::address(tenant, address))
            .collect();
        Ok(Self {
            twins: store::proposals::twins(&mut work.db, tenant, &alike, &keys, work.now - DAY).await?,
            revisions: store::targets::register(&mut work.db, tenant, &targets).await?,
            mail_counts: store::search::mail_counts(&mut work.db, &addresses).await?,
            gateway,
            work,
            predecessors,
            quotas: Quotas::default(),
            admitted: Vec::new(),
            payloads: Vec::new(),
        })
    }

    /// Every check comes before the first change, so that a refusal leaves nothing behind.
    async fn admit(&mut self, mut submission: Submission) -> Result<Admitted> {
        if self.work.tenant.live_agent(submission.agent).is_none() {
            return Err(match submission.author {
                Author::Agent { .. } => Error::Unauthenticated,
                Author::Reviewer { .. } => Error::conflict(ReasonCode::AgentRevoked.meaning()),
            });
        }
        if let Some(earlier) = self.find_repeat(&submission)? {
            return Ok(Admitted::Repeat(earlier));
        }
        self.add_warnings(&mut submission.draft);
        let mut case = self.new_case(&submission)?;
        self.work.check_unspent(&case).await?;
        let ruling = self.work.tenant.ruling_for(&case, self.work.now);
        if submission.answer.is_none() {
            self.charge(&submission).await?;
        }

        let lifetime =
            submission.draft.terms.expires_in.map_or(ruling.expires_after, |asked| asked.min(ruling.expires_after));
        let envelope = to_json(&case.envelope).into_bytes();
        // Whole seconds: the database would round anything finer than a microsecond, and the digest covers this.
        case.proposal.expires_at =
            case.proposal.expires_at.min(self.work.now + Duration::from_secs(lifetime.as_secs().max(1)));
        case.proposal.envelope_sha256 = Digest::of(&envelope);
        case.proposal.digest = case.proposal.digest_for(case.proposal.payload_sha256);
        self.announce(&case, &submission);
        match submission.answer.take() {
            Some(answer) => self.record_read(&mut case, answer),
            None => self.apply(&mut case, &ruling).await?,
        }
        Ok(self.keep(case, envelope, submission))
    }

    fn find_repeat(&self, submission: &Submission) -> Result<Option<Uuid>> {
        let Author::Agent { idempotency } = submission.author else { return Ok(None) };
        let draft = &submission.draft;
        // One that can only be stopped by a check would be a dead end.
        let reads_rows = draft.kind.system() == Some(System::Postgres);
        let is_stale = |twin: &Twin| {
            let has_moved = reads_rows && twin.payload_sha256 != draft.payload_sha256;
            twin.status == Status::Pending && (has_moved || twin.connection_version != draft.connection_version)
        };
        let is_same =
            |twin: &Twin| twin.agent == submission.agent && twin.fingerprint == draft.fingerprint && !is_stale(twin);
        let Some(request) = idempotency else {
            return Ok(self.twins.iter().find(|twin| is_same(twin) && twin.status.is_live()).map(|twin| twin.id));
        };
        self.twins
            .iter()
            .find(|twin| twin.idempotency.is_some_and(|own| own.key == request.key))
            .map(|twin| twin.repeated_by(request, submission.draft.fingerprint))
            .transpose()
    }

    fn add_warnings(&self, draft: &mut Draft) {
        let tenant = &self.work.tenant;
        let is_duplicate = |twin: &&Twin| {
            twin.likeness == Some(draft.likeness)
                && Some(twin.id) != draft.terms.supersedes
                && !twin.status.ended_without_running()
        };
        let original = self.twins.iter().find(is_duplicate);
        draft.warnings.extend(original.map(|twin| Warning::duplicate(twin.id)));
        draft.envelope.is_duplicate = original.is_some();
        let rejected = self.twins.iter().find(|twin| {
            twin.likeness == Some(draft.likeness)
                && twin.status == Status::Rejected
                && Some(twin.id) != draft.terms.supersedes
        });
        draft.warnings.extend(rejected.map(|twin| Warning::rejected_before(twin.id)));
        let own_domains = tenant.own_domains();
        for address in &draft.envelope.recipients {
            if !own_domains.contains(domain_of(address))
                && !self.mail_counts.contains_key(&Term::address(tenant.tenant, address))
            {
                draft.warnings.push(Warning::new_recipient(address));
                draft.envelope.has_new_recipient = true;
            }
        }
        draft.envelope.has_warnings = draft.warnings.iter().any(Warning::is_serious);
    }

    fn new_case(&self, submission: &Submission) -> Result<Case> {
        let mut case = submission.draft.open_case(self.work.id(), submission.agent, self.work.now);
        if let Some(id) = case.proposal.predecessor {
            let old = self.predecessors.get(&id).filter(|old| old.proposal.agent == submission.agent);
            self.inherit(
                &mut case,
                old.ok_or_else(|| Error::invalid("supersedes", "You have no proposal with this id."))?,
                submission.author,
            )?;
        }
        // No rule may wave through what a person has just refused, whether or not the agent says that it is a repeat.
        let was_refused = submission.draft.warnings.iter().any(|warning| warning.code == Code::RejectedBefore);
        if case.proposal.origin == Origin::Agent
            && (was_refused || matches!(submission.author, Author::Reviewer { .. }))
        {
            case.proposal.origin = Origin::Again;
        }
        if let Some(target) = &case.proposal.target {
            case.reported_revision = self.revisions.get(&store::targets::key(&target.id)).cloned();
            if let Some(reported) = case.reported_revision.as_ref().filter(|reported| **reported != target.revision) {
                return Err(Error::conflict(format!(
                    "{} was last reported at revision {reported}, not {}. Read it again first. If yours is the newer, wait for its report.",
                    target.id, target.revision
                )));
            }
        }
        Ok(case)
    }

    fn announce(&mut self, case: &Case, submission: &Submission) {
        let (tenant, proposal, actor) = (self.work.tenant.clone(), &case.proposal, submission.actor());
        self.retire_predecessor(case, actor);
        let warnings: Vec<_> = submission
            .draft
            .warnings
            .iter()
            .filter(|warning| warning.is_serious())
            .map(|warning| warning.code)
            .collect();
        self.work
            .record_on(case, actor, "proposal.created")
            .with("kind", proposal.kind)
            .with("agent", tenant.agent_name(proposal.agent))
            .with("connection", proposal.connection)
            .with("connection_version", proposal.connection_version)
            .with("payload_sha256", proposal.payload_sha256)
            .with("origin", <&str>::from(proposal.origin))
            .with("predecessor", proposal.predecessor)
            .with("warnings", Some(warnings).filter(|codes| !codes.is_empty()));
    }

    async fn apply(&mut self, case: &mut Case, ruling: &Ruling) -> Result<()> {
        let tenant = self.work.tenant.clone();
        if ruling.decision == Decision::Deny {
            let reason = Reason::new(ReasonCode::DeniedByPolicy, ruling.denial());
            self.work
                .shift(case, Status::Denied, Some(reason), Actor::Policy)
                .with("rules", &ruling.rules)
                .under_policy(&tenant);
        } else if ruling.decision == Decision::Allow && self.take_allowance(ruling).await? {
            self.work.vote(case, None, false);
            self.work
                .shift(case, Status::Approved, None, Actor::Policy)
                .with("rules", &ruling.rules)
                .under_policy(&tenant);
            case.state.due_at = Some(self.work.now + ruling.undo_window);
        }
        self.work.save(case);
        Ok(())
    }

    fn record_read(&mut self, case: &mut Case, answer: Result<serde_json::Value, String>) {
        let (status, reason) = answer.as_ref().map_or_else(
            |words| (Status::Failed, Some(Reason::new(ReasonCode::ProviderRefused, words))),
            |_| (Status::Succeeded, None),
        );
        let tenant = self.work.tenant.clone();
        self.work.shift(case, status, reason, Actor::Policy).with("read", true).under_policy(&tenant).result =
            answer.clone().ok();
        (case.state.result, case.state.needs_checking) = (answer.ok(), false);
        self.work.save(case);
    }

    fn keep(&mut self, case: Case, envelope: Vec<u8>, submission: Submission) -> Admitted {
        let (idempotency, Submission { draft, agent, .. }) = (submission.idempotency(), submission);
        let (id, fingerprint) = (draft.id, draft.fingerprint);
        let by_agent = Term::agent(self.work.id(), self.work.tenant.agent_name(agent));
        let mut terms = draft.search_terms;
        terms.extend([draft.likeness, by_agent]);
        self.twins.push(Twin {
            id,
            agent,
            likeness: Some(draft.likeness),
            idempotency,
            fingerprint,
            payload_sha256: draft.payload_sha256,
            connection_version: draft.connection_version,
            status: case.state.status,
        });
        self.payloads.push((id, draft.payload));
        let view = self.gateway.view_of(&self.work.tenant, &case, draft.warnings.clone());
        let notes = Notes { brief: draft.terms.brief, source: draft.source, warnings: draft.warnings };
        self.admitted.push(NewProposal {
            case,
            envelope,
            title: draft.title,
            subtitle: draft.subtitle,
            notes,
            terms,
            fingerprint,
            idempotency,
        });
        Admitted::New(Box::new(view))
    }

    async fn commit(mut self) -> Result<()> {
        let tenant = self.work.id();
        if !self.admitted.is_empty() {
            let chunks: Vec<_> =
                self.payloads.iter().flat_map(|(id, payload)| store::chunks::split(*id, payload)).collect();
            store::proposals::insert(&mut self.work.db, tenant, &self.admitted).await?;
            store::chunks::insert(&mut self.work.db, tenant, &chunks).await?;
            self.quotas.save(&mut self.work.db, tenant).await?;
        }
        self.work.commit().await.map(drop)
    }
}
