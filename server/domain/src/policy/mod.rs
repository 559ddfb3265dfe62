//! The policy file.

mod expression;
mod matching;
mod rule;
mod ruling;
mod sentence;
#[cfg(test)]
mod tests;
mod typed;
mod values;

use std::{collections::HashSet, num::NonZeroU32, time::Duration};

pub use expression::Expression;
pub use matching::{is_inside, may_route_into};
pub use rule::{Decision, Rule};
pub use ruling::Ruling;
pub(crate) use ruling::needs_in_words;
use serde::{Deserialize, Serialize};
pub use typed::Typed;
pub use values::{Amount, Day, Domain, List, Name, Span};

use crate::{
    authority::Authority,
    connection::Connection,
    counted,
    email::{Email, Mailbox},
    input::Faults,
    proposal::Kind,
};

const MOST_RULES: usize = 2000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Policy {
    pub expires_after: Span,
    pub undo_window: Span,
    pub approvals: NonZeroU32,
    pub max_pending_per_agent: u32,
    pub proposals_per_minute: u32,
    pub reads_per_minute: u32,
    /// Without it, an approval lasts as long as its proposal.
    pub approval_lasts: Option<Span>,
    pub access_group: Name,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub remote_image_hosts: Vec<Domain>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<Rule>,
}

impl Default for Policy {
    fn default() -> Self {
        Self {
            expires_after: Span(Duration::from_secs(3 * 24 * 3600)),
            undo_window: Span(Duration::from_secs(10)),
            approvals: NonZeroU32::MIN,
            max_pending_per_agent: 10_000,
            proposals_per_minute: 6_000,
            reads_per_minute: 6_000,
            approval_lasts: None,
            access_group: Name("security".to_owned()),
            remote_image_hosts: Vec::new(),
            rules: Vec::new(),
        }
    }
}

impl Policy {
    pub fn parse(source: &str) -> Result<Self, Faults> {
        let policy: Self = toml::from_str(source).map_err(|error| Faults::one("source", error.to_string()))?;
        policy.faults().or(policy)
    }

    pub fn to_toml(&self) -> String {
        toml::to_string(self).expect("plain data serialises")
    }

    /// Mistakes that lie between values, each of which is fine alone.
    pub fn faults(&self) -> Faults {
        let (mut faults, mut names) = (Faults::default(), HashSet::new());
        if self.rules.len() > MOST_RULES {
            faults.add("rules", format!("Keep to {MOST_RULES} rules."));
        }
        for (key, span) in [("expires_after", Some(self.expires_after)), ("approval_lasts", self.approval_lasts)] {
            if span.is_some_and(|span| span <= self.undo_window) {
                faults.add(key, "Make this longer than undo_window, or nothing could run.");
            }
        }
        for (index, rule) in self.rules.iter().enumerate() {
            let repeated = (!names.insert(&rule.name)).then_some(("name", "Give each rule a name of its own."));
            for (key, fix) in rule.faults(self).chain(repeated) {
                faults.add(&format!("rules[{index}].{key}"), format!("In the rule \"{}\": {fix}", rule.name));
            }
        }
        faults
    }

    /// Whether a ruling needs the action's arguments, which cost a read of the payload.
    pub fn reads_arguments(&self) -> bool {
        self.rules.iter().any(|rule| rule.when.is_some())
    }

    /// What this policy asks for that today's members cannot give, and the names in it that match nothing.
    pub fn shortfalls(&self, authority: &Authority) -> Vec<String> {
        let shortfall = |who: &str, approvals: Option<NonZeroU32>, group: Option<&Name>| {
            let wanted = approvals.map_or(1, NonZeroU32::get) as usize;
            let able =
                authority.reviewers().filter(|grant| group.is_none_or(|name| grant.groups.contains(&name.0))).count();
            let place = group.map_or("the tenant".to_owned(), |name| format!("the group {name}"));
            (able < wanted).then(|| {
                format!("{who} needs {}, but {place} has {}.", counted(wanted, "approval"), counted(able, "reviewer"))
            })
        };
        let mut found: Vec<_> = shortfall("The policy", Some(self.approvals), None).into_iter().collect();
        for rule in &self.rules {
            let who = format!("The rule \"{}\"", rule.name);
            if rule.approvals.is_some() || rule.group.is_some() {
                found.extend(shortfall(&who, rule.approvals, rule.group.as_ref()));
            }
            let agents =
                rule.agent.iter().flat_map(|list| &list.0).filter(|name| authority.agent_named(&name.0).is_none());
            let connections = rule.connection.iter().flat_map(|list| &list.0);
            let missing = agents.chain(connections.filter(|name| authority.connection_named(&name.0).is_none()));
            found.extend(missing.map(|name| format!("{who} names {name}, which does not exist.")));
            let allowed =
                || authority.live_connections().filter_map(Connection::service).flat_map(|service| &service.allowed);
            let resources = rule.resource.iter().flat_map(|list| &list.0);
            let unreached = resources.filter(|resource| !allowed().any(|entry| resource.overlaps(&entry.name)));
            found.extend(unreached.map(|name| format!("{who} names {name}, which no connection allows.")));
            let odd_currency = rule.currency.iter().filter(|code| code.0.len() != 3 || !code.0.is_ascii());
            found.extend(
                odd_currency
                    .map(|code| format!("{who} names the currency {code}. Most APIs write three letters, as in EUR.")),
            );
            found.extend(
                rule.when.as_ref().and_then(|when| doubt_about(when, rule.kind)).map(|doubt| format!("{who} {doubt}")),
            );
        }
        found
    }
}

/// Only a mail's arguments are known in advance.
fn doubt_about(when: &Expression, kind: Option<Kind>) -> Option<String> {
    let restricts = "Where a condition cannot be evaluated, a deny or review rule applies.";
    let Some(kind) = kind else {
        return Some(format!("has a condition but no kind, and kinds differ in their arguments. {restricts}"));
    };
    let plain_mail = Email { to: vec![Mailbox::default()], ..Email::default() }.arguments();
    match when.fields().find(|field| plain_mail.get(field).is_none()) {
        _ if kind != Kind::EmailSend => None,
        Some(field) => Some(format!("tests arguments.{field}, which a mail does not have. {restricts}")),
        None if when.evaluate(&expression::to_cel(&plain_mail)).is_some() => None,
        None => Some(format!("has a condition that cannot be evaluated on a plain-text mail. {restricts}")),
    }
}
