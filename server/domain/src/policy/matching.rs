//! Whether a rule applies to a proposal.

use std::cell::OnceCell;

use super::{Decision, List, Name, Rule, expression::to_cel};
use crate::{
    Timestamp,
    authority::Authority,
    email::domain_of,
    envelope::Effect,
    proposal::{Case, Kind, Origin},
};

/// A proposal, with what each rule would otherwise work out again.
pub struct Subject<'a> {
    pub case: &'a Case,
    now: Timestamp,
    agent: &'a str,
    connection: &'a str,
    domains: Vec<&'a str>,
    arguments: OnceCell<Option<cel::Value>>,
}

impl<'a> Subject<'a> {
    pub fn new(case: &'a Case, authority: &'a Authority, now: Timestamp) -> Self {
        Self {
            case,
            now,
            agent: authority.agent_name(case.proposal.agent),
            connection: authority.connection_name(case.proposal.connection),
            domains: case.envelope.recipients.iter().map(|address| domain_of(address)).collect(),
            arguments: OnceCell::new(),
        }
    }

    /// Whether any rule may let this through unseen.
    fn is_routine(&self) -> bool {
        let (proposal, envelope) = (&self.case.proposal, &self.case.envelope);
        proposal.origin == Origin::Agent
            && proposal.editors.is_empty()
            && !envelope.is_duplicate
            && !envelope.effects.iter().any(|effect| effect.always_needs_a_person())
    }
}

impl Rule {
    /// What cannot be told counts against the proposal: a restriction applies, and an allowance does not.
    pub(super) fn matches(&self, subject: &Subject<'_>) -> bool {
        let (envelope, allows) = (&subject.case.envelope, self.decision == Decision::Allow);
        let names = |list: &Option<List<Name>>, name: &str| {
            list.as_ref().is_none_or(|list| list.0.iter().any(|listed| listed.0.eq_ignore_ascii_case(name)))
        };
        let is = |wanted: Option<bool>, fact| wanted.is_none_or(|wanted| wanted == fact);
        self.kind.is_none_or(|kind| kind == subject.case.proposal.kind)
            && self.recipient_domain.as_ref().is_none_or(|listed| {
                self.covers(&subject.domains, |domain| {
                    // A restriction reaches subdomains; an allowance does not.
                    let mut rests = listed.0.iter().filter_map(|parent| domain.strip_suffix(&parent.0));
                    rests.any(|rest| rest.is_empty() || (!allows && rest.ends_with('.')))
                })
            })
            && self.effect.is_none_or(|effect| envelope.effects.contains(&effect))
            && names(&self.agent, subject.agent)
            && names(&self.connection, subject.connection)
            && self.resource.as_ref().is_none_or(|listed| {
                let restricts_paths = !allows && subject.case.proposal.kind == Kind::HttpRequest;
                let reaches = if restricts_paths { may_route_into } else { is_inside };
                self.covers(&envelope.resources, |resource| {
                    listed.0.iter().any(|scope| reaches(&resource.to_lowercase(), &scope.0))
                })
            })
            && is_within(
                envelope.recipients.len().try_into().ok().filter(|&count| count > 0),
                self.min_recipients,
                self.max_recipients,
            )
            && is_within(envelope.rows, self.min_rows, self.max_rows)
            && is(self.new_recipient, envelope.has_new_recipient)
            && is(self.attachments, envelope.has_attachments)
            && is(self.warnings, envelope.has_warnings)
            && self.matches_money(subject).unwrap_or(!allows)
            && (!allows || (subject.is_routine() && self.until.is_none_or(|last| subject.now.date_naive() <= last.0)))
            && self.meets_condition(subject).unwrap_or(!allows)
    }

    /// `None` when it cannot be evaluated.
    pub(super) fn meets_condition(&self, subject: &Subject<'_>) -> Option<bool> {
        let Some(expression) = &self.when else { return Some(true) };
        expression.evaluate(subject.arguments.get_or_init(|| subject.case.arguments.as_ref().map(to_cel)).as_ref()?)
    }

    /// A restriction needs one of `items` to be listed; an allowance needs all.
    fn covers<T>(&self, items: &[T], is_listed: impl Fn(&T) -> bool) -> bool {
        if self.decision == Decision::Allow {
            !items.is_empty() && items.iter().all(is_listed)
        } else {
            items.iter().any(is_listed)
        }
    }

    fn matches_money(&self, subject: &Subject<'_>) -> Option<bool> {
        let envelope = &subject.case.envelope;
        let spends = envelope.effects.contains(&Effect::Spend);
        if spends && self.decision == Decision::Allow && self.max_amount.is_none() {
            return Some(false);
        }
        if self.min_amount.is_none() && self.max_amount.is_none() && self.currency.is_none() {
            return Some(true);
        }
        if envelope.amount.is_none() && !spends && !envelope.has_unclear_amount {
            return Some(false);
        }
        let is_in_range =
            is_within(Some(envelope.amount?), self.min_amount.map(|least| least.0), self.max_amount.map(|most| most.0));
        Some(
            is_in_range
                && self
                    .currency
                    .as_ref()
                    .map_or(Some(true), |wanted| Some(envelope.currency.as_ref()?.eq_ignore_ascii_case(&wanted.0)))?,
        )
    }
}

fn is_within<T: Ord + Copy>(value: Option<T>, least: Option<T>, most: Option<T>) -> bool {
    least.is_none_or(|least| value >= Some(least)) && most.is_none_or(|most| value.is_some_and(|value| value <= most))
}

/// True when `name` is `scope`, or lies below it as a path does.
pub fn is_inside(name: &str, scope: &str) -> bool {
    name.strip_prefix(scope.trim_end_matches('/'))
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/') || scope == "/")
}

/// True when a web framework may route `path` to `scope` or below it. Many take /roles.json for /roles.
pub fn may_route_into(path: &str, scope: &str) -> bool {
    is_inside(path, scope) || path.strip_prefix(scope.trim_end_matches('/')).is_some_and(|rest| rest.starts_with('.'))
}
