use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString};

use super::{Amount, Day, Domain, Expression, List, Name, Policy, Span};
use crate::{envelope::Effect, proposal::Kind};

/// Ordered from the most permissive to the strictest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Display, EnumString, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Decision {
    Allow,
    #[default]
    Review,
    Deny,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    pub name: String,

    pub kind: Option<Kind>,
    pub effect: Option<Effect>,
    pub agent: Option<List<Name>>,
    #[serde(alias = "sender")]
    pub connection: Option<List<Name>>,
    /// Tables, tools and path prefixes.
    pub resource: Option<List<super::values::Resource>>,
    pub recipient_domain: Option<List<Domain>>,
    pub min_recipients: Option<u32>,
    pub max_recipients: Option<u32>,
    pub new_recipient: Option<bool>,
    pub attachments: Option<bool>,
    pub warnings: Option<bool>,
    pub min_amount: Option<Amount>,
    pub max_amount: Option<Amount>,
    pub currency: Option<Name>,
    pub min_rows: Option<u32>,
    pub max_rows: Option<u32>,
    pub when: Option<Expression>,

    pub decision: Decision,
    pub approvals: Option<NonZeroU32>,
    pub group: Option<Name>,
    pub expires_after: Option<Span>,
    pub undo_window: Option<Span>,
    pub approval_lasts: Option<Span>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub require_target: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub require_passkey: bool,
    pub daily_cap: Option<u32>,
    /// The last day, in UTC, on which it allows anything.
    pub until: Option<Day>,
}

impl Rule {
    /// Each mistake as the key it concerns and its fix.
    pub(super) fn faults(&self, policy: &Policy) -> impl Iterator<Item = (&'static str, &'static str)> {
        let (allows, reviews) = (self.decision == Decision::Allow, self.decision == Decision::Review);
        let undo_window = self.undo_window.map_or(policy.undo_window, |own| own.max(policy.undo_window));
        let is_too_short = |span: Option<Span>| span.is_some_and(|span| span <= undo_window);
        let effect = self.effect.or(self.kind.and_then(Kind::effect));
        [
            (self.name.trim().is_empty(), "name", "Give it a name."),
            (allows && self.kind.is_none(), "kind", "An allow rule must name a kind."),
            (
                allows && self.recipient_domain.is_none() && self.connection.is_none(),
                "recipient_domain",
                "An allow rule must be bounded by a recipient_domain or a connection.",
            ),
            (
                allows && effect.is_some_and(Effect::always_needs_a_person),
                "decision",
                "Publishing, access and deletion always need a person.",
            ),
            (
                allows && effect == Some(Effect::Spend) && self.max_amount.is_none(),
                "max_amount",
                "State the most that it may spend.",
            ),
            (!reviews && self.approvals.is_some(), "approvals", "Only a review rule asks for approvals."),
            (!reviews && self.group.is_some(), "group", "Only a review rule names a group."),
            (!reviews && self.require_passkey, "require_passkey", "Only a review rule asks for a passkey."),
            (!allows && self.daily_cap.is_some(), "daily_cap", "Only an allow rule has a cap."),
            (!allows && self.until.is_some(), "until", "Only an allow rule has an end date."),
            (is_crossed(self.min_recipients, self.max_recipients), "min_recipients", "The least is above the most."),
            (is_crossed(self.min_amount, self.max_amount), "min_amount", "The least is above the most."),
            (is_crossed(self.min_rows, self.max_rows), "min_rows", "The least is above the most."),
            (
                is_too_short(self.expires_after.or(Some(policy.expires_after))),
                "expires_after",
                "Make this longer than undo_window.",
            ),
            (
                is_too_short(self.approval_lasts.or(policy.approval_lasts)),
                "approval_lasts",
                "Make this longer than undo_window.",
            ),
        ]
        .into_iter()
        .filter_map(|(is_wrong, key, fix)| is_wrong.then_some((key, fix)))
    }
}

fn is_crossed<T: Ord>(least: Option<T>, most: Option<T>) -> bool {
    least.zip(most).is_some_and(|(least, most)| least > most)
}
