//! Runs one connection's actions, on as many slots as it has.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use countersign_domain::outcome::Outcome;
use futures_util::FutureExt;
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    task::JoinSet,
    time::timeout,
};
use tokio_util::task::TaskTracker;

use super::{bookmark::Bookmark, dispatcher::Wake, pace::Pace};
use crate::{
    Gateway,
    claimed::Claimed,
    gateway::{Appetite, Recheck, Report},
    signals::Route,
};

/// Waiting this long for the other slots to come free lets one claim serve them all.
const GATHER: Duration = Duration::from_millis(2);
const LONGEST_CLAIM: Duration = Duration::from_secs(30);
const LONGEST_WAIT_FOR_A_SLOT: Duration = Duration::from_millis(250);

/// Each gives the time at which its action began, if it succeeded.
type Running = JoinSet<Option<Instant>>;

pub async fn run(gateway: Gateway, route: Route, wake: Wake, tasks: TaskTracker) {
    let (mut running, mut pace, mut bookmark) = (Running::new(), Pace::default(), Bookmark::default());
    // The first claim learns the real limits.
    let (mut count, mut slots, mut is_rationed) = (1, Arc::new(Semaphore::new(1)), true);
    let mut may_be_due = true;
    while !gateway.stopping.is_cancelled() {
        while let Some(ended) = running.try_join_next() {
            pace.note(ended.ok().flatten());
        }
        let ahead = if is_rationed { 0 } else { pace.may_wait(Instant::now()) };
        if running.len() >= count + ahead / 2 {
            make_room(&mut running, &mut pace, ahead == 0).await;
            continue;
        }
        let free = count.saturating_sub(running.len());
        let claims = if may_be_due {
            let appetite = Appetite { since: bookmark.since(), free, most: count + ahead - running.len() };
            let claims = timeout(LONGEST_CLAIM, gateway.claim(route, appetite)).await;
            let claims = claims.ok().and_then(Result::ok).unwrap_or_default();
            may_be_due = claims.has_more;
            claims
        } else {
            // Under a rate limit, a new approval must not pass those that wait for their turn.
            let (claims, is_woken) = if free > 0 && !is_rationed {
                gateway.standby.wait(route, wake.next(&gateway.stopping)).await
            } else {
                (None, Some(wake.next(&gateway.stopping).await))
            };
            if is_woken == Some(false) && claims.is_none() && running.is_empty() {
                break;
            }
            may_be_due = is_woken.is_some();
            claims.unwrap_or_default()
        };
        if let Some(limits) = claims.limits {
            is_rationed = limits.per_minute.is_some();
            if count != usize::from(limits.connections) {
                count = limits.connections.into();
                slots = Arc::new(Semaphore::new(count));
            }
        }
        bookmark.move_to(claims.oldest);
        let recheck = Arc::new(Recheck::of(route.tenant, &claims.claimed));
        for claimed in claims.claimed {
            let place = Place { slots: slots.clone(), recheck: recheck.clone() };
            running.spawn(execute(gateway.clone(), claimed, place, tasks.clone()));
        }
    }
    while running.join_next().await.is_some() {}
}

async fn make_room(running: &mut Running, pace: &mut Pace, gathers: bool) {
    let mut one_ends = async || running.join_next().await.map(|ended| pace.note(ended.ok().flatten()));
    one_ends().await;
    if gathers {
        let _ = timeout(GATHER, async { while one_ends().await.is_some() {} }).await;
    }
}

/// The slot is free once the provider has answered. The lease is kept until the answer is stored.
async fn execute(gateway: Gateway, claimed: Claimed, place: Place, tasks: TaskTracker) -> Option<Instant> {
    let (mut report, lease) = (Report::on(&claimed, Outcome::GivenBack), claimed.lease());
    let (slot, began) = (place.take_slot(&gateway, &claimed).await, Instant::now());
    if let Some(_slot) = slot {
        let (proposal, claim) = (Route { tenant: claimed.tenant, id: claimed.proposal }, claimed.ticket.claim);
        let witness = |evidence| gateway.clone().note_evidence(proposal, claim, evidence).boxed();
        report.outcome = gateway.connectors.execute(claimed, &witness).await;
    }
    gateway.metrics.count(report.proposal, &report.outcome);
    let success = matches!(report.outcome, Outcome::Done(_)).then_some(began);
    tasks.spawn(async move {
        gateway.finish(report).await;
        drop(lease);
    });
    success
}

/// A claim's place in the line for a slot.
struct Place {
    slots: Arc<Semaphore>,
    recheck: Arc<Recheck>,
}

impl Place {
    /// `None` gives the claim back.
    async fn take_slot(&self, gateway: &Gateway, claimed: &Claimed) -> Option<SemaphorePermit<'_>> {
        if let Ok(slot) = self.slots.try_acquire() {
            return Some(slot);
        }
        let wait = async {
            let slot = self.slots.acquire().await.ok()?;
            self.recheck.upholds(gateway, &claimed.grounds).await.then_some(slot)
        };
        timeout(LONGEST_WAIT_FOR_A_SLOT, wait).await.ok()?
    }
}
