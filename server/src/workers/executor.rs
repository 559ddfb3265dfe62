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

use super::{bookmark::Bookmark, dispatcher::Wake};
use crate::{
    Gateway,
    claimed::Claimed,
    gateway::{Appetite, Recheck, Report},
    signals::Route,
};

/// Waiting this long for the other slots to come free lets one claim serve them all.
const GATHER: Duration = Duration::from_millis(2);
const LONGEST_CLAIM: Duration = Duration::from_secs(30);
/// A provider that answers within this would spend most of its time waiting for the next claim.
const QUICK: Duration = Duration::from_millis(20);
/// How many claims may wait for each slot of a quick provider, how many in all, and for how long.
const AHEAD_PER_SLOT: usize = 8;
const MOST_AHEAD: usize = 64;
const LONGEST_WAIT: Duration = Duration::from_millis(250);

struct Slots {
    count: usize,
    free: Arc<Semaphore>,
}

impl Slots {
    fn new(count: usize) -> Self {
        Self { count, free: Arc::new(Semaphore::new(count)) }
    }
}

pub async fn run(gateway: Gateway, route: Route, wake: Wake, tasks: TaskTracker) {
    // The first claim learns the real limit.
    let (mut running, mut slots, mut bookmark) = (JoinSet::new(), Slots::new(1), Bookmark::default());
    while !gateway.stopping.is_cancelled() {
        let ahead = make_room(&mut running, slots.count).await;
        let free = slots.count.saturating_sub(running.len());
        let appetite = Appetite { since: bookmark.since(), free, most: slots.count + ahead - running.len() };
        let claims = timeout(LONGEST_CLAIM, gateway.claim(route, appetite)).await;
        let claims = claims.ok().and_then(Result::ok).unwrap_or_default();
        if let Some(count) = claims.slots.filter(|count| *count != slots.count) {
            slots = Slots::new(count);
        }
        bookmark.move_to(claims.oldest);
        let recheck = Arc::new(Recheck::of(route.tenant, &claims.claimed));
        for claimed in claims.claimed {
            let place = Place { slots: slots.free.clone(), recheck: recheck.clone() };
            running.spawn(execute(gateway.clone(), claimed, place, tasks.clone()));
        }
        if !claims.has_more && !wake.next(&gateway.stopping).await {
            while running.try_join_next().is_some() {}
            if running.is_empty() {
                break;
            }
        }
    }
    while running.join_next().await.is_some() {}
}

/// Waits until a claim is worth making, and says how many it may take beyond the slots. That is none, unless all that
/// has ended since the last claim has only just succeeded, and quickly.
async fn make_room(running: &mut JoinSet<Option<Instant>>, slots: usize) -> usize {
    let mut ends = Vec::new();
    loop {
        ends.extend(std::iter::from_fn(|| running.try_join_next()).map(|end| end.ok().flatten()));
        let latest = ends.iter().copied().collect::<Option<Vec<_>>>().and_then(|ends| ends.into_iter().max());
        let is_quick = latest.is_some_and(|latest| latest.elapsed() < QUICK);
        let ahead = if is_quick { (slots * AHEAD_PER_SLOT).min(MOST_AHEAD) } else { 0 };
        if running.len() < slots + ahead / 2 {
            return ahead;
        }
        let end = running.join_next().await.and_then(|end| end.ok().flatten());
        ends.push(end);
        if end.is_none() {
            let _ = timeout(GATHER, async { while running.join_next().await.is_some() {} }).await;
        }
    }
}

/// Returns when the provider answered, if that was quickly and with success.
///
/// The slot is free once the provider has answered. The lease is kept until the answer is stored.
async fn execute(gateway: Gateway, claimed: Claimed, place: Place, tasks: TaskTracker) -> Option<Instant> {
    let given_back = Outcome::not_now("No connection came free before the checks were out of date, so nothing left.");
    let (mut report, lease, mut quick_end) = (Report::on(&claimed, given_back), claimed.lease(), None);
    if let Some(_slot) = place.take_slot(&gateway, &claimed).await {
        let (proposal, claim) = (Route { tenant: claimed.tenant, id: claimed.proposal }, claimed.ticket.claim);
        let witness = |evidence| gateway.clone().note_evidence(proposal, claim, evidence).boxed();
        let began = Instant::now();
        report.outcome = gateway.connectors.execute(claimed, &witness).await;
        gateway.metrics.count(&report.outcome);
        quick_end = (matches!(report.outcome, Outcome::Done(_)) && began.elapsed() < QUICK).then(Instant::now);
    }
    tasks.spawn(async move {
        gateway.finish(report).await;
        drop(lease);
    });
    quick_end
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
        timeout(LONGEST_WAIT, wait).await.ok()?
    }
}
