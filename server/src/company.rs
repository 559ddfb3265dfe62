//! Knows whether a flood has a quiet tenant for company, which it must leave room for.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use uuid::Uuid;

const LINGERS: Duration = Duration::from_secs(1);
const SHARE_OF_A_CORE: usize = 3;

pub struct Company {
    share: usize,
    seen: Mutex<Seen>,
}

#[derive(Default)]
struct Seen {
    /// The two quiet tenants that were served last, the latest first.
    quiet: [Option<(Uuid, Instant)>; 2],
    /// When each last had more than its share waiting.
    loud: HashMap<Uuid, Instant>,
}

impl Seen {
    fn is_loud(&self, tenant: Uuid) -> bool {
        self.loud.get(&tenant).is_some_and(|at| at.elapsed() < LINGERS)
    }
}

impl Default for Company {
    fn default() -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self { share: SHARE_OF_A_CORE * cores, seen: Mutex::default() }
    }
}

impl Company {
    pub fn note(&self, tenant: Uuid) {
        let mut seen = self.seen.lock();
        if !seen.is_loud(tenant) {
            let other = seen.quiet.into_iter().flatten().find(|(other, _)| *other != tenant);
            seen.quiet = [Some((tenant, Instant::now())), other];
        }
    }

    /// How many of the tenant's `waiting` proposals may be admitted in one turn. `None` is no limit.
    pub fn share_of(&self, tenant: Uuid, waiting: usize) -> Option<usize> {
        let mut seen = self.seen.lock();
        if waiting > self.share {
            seen.loud.insert(tenant, Instant::now());
        }
        let needs_room =
            |&(other, at): &(Uuid, Instant)| other != tenant && at.elapsed() < LINGERS && !seen.is_loud(other);
        seen.quiet.iter().flatten().any(needs_room).then_some(self.share)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floods_leave_room_for_a_quiet_tenant_and_not_for_each_other() {
        let (company, [one, two, quiet]) = (Company::default(), [1, 2, 3].map(Uuid::from_u128));
        let flood = |tenant| {
            company.note(tenant);
            company.share_of(tenant, 10_000)
        };
        assert_eq!([one, two, one, two].map(flood), [None; 4]);
        company.note(quiet);
        assert_eq!([one, two, one, two].map(flood), [Some(company.share); 4]);
    }
}
