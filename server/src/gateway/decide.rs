//! All that a person can do to a stored proposal. None of it carries an argument of the action.

use std::time::SystemTime;

use countersign_domain::{
    authority::{Grant, Role},
    digest::Digest,
    policy::Ruling,
    proposal::Case,
    search::Term,
    status::{Reason, ReasonCode, Status},
    verdict::{self, Bar},
};
use serde_json::json;
use uuid::Uuid;

use super::{Gateway, work::Work};
use crate::{
    Error, Result,
    auth::{Member, PasskeyAnswer},
    event::Actor,
    store::{Gate, cases::Payloads},
};

const LONGEST_WORDS: usize = 10_000;

pub enum Act {
    /// `read_for` is how many seconds the page was open, for the statistics.
    Approve {
        digest: Digest,
        is_acknowledged: bool,
        read_for: Option<i64>,
        passkey: Option<PasskeyAnswer>,
    },
    Reject {
        digest: Digest,
        wants_changes: bool,
        quick_reason: Option<&'static str>,
        words: String,
    },
    Undo,
    Cancel,
    /// What a person found out about an uncertain outcome.
    Finding {
        did_happen: bool,
        evidence: String,
    },
    /// Takes it off "Needs checking".
    Dismiss,
    HandOff {
        to: Option<Uuid>,
        words: String,
    },
    Note(String),
}

pub struct Ballot {
    pub member: Uuid,
    pub proposal: Uuid,
    pub act: Act,
    pub has_passkey: bool,
}

impl Gateway {
    pub async fn decide(&self, member: &Member, proposal: Uuid, mut act: Act) -> Result<()> {
        act.read_words()?;
        let has_passkey = match &act {
            Act::Approve { digest, passkey: Some(answer), .. } => {
                self.check_passkey_approval(member, *digest, answer).await.map(|()| true)?
            }
            _ => false,
        };
        let ballot = Ballot { member: member.id, proposal, act, has_passkey };
        self.batched(|parts| &parts.ballots, member.tenant.tenant, ballot, Self::count).await
    }

    async fn count(self, tenant: Uuid, batch: Vec<Ballot>) -> Result<Vec<Result<()>>> {
        let (ids, began) = (batch.iter().map(|ballot| ballot.proposal).collect::<Vec<_>>(), SystemTime::now());
        let is_lone_approval = matches!(batch[..], [Ballot { act: Act::Approve { .. }, .. }]);
        let payloads = if is_lone_approval { Payloads::Small } else { Payloads::None };
        let db = self.store.begin(tenant, Gate::Shared, &ids).await?;
        let (mut work, mut cases) = Work::after_locks(&self, db, tenant, &ids, payloads).await?;
        work.add_arguments(&mut cases).await?;
        let mut results = Vec::with_capacity(batch.len());
        for ballot in batch {
            results.push(match cases.get_mut(&ballot.proposal) {
                Some(case) => work.apply(case, ballot).await,
                None => Err(Error::no_proposal()),
            });
        }
        match cases.into_values().next().filter(|_| is_lone_approval) {
            Some(case) => self.commit_and_start(work, case, began).await?,
            None => work.commit().await.map(drop)?,
        }
        Ok(results)
    }
}

impl Act {
    fn read_words(&mut self) -> Result<()> {
        let (words, if_blank) = match self {
            Self::Reject { words, wants_changes: true, quick_reason: None, .. } => {
                (words, Some("Say what the agent should change."))
            }
            Self::Finding { evidence, .. } => (evidence, Some("Say where you looked and what you found.")),
            Self::Note(words) => (words, Some("Write the note first.")),
            Self::Reject { words, .. } | Self::HandOff { words, .. } => (words, None),
            Self::Approve { .. } | Self::Undo | Self::Cancel | Self::Dismiss => return Ok(()),
        };
        // A browser sends each line break as two characters.
        *words = words.replace("\r\n", "\n");
        match if_blank.filter(|_| words.trim().is_empty()) {
            Some(fix) => Err(Error::invalid("words", fix)),
            None if words.chars().nth(LONGEST_WORDS).is_some() => {
                Err(Error::invalid("words", format!("Keep this to {LONGEST_WORDS} characters.")))
            }
            None => Ok(()),
        }
    }
}

