//! What the sealer counts as it goes, and reading those counts back.

use chrono::NaiveDate;
use serde_json::Value;

use super::{Gateway, Tally};
use crate::{
    Result,
    auth::Auditor,
    event::Event,
    store::{self, tallies::Counts},
};

/// An approval this soon after the page was drawn cannot have followed a reading.
pub const HASTY_SECONDS: i64 = 3;
/// The upper bound of each band of waiting time, in seconds.
pub const WAITS: [(i64, &str); 6] = [
    (60, "Under a minute"),
    (600, "1 to 10 minutes"),
    (3600, "10 to 60 minutes"),
    (4 * 3600, "1 to 4 hours"),
    (24 * 3600, "4 to 24 hours"),
    (i64::MAX, "Over a day"),
];

pub(super) fn tally(event: &Event, counts: &mut Counts) {
    let mut count =
        |measure, key: &str| *counts.entry((event.at.date_naive(), measure, key.to_owned())).or_default() += 1;
    let (agent, number) =
        (event.text("agent").unwrap_or_default(), |key| event.detail.get(key).and_then(Value::as_i64));
    match (event.kind.strip_prefix("proposal.").unwrap_or_default(), event.text("origin")) {
        ("created", Some("edit")) => count("edited", agent),
        ("created", _) => {
            count("proposed", agent);
            let warnings = event.detail.get("warnings").and_then(Value::as_array).into_iter().flatten();
            warnings.filter_map(Value::as_str).for_each(|code| count("warning", code));
        }
        ("rejected", _) => {
            count("outcome", "rejected");
            count("rejected", agent);
            count("reason", event.text("quick_reason").unwrap_or("In the reviewer's own words"));
        }
        ("succeeded", _) if event.detail.contains_key("read") => count("read", agent),
        (outcome @ ("succeeded" | "failed" | "partial" | "denied" | "cancelled" | "expired" | "invalidated"), _) => {
            count("outcome", outcome)
        }
        _ => {}
    }
    if let Some((_, band)) = number("waited_seconds").and_then(|waited| WAITS.iter().find(|(most, _)| waited < *most)) {
        count("wait", band);
    }
    if let Some(seconds) = number("read_seconds") {
        count("approvals", event.actor_name());
        if seconds < HASTY_SECONDS {
            count("hasty", event.actor_name());
        }
    }
}

impl Gateway {
    pub async fn tallies(&self, auditor: &Auditor, since: NaiveDate) -> Result<Vec<Tally>> {
        store::tallies::since(&mut *self.store.db().await?, auditor.tenant.tenant, since).await
    }
}
