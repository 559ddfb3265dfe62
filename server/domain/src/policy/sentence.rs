//! A rule in plain words.

use std::fmt::Display;

use super::{Decision, Policy, Rule};
use crate::counted;

impl Policy {
    /// The whole policy, one sentence to a line.
    pub fn sentences(&self) -> String {
        let hosts: Vec<_> = self.remote_image_hosts.iter().map(ToString::to_string).collect();
        let general = [
            format!("What is reviewed needs {}.", counted(self.approvals.get() as usize, "approval")),
            format!("Proposals expire after {}.", self.expires_after),
            format!("An approval can be undone for {}.", self.undo_window),
            format!(
                "An approval lasts {}.",
                self.approval_lasts.map_or("until expiry".to_owned(), |span| span.to_string())
            ),
            format!("An agent may have {} proposals waiting.", self.max_pending_per_agent),
            format!(
                "An agent may make {} proposals and {} reads a minute.",
                self.proposals_per_minute, self.reads_per_minute
            ),
            format!("A change of access needs an approval from {}.", self.access_group),
            if hosts.is_empty() {
                "Remote images are removed.".to_owned()
            } else {
                format!("Remote images may come from {}.", hosts.join(", "))
            },
        ];
        let rules = self.rules.iter().map(|rule| format!("{}: {}", rule.name, rule.sentence()));
        general.into_iter().chain(rules).map(|line| line + "\n").collect()
    }
}

impl Rule {
    pub fn sentence(&self) -> String {
        let what = self.kind.map_or("Any action", |kind| kind.noun());
        let conditions: Vec<_> = self.conditions().into_iter().flatten().collect();
        let conditions = if conditions.is_empty() { String::new() } else { format!(" {}", conditions.join(", ")) };
        let verdict = match self.decision {
            Decision::Deny => "is denied".to_owned(),
            Decision::Allow => "runs without review".to_owned(),
            Decision::Review => {
                let approvals = counted(self.approvals.map_or(1, |count| count.get() as usize), "approval");
                format!(
                    "needs {approvals}{}",
                    self.group.as_ref().map(|group| format!(" from {group}")).unwrap_or_default()
                )
            }
        };
        let terms = [
            self.require_passkey.then(|| "with a passkey".to_owned()),
            self.daily_cap.map(|cap| format!("up to {cap} times in 24 hours")),
            self.until.map(|day| format!("until {day}")),
            self.expires_after.map(|span| format!("expires after {span}")),
            self.undo_window.map(|span| format!("can be undone for {span}")),
            self.approval_lasts.map(|span| format!("must start within {span} of approval")),
            self.require_target.then(|| "and is denied without a verified target".to_owned()),
        ];
        format!(
            "{what}{conditions} {verdict}{}.",
            terms.into_iter().flatten().map(|term| format!(", {term}")).collect::<String>()
        )
    }

    fn conditions(&self) -> [Option<String>; 13] {
        let either =
            |wanted: Option<bool>, yes: &str, no: &str| wanted.map(|wanted| if wanted { yes } else { no }.to_owned());
        let (any_or_only, anything) =
            if self.decision == Decision::Allow { ("only to", "only") } else { ("to anyone at", "any of") };
        [
            self.effect.map(|effect| format!("with the effect “{effect}”")),
            self.agent.as_ref().map(|agents| format!("proposed by {agents}")),
            self.connection.as_ref().map(|connections| format!("through {connections}")),
            self.resource.as_ref().map(|resources| format!("touching {anything} {resources}")),
            self.recipient_domain.as_ref().map(|domains| format!("{any_or_only} {domains}")),
            range(self.min_recipients, self.max_recipients).map(|range| format!("with {range} recipients")),
            either(self.new_recipient, "to someone never mailed before", "only to people mailed before"),
            either(self.attachments, "with an attachment", "without attachments"),
            either(self.warnings, "with a warning", "without warnings"),
            range(self.min_amount, self.max_amount).map(|range| format!("for {range}")),
            self.currency.as_ref().map(|currency| format!("in {}", currency.0.to_uppercase())),
            range(self.min_rows, self.max_rows).map(|range| format!("on {range} rows")),
            self.when.as_ref().map(|expression| format!("where {expression}")),
        ]
    }
}

fn range<T: Display>(least: Option<T>, most: Option<T>) -> Option<String> {
    match (least, most) {
        (Some(least), Some(most)) => Some(format!("{least} to {most}")),
        (Some(least), None) => Some(format!("at least {least}")),
        (None, most) => most.map(|most| format!("at most {most}")),
    }
}
