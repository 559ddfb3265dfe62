//! Where the next claim starts to look. Until a vacuum, the index of due actions begins with all that have run.

use std::time::{Duration, Instant};

use countersign_domain::Timestamp;

/// An approval commits a little after the time at which it is due.
const MARGIN: Duration = Duration::from_millis(50);
/// What was later than that, or was skipped, is found by looking from the start this often.
const TRUSTED_FOR: Duration = Duration::from_millis(200);

pub struct Bookmark {
    since: Timestamp,
    last_full_look: Instant,
}

impl Default for Bookmark {
    fn default() -> Self {
        Self { since: Timestamp::UNIX_EPOCH, last_full_look: Instant::now() }
    }
}

impl Bookmark {
    pub fn since(&mut self) -> Timestamp {
        if self.last_full_look.elapsed() > TRUSTED_FOR {
            *self = Self::default();
        }
        self.since
    }

    pub fn move_to(&mut self, oldest_found: Option<Timestamp>) {
        self.since = oldest_found.map_or(self.since, |oldest| oldest - MARGIN);
    }
}
