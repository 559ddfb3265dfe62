//! Runs one connection's actions, never claiming more than it has free slots for.

use std::time::Duration;

use countersign_domain::outcome::Outcome;
use futures_util::FutureExt;
use tokio::task::JoinSet;
use tokio_util::task::TaskTracker;

use super::dispatcher::Wake;
use crate::{Gateway, claimed::Claimed, gateway::Report, signals::Route};

/// Waiting this long for the other slots to come free lets one claim serve them all.
const GATHER: Duration = Duration::from_millis(2);
const LONGEST_CLAIM: Duration = Duration::from_secs(30);

pub async fn run(gateway: Gateway, route: Route, wake: Wake, tasks: TaskTracker) {
    // The first claim learns the real limit.
    let (mut running, mut slots) = (JoinSet::new(), 1);
    while !gateway.stopping.is_cancelled() {
        while running.try_join_next().is_some() {}
        if running.len() >= slots {
            running.join_next().await;
            let _ = tokio::time::timeout(GATHER, async { while running.join_next().await.is_some() {} }).await;
            continue;
        }
        let claims = tokio::time::timeout(LONGEST_CLAIM, gateway.claim(route, slots - running.len())).await;
        let claims = claims.ok().and_then(Result::ok).unwrap_or_default();
        slots = claims.slots.unwrap_or(slots);
        for claimed in claims.claimed {
            running.spawn(execute(gateway.clone(), claimed, tasks.clone()));
        }
        if !claims.has_more && !wake.next(&gateway.stopping).await && running.is_empty() {
            break;
        }
    }
    while running.join_next().await.is_some() {}
}

/// The slot is free once the provider has answered. The lease is kept until the answer is stored.
async fn execute(gateway: Gateway, claimed: Claimed, tasks: TaskTracker) {
    let (mut report, lease) = (Report::on(&claimed, Outcome::no_answer("")), claimed.lease());
    let (proposal, claim) = (Route { tenant: claimed.tenant, id: claimed.proposal }, claimed.ticket.claim);
    let witness = |evidence| gateway.clone().note_evidence(proposal, claim, evidence).boxed();
    report.outcome = gateway.connectors.execute(claimed, &witness).await;
    gateway.metrics.count(&report.outcome);
    tasks.spawn(async move {
        gateway.finish(report).await;
        drop(lease);
    });
}
