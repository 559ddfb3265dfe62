//! Tells tasks that something changed. A signal carries no fact: whoever gets one reads the database.

use std::collections::{HashMap, HashSet};

use parking_lot::Mutex;
use tokio::sync::{Notify, watch};
use uuid::Uuid;

/// A tenant, and one of its connections or webhooks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Route {
    pub tenant: Uuid,
    pub id: Uuid,
}

/// A set that one worker waits on and empties.
pub struct Inbox<T> {
    items: Mutex<HashSet<T>>,
    filled: Notify,
}

impl<T> Default for Inbox<T> {
    fn default() -> Self {
        Self { items: Mutex::default(), filled: Notify::new() }
    }
}

impl<T: Eq + std::hash::Hash> Inbox<T> {
    pub fn put(&self, item: T) {
        self.items.lock().insert(item);
        self.filled.notify_one();
    }

    pub fn take(&self) -> HashSet<T> {
        std::mem::take(&mut self.items.lock())
    }

    pub async fn next(&self) -> HashSet<T> {
        self.filled.notified().await;
        self.take()
    }
}

#[derive(Default)]
pub struct Signals {
    /// A topic is the id of a tenant or a proposal.
    topics: Mutex<HashMap<Uuid, watch::Sender<()>>>,
    pub for_other_nodes: Inbox<Uuid>,
    pub due_actions: Inbox<Route>,
    pub due_deliveries: Inbox<Route>,
}

pub struct Subscription<'a> {
    signals: &'a Signals,
    topic: Uuid,
    receiver: watch::Receiver<()>,
}

impl Signals {
    pub fn subscribe(&self, topic: Uuid) -> Subscription<'_> {
        Subscription { signals: self, topic, receiver: self.topics.lock().entry(topic).or_default().subscribe() }
    }

    pub fn publish(&self, topic: Uuid) {
        self.publish_here(topic);
        self.for_other_nodes.put(topic);
    }

    pub fn publish_here(&self, topic: Uuid) {
        if let Some(sender) = self.topics.lock().get(&topic) {
            sender.send_replace(());
        }
    }
}

impl Subscription<'_> {
    pub async fn changed(&mut self) {
        self.receiver.changed().await.expect("a topic outlives its subscriptions");
    }
}

impl Drop for Subscription<'_> {
    fn drop(&mut self) {
        let mut topics = self.signals.topics.lock();
        // Let go under the lock, so that of two who leave together, one sees that it is the last.
        self.receiver = watch::channel(()).1;
        if topics.get(&self.topic).is_some_and(|sender| sender.receiver_count() == 0) {
            topics.remove(&self.topic);
        }
    }
}
