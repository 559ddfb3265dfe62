//! Counts uses over a sliding span, in about sixty steps.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Timestamp;

pub const MINUTE: Duration = Duration::from_secs(60);
pub const DAY: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Quota {
    /// The second at which each step's uses stop counting, and how many they are. Oldest first.
    steps: Vec<(i64, u32)>,
    /// For an agent: at least as many as it has pending, so that they need counting only near the limit.
    pub pending_at_most: u32,
    /// They have been counted in this transaction.
    #[serde(skip)]
    pub is_exact: bool,
}

impl Quota {
    pub fn remaining(&mut self, limit: u32, now: Timestamp) -> u32 {
        self.steps.retain(|&(until, _)| until > now.timestamp());
        limit.saturating_sub(self.steps.iter().map(|&(_, uses)| uses).sum())
    }

    /// Uses one, or says how long to wait for it.
    pub fn take(&mut self, limit: u32, span: Duration, now: Timestamp) -> Result<(), Duration> {
        if self.remaining(limit, now) == 0 {
            let wait = self.steps.first().map(|&(until, _)| Duration::from_secs(until.abs_diff(now.timestamp())));
            return Err(wait.unwrap_or(span));
        }
        let (span, step) = (span.as_secs().cast_signed(), (span.as_secs().cast_signed() / 60).max(1));
        // Rounded up, so that no stretch of `span` ever holds more than `limit`.
        let until = (now.timestamp() / step + 1) * step + span;
        match self.steps.last_mut() {
            Some((last, uses)) if *last == until => *uses += 1,
            _ => self.steps.push((until, 1)),
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::fixtures;

    proptest! {
        #![proptest_config(fixtures::seeded())]

        #[test]
        fn no_minute_holds_more_than_the_limit(limit in 1..6_u32, gaps in prop::collection::vec(0..30_000_u64, 1..60)) {
            let (mut quota, mut now, mut taken) = (Quota::default(), fixtures::now(), Vec::new());
            for gap in gaps {
                now += Duration::from_millis(gap);
                match quota.take(limit, MINUTE, now) {
                    Ok(()) => taken.push(now),
                    Err(wait) => prop_assert!(quota.clone().take(limit, MINUTE, now + wait).is_ok()),
                }
                prop_assert!(taken.iter().filter(|&&then| then + MINUTE >= now).count() <= limit as usize);
            }
        }
    }
}
