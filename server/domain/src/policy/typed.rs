//! Changes to a policy, read from a form's fields.

use std::{collections::BTreeMap, num::NonZeroU32, str::FromStr};

use serde::{Deserialize, Serialize};

use super::{Domain, List, Policy, Rule};
use crate::input::Faults;

/// A form's fields, under the policy file's own keys. Blank means "not set".
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Typed(pub BTreeMap<String, String>);

struct Reader<'a> {
    typed: &'a Typed,
    faults: Faults,
}

impl Reader<'_> {
    fn read<T>(&mut self, key: &str, parse: impl FnOnce(&str) -> Result<T, String>) -> Option<T> {
        let text = self.typed.0.get(key).map(|text| text.trim()).filter(|text| !text.is_empty())?;
        self.faults.keep(key, parse(text))
    }

    fn value<T: FromStr<Err = String>>(&mut self, key: &str) -> Option<T> {
        self.read(key, str::parse)
    }

    fn choice<T: FromStr>(&mut self, key: &str) -> Option<T> {
        self.read(key, |text| text.parse().map_err(|_| "Choose one of the options.".to_owned()))
    }

    fn count(&mut self, key: &str) -> Option<u32> {
        self.read(key, |text| text.parse().map_err(|_| "Give a whole number, in digits only.".to_owned()))
    }

    fn approvals(&mut self) -> Option<NonZeroU32> {
        self.read("approvals", |text| text.parse().map_err(|_| "Give a whole number, 1 or more.".to_owned()))
    }

    fn finish(self, policy: Policy) -> Result<Policy, Faults> {
        self.faults.or(()).and_then(|()| policy.faults().or(policy))
    }
}

impl Policy {
    pub fn with_defaults(&self, typed: &Typed) -> Result<Self, Faults> {
        let (mut form, usual) = (Reader { typed, faults: Faults::default() }, Self::default());
        let policy = Self {
            expires_after: form.value("expires_after").unwrap_or(usual.expires_after),
            undo_window: form.value("undo_window").unwrap_or(usual.undo_window),
            approvals: form.approvals().unwrap_or(usual.approvals),
            max_pending_per_agent: form.count("max_pending_per_agent").unwrap_or(usual.max_pending_per_agent),
            proposals_per_minute: form.count("proposals_per_minute").unwrap_or(usual.proposals_per_minute),
            reads_per_minute: form.count("reads_per_minute").unwrap_or(usual.reads_per_minute),
            approval_lasts: form.value("approval_lasts"),
            access_group: form.value("access_group").unwrap_or(usual.access_group),
            remote_image_hosts: form
                .value::<List<Domain>>("remote_image_hosts")
                .map(|hosts| hosts.0)
                .unwrap_or_default(),
            rules: self.rules.clone(),
        };
        form.finish(policy)
    }

    /// Adds the typed rule, puts it in the place of the one named `replacing`, or without one deletes that.
    pub fn with_rule(&self, replacing: Option<&str>, typed: Option<&Typed>) -> Result<Self, Faults> {
        let (mut policy, blank) = (self.clone(), Typed::default());
        let mut form = Reader { typed: typed.unwrap_or(&blank), faults: Faults::default() };
        let rule = typed.map(|_| form.rule());
        let place = policy.rules.iter().position(|rule| Some(rule.name.as_str()) == replacing);
        policy.rules.splice(place.map_or(self.rules.len()..self.rules.len(), |at| at..at + 1), rule);
        form.finish(policy)
    }
}

impl Reader<'_> {
    fn rule(&mut self) -> Rule {
        Rule {
            name: self.choice("name").unwrap_or_default(),
            kind: self.choice("kind"),
            effect: self.choice("effect"),
            agent: self.value("agent"),
            connection: self.value("connection"),
            resource: self.value("resource"),
            recipient_domain: self.value("recipient_domain"),
            min_recipients: self.count("min_recipients"),
            max_recipients: self.count("max_recipients"),
            new_recipient: self.choice("new_recipient"),
            attachments: self.choice("attachments"),
            warnings: self.choice("warnings"),
            min_amount: self.value("min_amount"),
            max_amount: self.value("max_amount"),
            currency: self.value("currency"),
            min_rows: self.count("min_rows"),
            max_rows: self.count("max_rows"),
            when: self.value("when"),
            decision: self.choice("decision").unwrap_or_default(),
            approvals: self.approvals(),
            group: self.value("group"),
            expires_after: self.value("expires_after"),
            undo_window: self.value("undo_window"),
            approval_lasts: self.value("approval_lasts"),
            require_target: self.choice("require_target").unwrap_or_default(),
            require_passkey: self.choice("require_passkey").unwrap_or_default(),
            daily_cap: self.count("daily_cap"),
            until: self.value("until"),
        }
    }
}
