//! Whether a tenant has this node to itself.

use std::time::{Duration, Instant};

use parking_lot::Mutex;
use uuid::Uuid;

const LINGERS: Duration = Duration::from_secs(1);

/// The two tenants that were served last, the latest first.
#[derive(Default)]
pub struct Company(Mutex<[Option<(Uuid, Instant)>; 2]>);

impl Company {
    pub fn note(&self, tenant: Uuid) {
        let mut seen = self.0.lock();
        let other = seen.into_iter().flatten().find(|(other, _)| *other != tenant);
        *seen = [Some((tenant, Instant::now())), other];
    }

    pub fn is_shared_by(&self, tenant: Uuid) -> bool {
        self.0.lock().iter().flatten().any(|(other, at)| *other != tenant && at.elapsed() < LINGERS)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_does_not_make_the_node_forget_a_quiet_tenant() {
        let (company, loud, quiet) = (Company::default(), Uuid::nil(), Uuid::max());
        company.note(loud);
        assert!(!company.is_shared_by(loud));
        company.note(quiet);
        (0..3).for_each(|_| company.note(loud));
        assert!(company.is_shared_by(loud) && company.is_shared_by(quiet));
    }
}
