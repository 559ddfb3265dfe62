use std::{collections::BTreeMap, num::NonZeroU32, time::Duration};

use super::{Decision, Domain, Policy, Rule};
use crate::{
    authority::Grant,
    email::domain_of,
    proposal::{Case, Origin},
};

/// What the policy asks of one proposal: the strictest of all that the matching rules ask.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ruling {
    pub decision: Decision,
    /// The names of the rules that gave the decision, sorted.
    pub rules: Vec<String>,
    pub approvals: usize,
    /// How many of the approvals must come from each group.
    pub groups: BTreeMap<String, usize>,
    pub expires_after: Duration,
    pub undo_window: Duration,
    lacks_target: bool,
}

impl Policy {
    pub fn ruling_for(&self, case: &Case) -> Ruling {
        let matching: Vec<&Rule> = self.rules.iter().filter(|rule| rule.matches(case)).collect();
        let lacks_target = |rule: &Rule| rule.require_target && case.reported_revision.is_none();
        let decision_of = |rule: &Rule| if lacks_target(rule) { Decision::Deny } else { rule.decision };
        let decision = matching.iter().map(|rule| decision_of(rule)).max().unwrap_or(Decision::Review);
        let mut ruling = Ruling {
            decision,
            rules: Vec::new(),
            approvals: self.approvals.get() as usize,
            groups: BTreeMap::new(),
            expires_after: self.expires_after.0,
            undo_window: self.undo_window.0,
            lacks_target: false,
        };
        for rule in matching {
            let approvals = rule.approvals.map_or(1, NonZeroU32::get) as usize;
            ruling.approvals = ruling.approvals.max(approvals);
            if let Some(group) = &rule.group {
                let from_group = ruling.groups.entry(group.clone()).or_default();
                *from_group = approvals.max(*from_group);
            }
            ruling.expires_after = ruling.expires_after.min(rule.expires_after.unwrap_or(self.expires_after).0);
            ruling.undo_window = ruling.undo_window.max(rule.undo_window.unwrap_or(self.undo_window).0);
            ruling.lacks_target |= lacks_target(rule);
            if decision_of(rule) == decision {
                ruling.rules.push(rule.name.clone());
            }
        }
        ruling.rules.sort();
        ruling
    }
}

impl Rule {
    fn matches(&self, case: &Case) -> bool {
        let proposal = &case.proposal;
        if self.kind.is_some_and(|kind| kind != proposal.kind) {
            return false;
        }
        let Some(listed) = &self.recipient_domain else { return true };
        let mut domains = case.envelope.recipients.iter().map(|address| domain_of(address));
        if self.decision == Decision::Allow {
            let is_routine = proposal.origin == Origin::Agent && proposal.editors.is_empty() && !proposal.is_duplicate;
            is_routine && domains.all(|domain| listed.iter().any(|allowed| allowed.0 == domain))
        } else {
            domains.any(|domain| listed.iter().any(|parent| parent.covers(domain)))
        }
    }
}

impl Domain {
    /// A restriction reaches subdomains; an allowance does not.
    fn covers(&self, domain: &str) -> bool {
        domain.strip_suffix(&self.0).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
    }
}

impl Ruling {
    pub fn is_met_by(&self, approvers: &[&Grant]) -> bool {
        approvers.len() >= self.approvals && self.missing_from_groups(approvers).next().is_none()
    }

    pub fn missing_from_groups(&self, approvers: &[&Grant]) -> impl Iterator<Item = (&str, usize)> {
        self.groups.iter().filter_map(|(group, &wanted)| {
            let given = approvers.iter().filter(|grant| grant.groups.contains(group)).count();
            (given < wanted).then(|| (group.as_str(), wanted - given))
        })
    }

    /// The groups that alone decide it; empty when any reviewer can add an approval that counts.
    pub fn reserved_for(&self) -> Vec<String> {
        let is_reserved = self.groups.values().sum::<usize>() >= self.approvals;
        self.groups.keys().filter(|_| is_reserved).cloned().collect()
    }

    pub fn denial(&self) -> String {
        let hint = if self.lacks_target { " It needs a target whose revision has been reported." } else { "" };
        format!("Denied by the rule \"{}\".{hint}", self.rules.join("\" and \""))
    }
}