fn too_late(case: &Case) -> Error {
    let status = case.state.status;
    Error::Conflict { message: format!("This came too late: the proposal is {status}."), status: Some(status) }
}

pub fn too_late_to_cancel(case: &Case) -> Error {
    let message = match (case.state.status, case.state.superseded_by) {
        (_, Some(successor)) => format!(
            "Nothing was stopped. This version never ran, but proposal {successor} replaced it: cancel that one."
        ),
        (Status::Executing, _) => "Nothing was stopped: it has started, and cannot be called back.".to_owned(),
        (Status::Held | Status::Unknown, _) => {
            "Nothing was stopped: it may have run already. A person has to find out.".to_owned()
        }
        (Status::Succeeded | Status::Partial, _) => "Nothing was stopped: it has run already.".to_owned(),
        _ => return too_late(case),
    };
    Error::Conflict { message, status: Some(case.state.status) }
}

fn require(condition: bool, error: impl FnOnce() -> Error) -> Result<()> {
    if condition { Ok(()) } else { Err(error()) }
}

impl Work<'_> {
    async fn apply(&mut self, case: &mut Case, ballot: Ballot) -> Result<()> {
        let tenant = self.tenant.clone();
        let grant = tenant.grants.get(&ballot.member).filter(|grant| !grant.removed).ok_or(Error::Unauthenticated)?;
        let (actor, status, ruling) = (Actor::Member(grant.id), case.state.status, tenant.ruling_for(case, self.now));
        let may_decide = || verdict::may_decide(&ruling, grant).map_err(Error::from);
        let may_settle = || if grant.has(Role::Admin) { Ok(()) } else { may_decide() };
        let saw_it = |digest| {
            require(digest == case.proposal.digest, || {
                Error::conflict("The page you saw was not this proposal's. Open it again.")
            })
        };
        match ballot.act {
            Act::Approve { digest, is_acknowledged, read_for, .. } => {
                may_decide().and(saw_it(digest))?;
                require(is_acknowledged || !ruling.needs_acknowledgement, || {
                    Error::invalid("acknowledged", "Tick the box to confirm what cannot be recovered.")
                })?;
                require(ballot.has_passkey || !ruling.needs_passkey, || {
                    Error::Forbidden("The policy asks for a passkey to approve this.".to_owned())
                })?;
                self.approve(case, grant, &ruling, ballot.has_passkey, read_for).await?;
            }
            Act::Reject { digest, wants_changes, quick_reason, words } => {
                may_decide().and(saw_it(digest)).and(require(status.is_waiting(), || too_late(case)))?;
                let code = if wants_changes { ReasonCode::ChangesRequested } else { ReasonCode::DoNotSend };
                let words = quick_reason
                    .into_iter()
                    .chain(Some(words.trim()).filter(|words| !words.is_empty()))
                    .collect::<Vec<_>>()
                    .join(". ");
                let waited = (self.now - case.proposal.created_at).num_seconds();
                self.shift(case, Status::Rejected, Some(Reason::new(code, words)), actor)
                    .with("quick_reason", quick_reason)
                    .with("waited_seconds", waited);
                self.changes.terms.push((Term::reviewer(tenant.tenant, &grant.email), case.id()));
            }
            Act::Undo => {
                require(case.has_vote_of(grant.id), || {
                    Error::Forbidden("You have no approval here to undo.".to_owned())
                })?;
                require(status.is_waiting(), || too_late(case))?;
                self.withdraw(case, grant.id).await?;
                self.record_on(case, actor, "approval.withdrawn");
                if status == Status::Approved {
                    self.shift(case, Status::Pending, None, actor);
                }
            }
            Act::Cancel => {
                require(grant.has(Role::Admin), || {
                    Error::Forbidden("Only an admin can cancel a proposal.".to_owned())
                })?;
                require(status.is_waiting(), || too_late_to_cancel(case))?;
                self.shift(case, Status::Cancelled, Some(ReasonCode::CancelledByAdmin.into()), actor);
            }
            Act::Finding { did_happen, evidence } => {
                may_settle().and(require(status.is_uncertain(), || too_late(case)))?;
                let (status, code) = if did_happen {
                    (Status::Succeeded, ReasonCode::ConfirmedSent)
                } else {
                    (Status::Failed, ReasonCode::ConfirmedNotSent)
                };
                let result =
                    did_happen.then(|| json!({"message_id": case.envelope.message_id, "confirmed_by": grant.email}));
                self.shift(case, status, Some(Reason::new(code, evidence)), actor).result = result;
            }
            Act::Dismiss => {
                may_settle().and(require(case.state.needs_checking && !status.is_uncertain(), || too_late(case)))?;
                case.state.needs_checking = false;
                self.record_on(case, actor, "proposal.dismissed");
            }
            Act::HandOff { to, words } => {
                may_decide().and(require(status == Status::Pending, || too_late(case)))?;
                let may_take = |id| verdict::may_take(case, &tenant, &ruling, id);
                require(to.is_none_or(may_take), || Error::invalid("to", "Choose a colleague who may approve this."))?;
                case.state.assignee = to;
                self.record_on(case, actor, "proposal.handed_over")
                    .with("to", to.map(|id| tenant.member_name(id)))
                    .saying(&words);
            }
            Act::Note(words) => {
                require(grant.has(Role::Reviewer) || grant.has(Role::Admin), || Bar::NotReviewer.into())?;
                require(!case.is_erased, || Error::conflict("This proposal has been erased, and takes no notes."))?;
                self.record_on(case, actor, "proposal.noted").saying(&words);
            }
        }
        self.save(case);
        Ok(())
    }

    async fn approve(
        &mut self,
        case: &mut Case,
        grant: &Grant,
        ruling: &Ruling,
        has_passkey: bool,
        read_for: Option<i64>,
    ) -> Result<()> {
        let (tenant, status) = (self.tenant.clone(), case.state.status);
        let is_second_click =
            case.has_vote_of(grant.id) && matches!(status, Status::Approved | Status::Executing | Status::Succeeded);
        if is_second_click {
            return Ok(());
        }
        if case.is_overdue(self.now) {
            self.shift(case, Status::Expired, Some(ReasonCode::TimeRanOut.into()), Actor::System);
        }
        require(case.state.status == Status::Pending, || too_late(case))?;
        let fresh = verdict::check_digest(case, case.proposal.payload_sha256)
            .and_then(|()| verdict::check_fresh(case, &tenant, ruling));
        fresh.map_err(|reason| Error::Conflict { message: reason.message, status: Some(status) })?;
        let ends_first = || {
            Error::conflict("It would expire before its time to undo has passed. Let it expire, then propose it again.")
        };
        require(self.now + ruling.undo_window < case.proposal.expires_at, ends_first)?;
        match verdict::may_approve(case, &tenant, ruling, grant) {
            Err(Bar::AlreadyApproved) => return Ok(()),
            verdict => verdict?,
        }
        if case.has_vote_of(grant.id) {
            self.withdraw(case, grant.id).await?;
        }
        self.vote(case, Some(grant.id), has_passkey);
        self.changes.terms.push((Term::reviewer(tenant.tenant, &grant.email), case.id()));
        case.state.assignee = None;
        let (actor, now) = (Actor::Member(grant.id), self.now);
        let is_enough = ruling.is_met_by(&verdict::approvers(case, &tenant, ruling));
        let entry = if is_enough {
            self.shift(case, Status::Approved, None, actor)
        } else {
            self.record_on(case, actor, "approval.added")
        };
        entry
            .with("grant", grant.id)
            .with("roles", grant.roles.iter().map(Role::to_string).collect::<Vec<_>>())
            .with("groups", &grant.groups)
            .with("passkey", has_passkey.then_some(true))
            .under_policy(&tenant)
            .with("waited_seconds", (now - case.proposal.created_at).num_seconds())
            .with("read_seconds", read_for);
        case.state.due_at = is_enough.then(|| now + ruling.undo_window);
        Ok(())
    }
}
