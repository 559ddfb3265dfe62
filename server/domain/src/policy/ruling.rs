use std::{collections::BTreeMap, num::NonZeroU32, time::Duration};

use super::{Decision, Policy, Rule, Span, matching::Subject};
use crate::{
    Timestamp,
    authority::{Authority, Grant},
    envelope::Effect,
    proposal::{Case, Vote},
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
    /// Older approvals have lapsed.
    pub usable_since: Option<Timestamp>,
    pub needs_passkey: bool,
    pub needs_acknowledgement: bool,
    /// The daily cap of each matching allow rule that has one.
    pub caps: BTreeMap<String, u32>,
    lacks_target: bool,
    /// A rule denies it only because its condition could not be evaluated.
    is_blind: bool,
}

impl Authority {
    pub fn ruling_for(&self, case: &Case, now: Timestamp) -> Ruling {
        self.policy.ruling_for(case, self, now)
    }
}

impl Policy {
    pub fn ruling_for(&self, case: &Case, authority: &Authority, now: Timestamp) -> Ruling {
        let (subject, effects) = (Subject::new(case, authority, now), &case.envelope.effects);
        let matching: Vec<&Rule> = self.rules.iter().filter(|rule| rule.matches(&subject)).collect();
        let lacks_target = |rule: &Rule| rule.require_target && !case.has_verified_target();
        let decision_of = |rule: &Rule| if lacks_target(rule) { Decision::Deny } else { rule.decision };
        let is_read = case.envelope.is_read();
        let unmatched = if is_read { Decision::Allow } else { Decision::Review };
        let decision = matching.iter().map(|rule| decision_of(rule)).max().unwrap_or(unmatched);
        let spans = |own: fn(&Rule) -> Option<Span>| matching.iter().filter_map(move |rule| own(rule));
        let approvals = |rule: &Rule| rule.approvals.map_or(1, NonZeroU32::get) as usize;

        let mut groups = BTreeMap::new();
        let named = matching.iter().filter_map(|rule| Some((rule.group.as_ref()?, approvals(rule))));
        for (group, wanted) in named.chain(effects.contains(&Effect::Access).then_some((&self.access_group, 1))) {
            groups.entry(group.0.clone()).and_modify(|most: &mut usize| *most = wanted.max(*most)).or_insert(wanted);
        }
        let mut rules: Vec<_> =
            matching.iter().filter(|rule| decision_of(rule) == decision).map(|rule| rule.name.clone()).collect();
        rules.sort();
        Ruling {
            decision,
            rules,
            approvals: matching.iter().map(|rule| approvals(rule)).fold(self.approvals.get() as usize, Ord::max),
            groups,
            expires_after: spans(|rule| rule.expires_after).fold(self.expires_after, Ord::min).0,
            undo_window: if is_read {
                Duration::ZERO
            } else {
                spans(|rule| rule.undo_window).fold(self.undo_window, Ord::max).0
            },
            usable_since: spans(|rule| rule.approval_lasts).chain(self.approval_lasts).min().map(|lasts| now - lasts.0),
            needs_passkey: matching.iter().any(|rule| rule.require_passkey),
            needs_acknowledgement: effects.contains(&Effect::Delete),
            caps: matching.iter().filter_map(|rule| Some((rule.name.clone(), rule.daily_cap?))).collect(),
            lacks_target: matching.iter().any(|rule| lacks_target(rule)),
            is_blind: matching
                .iter()
                .any(|rule| rule.decision == Decision::Deny && rule.meets_condition(&subject).is_none()),
        }
    }
}

impl Ruling {
    pub fn has_lapsed(&self, vote: &Vote) -> bool {
        self.usable_since.is_some_and(|since| vote.at <= since)
    }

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
        let doubt = if self.is_blind {
            " Its condition could not be evaluated, which counts as a match. An admin should check the names in it."
        } else {
            ""
        };
        format!("Denied by the rule \"{}\".{hint}{doubt}", self.rules.join("\" and \""))
    }

    /// Such as "Needs 2 approvals, 1 of them from legal".
    pub fn summary(&self) -> String {
        match self.decision {
            Decision::Deny => "Denied".to_owned(),
            Decision::Allow => "Allowed without review".to_owned(),
            Decision::Review => {
                let passkey = if self.needs_passkey { ", with a passkey" } else { "" };
                needs_in_words(self.approvals, &self.groups) + passkey
            }
        }
    }
}

pub(crate) fn needs_in_words(approvals: usize, groups: &BTreeMap<String, usize>) -> String {
    let needs = format!("Needs {}", crate::counted(approvals, "approval"));
    match Vec::from_iter(groups)[..] {
        [] => needs,
        [(group, &wanted)] if wanted == approvals => format!("{needs}, from {group}"),
        [(group, wanted)] => format!("{needs}, {wanted} of them from {group}"),
        ref several => {
            let shares: Vec<_> = several.iter().map(|(group, wanted)| format!("{wanted} from {group}")).collect();
            format!("{needs} or more: {}", shares.join(" and "))
        }
    }
}
