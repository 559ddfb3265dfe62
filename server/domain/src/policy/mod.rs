//! The policy file.

mod ruling;
#[cfg(test)]
mod tests;

use std::{collections::HashSet, num::NonZeroU32, time::Duration};

pub use ruling::Ruling;
use serde::{Deserialize, Deserializer, de::Error as _};

use crate::{authority::Grant, counted, email::normalise_domain, proposal::Kind};

const LONGEST_SPAN: Duration = Duration::from_secs(366 * 24 * 3600);

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    expires_after: Span,
    undo_window: Span,
    approvals: NonZeroU32,
    pub max_pending_per_agent: u32,
    pub proposals_per_minute: u32,
    rules: Vec<Rule>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            expires_after: Span(Duration::from_secs(3 * 24 * 3600)),
            undo_window: Span(Duration::from_secs(10)),
            approvals: NonZeroU32::MIN,
            max_pending_per_agent: 10_000,
            proposals_per_minute: 6_000,
            rules: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    name: String,
    kind: Option<Kind>,
    recipient_domain: Option<Vec<Domain>>,
    decision: Decision,
    approvals: Option<NonZeroU32>,
    group: Option<String>,
    expires_after: Option<Span>,
    undo_window: Option<Span>,
    #[serde(default)]
    require_target: bool,
}

/// Ordered from the most permissive to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Decision {
    Allow,
    Review,
    Deny,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Span(Duration);

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match humantime::parse_duration(&String::deserialize(deserializer)?) {
            Ok(span) if span <= LONGEST_SPAN => Ok(Self(span)),
            _ => Err(D::Error::custom("write a time of at most a year, such as \"10s\", \"2h\" or \"3d\"")),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
struct Domain(String);

impl<'de> Deserialize<'de> for Domain {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let written = String::deserialize(deserializer)?;
        normalise_domain(written.trim().trim_start_matches('@')).map(Self).map_err(D::Error::custom)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct PolicyError(String);

impl Policy {
    pub fn parse(source: &str) -> Result<Self, PolicyError> {
        let mut policy: Self = toml::from_str(source).map_err(|error| PolicyError(error.to_string()))?;
        let mut names = HashSet::new();
        for rule in &mut policy.rules {
            rule.group = rule.group.take().map(|group| group.trim().to_lowercase());
            let fault = rule.fault().or((!names.insert(rule.name.clone())).then_some("give each rule its own name"));
            if let Some(fault) = fault {
                return Err(PolicyError(format!("rule \"{}\": {fault}", rule.name)));
            }
        }
        let shortest = policy.rules.iter().filter_map(|rule| rule.expires_after).chain([policy.expires_after]);
        if shortest.map(|span| span.0).any(|expiry| expiry <= policy.undo_window.0) {
            return Err(PolicyError("make expires_after longer than undo_window, or nothing could be sent".into()));
        }
        Ok(policy)
    }

    /// What this policy asks for that `reviewers` cannot give.
    pub fn shortfalls(&self, reviewers: &[&Grant]) -> Vec<String> {
        let rules = self.rules.iter().filter(|rule| rule.decision == Decision::Review);
        let demands = rules.map(|rule| (format!("Rule \"{}\"", rule.name), rule.approvals, rule.group.as_ref()));
        let shortfall = |(who, approvals, group): (String, Option<NonZeroU32>, Option<&String>)| {
            let wanted = approvals.map_or(1, NonZeroU32::get) as usize;
            let able = reviewers.iter().filter(|grant| group.is_none_or(|name| grant.groups.contains(name))).count();
            let place = group.map_or("the tenant".to_owned(), |name| format!("the group {name}"));
            let (needs, has) = (counted(wanted, "approval"), counted(able, "reviewer"));
            (able < wanted).then(|| format!("{who} needs {needs}, but {place} has {has}."))
        };
        demands.chain([("The policy".to_owned(), Some(self.approvals), None)]).filter_map(shortfall).collect()
    }
}

impl Rule {
    fn fault(&self) -> Option<&'static str> {
        if self.name.trim().is_empty() {
            Some("give it a name")
        } else if self.recipient_domain.as_ref().is_some_and(Vec::is_empty) {
            Some("list a domain in recipient_domain, or leave the key out")
        } else if self.group.as_ref().is_some_and(String::is_empty) {
            Some("name the group, or leave the key out")
        } else if self.decision == Decision::Allow && (self.kind.is_none() || self.recipient_domain.is_none()) {
            Some("an allow rule must name a kind and a recipient_domain")
        } else if self.decision != Decision::Review && (self.approvals.is_some() || self.group.is_some()) {
            Some("approvals and group belong on a review rule")
        } else {
            None
        }
    }
}
