//! What the viewer can do about a proposal. The server checks each of these again.

use countersign_domain::{
    authority::Role,
    proposal::Kind,
    status::{ReasonCode, Status},
    verdict,
};
use countersign_server::{auth::Member, gateway::Review};
use leptos::{prelude::*, server_fn::ServerFn};

use super::{
    action,
    form::{self, Form, hidden},
    time,
    view::View,
};
use crate::functions::{
    decide::{Approve, Cancel, Dismiss, HandOff, QUICK_REASONS, RecordFinding, Reject, Undo},
    revise::{ProposeAgain, ProposeRestore},
};

pub struct Bar<'a> {
    pub review: &'a Review,
    pub member: &'a Member,
    pub view: &'a View,
    /// Gives the form with this id, as it was typed if it has just been refused.
    pub form: &'a dyn Fn(&'static str) -> Form,
}

impl Bar<'_> {
    pub fn render(&self) -> AnyView {
        let (case, grant, ruling) = (&self.review.stored.case, self.member.grant(), &self.review.ruling);
        let (state, is_intact) = (&case.state, self.review.stored.action.is_some());
        let (may_decide, is_admin) = (verdict::may_decide(ruling, grant).is_ok(), grant.has(Role::Admin));
        let (is_waiting, stale) =
            (state.status.is_waiting() && !case.is_overdue(self.review.now), self.review.staleness.as_ref());
        let is_pending = is_waiting && state.status == Status::Pending;
        let can_approve = is_pending
            && is_intact
            && stale.is_none()
            && verdict::may_approve(case, &self.member.tenant, ruling, grant).is_ok();
        let has_agent = stale.is_none_or(|reason| reason.code != ReasonCode::AgentRevoked);
        let can_revise =
            may_decide && is_intact && has_agent && state.may_be_replaced() && !case.is_overdue(self.review.now);
        let is_denied = stale.is_some_and(|reason| reason.code == ReasonCode::PolicyChanged);
        let id = || [("id", case.id().to_string())];
        let controls: Vec<_> = [
            can_approve.then(|| self.approve()),
            (is_waiting && case.has_vote_of(grant.id)).then(|| self.undo()),
            (can_revise && !is_denied && (!is_waiting || stale.is_some())).then(|| self.propose_again()),
            (state.status.is_uncertain() && (may_decide || is_admin)).then(|| self.finding()),
            (can_revise && case.proposal.kind == Kind::EmailSend).then(|| self.edit()),
            (may_decide
                && is_intact
                && self.member.tenant.may_propose(case.proposal.agent, Kind::RecordsRestore)
                && (case.proposal.kind, state.status) == (Kind::RecordsDelete, Status::Succeeded))
                .then(|| form::action::<ProposeRestore>(&id(), "Propose putting the rows back", "")),
            (is_pending && may_decide).then(|| self.reject(true)),
            (is_pending && may_decide)
                .then(|| view! { <a class="button" href=self.view.link_past(case.id(), false)>"Skip"</a> }.into_any()),
            (is_pending && may_decide).then(|| self.hand_off()).flatten(),
            (state.needs_checking && !state.status.is_uncertain() && (may_decide || is_admin))
                .then(|| form::action::<Dismiss>(&id(), "Mark as seen", "")),
            (is_waiting && is_admin && !(may_decide && is_pending))
                .then(|| form::action::<Cancel>(&id(), "Cancel it", "")),
            (is_waiting && may_decide).then(|| self.reject(false)),
        ]
        .into_iter()
        .flatten()
        .collect();
        let version = format!(
            "{} {} {can_approve} {}",
            state.status,
            controls.len(),
            case.reported_revision.as_deref().unwrap_or_default()
        );
        let bar = (!controls.is_empty())
            .then(|| view! { <div class="controls">{controls}</div>{can_approve.then(|| self.consequence())} });
        view! { <section class="decision" aria-label="Decision" data-live="decision" data-version=version>{bar}</section> }.into_any()
    }

    fn identity(&self) -> Vec<AnyView> {
        let proposal = &self.review.stored.case.proposal;
        vec![hidden("id", proposal.id), hidden("digest", proposal.digest), hidden("view", self.view.query())]
    }

    fn words(&self) -> action::Words {
        action::words(&self.review.stored.case, self.review.stored.action.as_ref())
    }

    fn approve(&self) -> AnyView {
        let (ruling, case) = (&self.review.ruling, &self.review.stored.case);
        let mut approvers = verdict::approvers(case, &self.member.tenant, ruling);
        approvers.push(self.member.grant());
        let label = if ruling.is_met_by(&approvers) {
            format!("Approve and {}", self.words().effect)
        } else {
            "Approve, and wait for the others".to_owned()
        };
        let acknowledgement = ruling.needs_acknowledgement.then(|| view! {
            <label class="tick"><input type="checkbox" name="acknowledged" value="true" required />"I understand what cannot be recovered"</label>
        });
        view! {
            <form method="post" action=Approve::PATH id="approve" data-passkey=ruling.needs_passkey.then_some("approve")>
                {ruling.needs_passkey.then(form::passkey_fields)}
                {self.identity()}{hidden("shown_at", self.review.now.timestamp())}{acknowledgement}
                <button class="primary">{label}" "<kbd aria-hidden="true">"Ctrl ↵"</kbd></button>
            </form>
        }
        .into_any()
    }

    fn consequence(&self) -> AnyView {
        let window = self.review.ruling.undo_window;
        let undo = if window.is_zero() {
            "There is no time to undo.".to_owned()
        } else {
            format!("You have {} to undo.", time::span(window))
        };
        let passkey = self.review.ruling.needs_passkey.then(
            || view! { " Approving needs a passkey, which you add under "<a href="/account">"Your account"</a>"." },
        );
        view! { <p class="quiet">{format!("{undo} {}", self.words().lasting)}{passkey}</p> }.into_any()
    }

    fn undo(&self) -> AnyView {
        let id = hidden("id", self.review.stored.case.id());
        view! { <form method="post" action=Undo::PATH>{id}<button data-key="z">"Undo "<kbd aria-hidden="true">"Z"</kbd></button></form> }.into_any()
    }

    fn edit(&self) -> AnyView {
        let href = super::link(&format!("/proposals/{}/edit", self.review.stored.case.id()), self.view);
        view! { <a class="button" data-key="e" href=href>"Edit "<kbd aria-hidden="true">"E"</kbd></a> }.into_any()
    }

    fn propose_again(&self) -> AnyView {
        let case = &self.review.stored.case;
        let mut fields = vec![("id", case.id().to_string()), ("view", self.view.query())];
        fields.extend(case.reported_revision.clone().map(|revision| ("revision", revision)));
        form::action::<ProposeAgain>(&fields, "Propose again, for a new review", "primary")
    }

    fn reject(&self, wants_changes: bool) -> AnyView {
        let form = (self.form)(if wants_changes { "changes" } else { "reject" });
        let reasons = QUICK_REASONS.iter().filter(|reason| reason.wants_changes == wants_changes).map(|reason| {
            view! { <label class="tick"><input type="radio" name="quick" value=reason.code checked=form.value("quick") == reason.code />{reason.words}</label> }
        });
        let (label, hint, button) = match wants_changes {
            true => ("What should change?", "The agent is told to fix this and try again.", "Send back to the agent"),
            false => ("Reason", "The agent is told not to try again.", "Reject it"),
        };
        let summary = if wants_changes {
            "Ask for changes".into_any()
        } else {
            view! { "Reject "<kbd aria-hidden="true">"R"</kbd> }.into_any()
        };
        view! {
            <details class="panel" class:danger=!wants_changes name="decision" open=form.is_refused() data-key=(!wants_changes).then_some("r")>
                <summary class="button">{summary}</summary>
                <form method="post" action=Reject::PATH>
                    {self.identity()}{hidden("wants_changes", wants_changes)}{form.problem()}
                    <fieldset><legend>"Quick reasons"</legend>{reasons.collect_view()}</fieldset>
                    {form.area("reason", label, hint, 3)}
                    <button class=if wants_changes { "primary" } else { "danger" }>{button}</button>
                </form>
            </details>
        }
        .into_any()
    }

    fn hand_off(&self) -> Option<AnyView> {
        let (case, tenant, form) = (&self.review.stored.case, &self.member.tenant, (self.form)("hand"));
        let able = tenant.reviewers().filter(|grant| {
            grant.id != self.member.id && verdict::may_approve(case, tenant, &self.review.ruling, grant).is_ok()
        });
        let mut colleagues: Vec<_> = able.map(|grant| (grant.id.to_string(), grant.email.clone())).collect();
        colleagues.extend(case.state.assignee.map(|_| (String::new(), "Everyone".to_owned())));
        (!colleagues.is_empty()).then(|| {
            view! {
                <details class="panel" name="decision" open=form.is_refused()>
                    <summary class="button">"Hand over"</summary>
                    <form method="post" action=HandOff::PATH>
                        {self.identity()}{form.problem()}
                        {form.select("to", "Colleague", colleagues)}
                        {form.area("words", "Note for them", "Only your team sees it.", 3)}
                        <button class="primary">"Hand it over"</button>
                    </form>
                </details>
            }
            .into_any()
        })
    }

    fn finding(&self) -> AnyView {
        let (case, form) = (&self.review.stored.case, (self.form)("finding"));
        let (yes, no) = if case.proposal.kind == Kind::EmailSend {
            ("It was sent", "It was not sent")
        } else {
            ("It happened", "It did not happen")
        };
        view! {
            <form method="post" action=RecordFinding::PATH class="finding">
                {hidden("id", case.id())}{form.problem()}
                {form.area("words", "What did you find?", "Say where you looked. It is kept with your name, and the agent can read it. What did not happen can then be proposed again.", 2)}
                <button name="did_happen" value="true">{yes}</button>" "<button name="did_happen" value="false">{no}</button>
            </form>
        }
        .into_any()
    }
}
