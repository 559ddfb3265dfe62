//! How many claims may wait for a slot. A quick provider would otherwise spend most of its time waiting for a claim.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

/// No more may wait than the provider has both begun and finished within this time.
const SPAN: Duration = Duration::from_millis(40);
/// A crash leaves the outcome of each waiting claim unknown.
const MOST_WAITING: usize = 64;

/// When each of the latest successes began.
#[derive(Default)]
pub struct Pace(VecDeque<Instant>);

impl Pace {
    /// Takes the time at which an action began, or `None` if it did not succeed.
    pub fn note(&mut self, success: Option<Instant>) {
        match success {
            Some(began) => self.0.push_front(began),
            None => self.0.clear(),
        }
        self.0.truncate(MOST_WAITING);
    }

    pub fn may_wait(&self, now: Instant) -> usize {
        self.0.iter().filter(|&&began| now - began < SPAN).count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn claims_wait_only_for_a_provider_that_is_succeeding_quickly() {
        let (mut pace, start) = (Pace::default(), Instant::now());
        (0..3).for_each(|_| pace.note(Some(start)));
        assert_eq!((pace.may_wait(start + SPAN / 2), pace.may_wait(start + SPAN)), (3, 0));
        (0..1000).for_each(|_| pace.note(Some(start)));
        assert_eq!(pace.may_wait(start), MOST_WAITING);
        pace.note(None);
        assert_eq!(pace.may_wait(start), 0);
    }
}
