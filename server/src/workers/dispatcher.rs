//! Gives each route with work a task of its own, so that a slow one holds up no other.

use std::{collections::HashMap, sync::Arc, time::Duration};

use tokio::{sync::Notify, task::JoinHandle};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use crate::{
    Result,
    signals::{Inbox, Route},
};

/// Finds work that came due by itself, or on another node.
const POLL: Duration = Duration::from_millis(250);
const LANE_IDLES: Duration = Duration::from_secs(60);

#[derive(Clone, Default)]
pub struct Wake(Arc<Notify>);

impl Wake {
    /// Waits for more work. False means that the lane should end.
    pub async fn next(&self, stopping: &CancellationToken) -> bool {
        matches!(stopping.run_until_cancelled(tokio::time::timeout(LANE_IDLES, self.0.notified())).await, Some(Ok(())))
    }
}

pub struct Dispatcher<'a, P, L> {
    pub inbox: &'a Inbox<Route>,
    pub poll: P,
    pub lane: L,
}

impl<P, L, Polled, Lane> Dispatcher<'_, P, L>
where
    P: Fn() -> Polled,
    Polled: Future<Output = Result<Vec<Route>>>,
    L: Fn(Route, Wake) -> Lane,
    Lane: Future<Output = ()> + Send + 'static,
{
    pub async fn run(&self, tasks: &TaskTracker) {
        let poll = async {
            loop {
                if let Ok(Ok(due)) = tokio::time::timeout(Duration::from_secs(30), (self.poll)()).await {
                    due.into_iter().for_each(|route| self.inbox.put(route));
                }
                tokio::time::sleep(POLL).await;
            }
        };
        let dispatch = async {
            let mut lanes = HashMap::<Route, (Wake, JoinHandle<()>)>::new();
            loop {
                for route in self.inbox.next().await {
                    if let Some((wake, _)) = lanes.get(&route).filter(|(_, task)| !task.is_finished()) {
                        wake.0.notify_one();
                    } else {
                        let wake = Wake::default();
                        lanes.insert(route, (wake.clone(), tasks.spawn((self.lane)(route, wake))));
                    }
                }
            }
        };
        tokio::join!(poll, dispatch);
    }
}
