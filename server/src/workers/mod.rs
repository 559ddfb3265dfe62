//! The background work of a node. Every node runs all of it, and none leads.

mod bookmark;
mod dispatcher;
mod executor;
mod pace;

use std::time::Duration;

use tokio::task::JoinSet;
use tokio_util::task::TaskTracker;

use crate::{Error, Gateway, Result, store};

const SECOND: Duration = Duration::from_secs(1);
/// A round that hangs on a dead connection must not stop the next one.
const LONGEST_ROUND: Duration = Duration::from_secs(120);

/// Runs until the gateway is stopping and everything that has been claimed is finished and recorded.
pub async fn run(gateway: Gateway) {
    let (mut chores, running) = (JoinSet::new(), TaskTracker::new());
    chores.spawn(every(SECOND, gateway.clone(), async |gateway| gateway.renew_leases().await));
    chores.spawn(every(SECOND / 2, gateway.clone(), async |gateway| {
        gateway.recover_if_restored().await?;
        gateway.sweep().await
    }));
    chores.spawn(every(SECOND, gateway.clone(), async |gateway| {
        gateway.connectors.close_idle();
        gateway.store.close_idle();
        gateway.keep_renewed_secrets().await
    }));
    chores.spawn(every(SECOND * 2, gateway.clone(), async |gateway| gateway.send_notices().await));
    chores.spawn(every(SECOND * 600, gateway.clone(), async |gateway| gateway.tidy().await));
    chores.spawn(every(SECOND, gateway.clone(), async |gateway| gateway.seal_all().await));
    chores.spawn(every(SECOND * 600, gateway.clone(), async |gateway| gateway.apply_retention().await));
    chores.spawn(announce(gateway.clone()));
    chores.spawn(listen(gateway.clone()));
    let deliveries = dispatcher::Dispatcher {
        inbox: &gateway.signals.due_deliveries,
        poll: async || store::webhooks::due_routes(&mut *gateway.store.db().await?).await,
        lane: |route, wake| deliver(gateway.clone(), route, wake),
    };
    let actions = dispatcher::Dispatcher {
        inbox: &gateway.signals.due_actions,
        poll: async || store::states::due_routes(&mut *gateway.store.db().await?).await,
        lane: |route, wake| executor::run(gateway.clone(), route, wake, running.clone()),
    };
    // Deliveries are only ever repeated, so theirs need not be waited for.
    let forgotten = TaskTracker::new();
    gateway
        .stopping
        .run_until_cancelled(async { tokio::join!(actions.run(&running), deliveries.run(&forgotten)) })
        .await;
    running.close();
    running.wait().await;
    chores.shutdown().await;
}

async fn deliver(gateway: Gateway, route: crate::signals::Route, wake: dispatcher::Wake) {
    loop {
        if !gateway.deliver(route).await.unwrap_or(false) && !wake.next(&gateway.stopping).await {
            return;
        }
    }
}

/// Errors have been logged where they arose, and the next round tries again.
async fn every<F: Future<Output = Result<()>>>(pause: Duration, gateway: Gateway, round: impl Fn(Gateway) -> F) {
    loop {
        let _ = tokio::time::timeout(LONGEST_ROUND, round(gateway.clone())).await;
        tokio::time::sleep(pause).await;
    }
}

/// NOTIFY holds a lock on the whole cluster, so signals go out together and outside any other transaction.
async fn announce(gateway: Gateway) {
    loop {
        let _ = gateway.tell_other_nodes(gateway.signals.for_other_nodes.next().await).await;
        tokio::time::sleep(SECOND / 10).await;
    }
}

async fn listen(gateway: Gateway) {
    loop {
        let _: Result<(), Error> = async {
            let mut listener = gateway.store.listen().await?;
            loop {
                let notification = listener.recv().await?;
                notification
                    .payload()
                    .split(',')
                    .flat_map(str::parse)
                    .for_each(|topic| gateway.signals.publish_here(topic));
            }
        }
        .await;
        tokio::time::sleep(SECOND).await;
    }
}
