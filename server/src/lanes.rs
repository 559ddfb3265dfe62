//! Group commit. A lone request runs at once; those that arrive while it runs share the next transaction.

use std::{
    collections::HashMap,
    hash::Hash,
    sync::{Arc, LazyLock},
    time::{Duration, Instant},
};

use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::{Error, Result};

const LARGEST_BATCH: usize = 256;
/// Past this, waiting would only add delay, so the caller is told to come back.
const LONGEST_QUEUE: usize = 2048;
const BATCH_TIMEOUT: Duration = Duration::from_secs(30);
/// A lane is busy once it is this many requests ahead of its calm rate.
const BURST: u32 = 50;

/// With fewer requests than this in all lanes together, the machine has time to spare, and a rest would only delay them.
const CROWD: usize = 48;
/// A lane that has had its share waits this long for the next.
const TURN: Duration = Duration::from_millis(12);

/// Each request holds a clone while it is in a lane.
static PRESENT: LazyLock<Arc<()>> = LazyLock::new(Arc::default);

type Reply<O> = oneshot::Sender<Result<O>>;
type Batch<I, O> = Vec<(I, Reply<O>)>;

struct Lane<I, O> {
    waiting: Batch<I, O>,
    is_draining: bool,
    /// When the requests so far would have ended, had they come at the calm rate.
    calm_at: Instant,
}

/// One queue for each key. Keys must be few, since a lane is never removed.
pub struct Lanes<K, I, O> {
    lanes: Arc<Mutex<HashMap<K, Lane<I, O>>>>,
    rest: Duration,
    calm_gap: Duration,
    share_of: Arc<dyn Fn(K, usize) -> Option<usize> + Send + Sync>,
}

/// One of a few keys, so that look-ups by a busy caller seldom share a lane with a quiet one's.
pub fn spread(random_byte: u8) -> u8 {
    random_byte % 16
}

impl<K: Copy + Eq + Hash + Send + 'static, I: Send + 'static, O: Send + 'static> Lanes<K, I, O> {
    /// A round trip costs as much as many rows, so a busy lane rests this long between batches to make them larger.
    pub fn resting(milliseconds: u64, calm_per_second: u32) -> Self {
        let (rest, calm_gap) = (Duration::from_millis(milliseconds), Duration::from_secs(1) / calm_per_second);
        Self { lanes: Arc::default(), rest, calm_gap, share_of: Arc::new(|_, _| None) }
    }

    /// `share_of` hears how many wait in a lane, and may say how many of them are served in each turn.
    pub fn yielding(self, share_of: impl Fn(K, usize) -> Option<usize> + Send + Sync + 'static) -> Self {
        Self { share_of: Arc::new(share_of), ..self }
    }

    /// `process` gives one result for each input, in order, or one error for all of them.
    pub async fn run<F>(&self, key: K, input: I, process: impl Fn(Vec<I>) -> F + Send + 'static) -> Result<O>
    where
        F: Future<Output = Result<Vec<Result<O>>>> + Send,
    {
        let ((reply, answer), _present) = (oneshot::channel(), PRESENT.clone());
        let is_draining = {
            let (mut lanes, now) = (self.lanes.lock(), Instant::now());
            let lane = lanes.entry(key).or_insert(Lane { waiting: Vec::new(), is_draining: false, calm_at: now });
            if lane.waiting.len() >= LONGEST_QUEUE {
                return Err(Error::Busy);
            }
            lane.waiting.push((input, reply));
            lane.calm_at = (lane.calm_at + self.calm_gap).clamp(now, now + self.calm_gap * BURST * 2);
            std::mem::replace(&mut lane.is_draining, true)
        };
        if !is_draining {
            let lanes = Self { lanes: self.lanes.clone(), share_of: self.share_of.clone(), ..*self };
            tokio::spawn(async move {
                while let Some((batch, fills_its_share)) = lanes.next_batch(key) {
                    let (inputs, replies) = batch.into_iter().unzip();
                    let batch = std::panic::AssertUnwindSafe(process(inputs)).catch_unwind();
                    let results = tokio::time::timeout(BATCH_TIMEOUT, batch).await;
                    answer_all(
                        replies,
                        results.map_or(Err(Error::Unavailable), |ran| ran.unwrap_or(Err(Error::Internal))),
                    );
                    if fills_its_share {
                        tokio::time::sleep(TURN).await;
                    } else if lanes.should_rest(key) {
                        tokio::time::sleep(lanes.rest).await;
                    }
                }
            });
        }
        answer.await.unwrap_or(Err(Error::Internal))
    }

    fn next_batch(&self, key: K) -> Option<(Batch<I, O>, bool)> {
        let mut lanes = self.lanes.lock();
        let lane = lanes.get_mut(&key)?;
        lane.is_draining = !lane.waiting.is_empty();
        let share = (self.share_of)(key, lane.waiting.len());
        let size = lane.waiting.len().min(share.unwrap_or(LARGEST_BATCH)).min(LARGEST_BATCH);
        let later = lane.waiting.split_off(size);
        lane.is_draining.then(|| (std::mem::replace(&mut lane.waiting, later), share == Some(size)))
    }

    fn should_rest(&self, key: K) -> bool {
        let is_busy = |lane: &Lane<I, O>| lane.calm_at > Instant::now() + self.calm_gap * BURST;
        let could_grow = |lane: &Lane<I, O>| lane.waiting.len() < LARGEST_BATCH;
        Arc::strong_count(&PRESENT) > CROWD
            && self.lanes.lock().get(&key).is_some_and(|lane| is_busy(lane) && could_grow(lane))
    }
}

fn answer_all<O>(replies: Vec<Reply<O>>, results: Result<Vec<Result<O>>>) {
    match results {
        Ok(results) => replies.into_iter().zip(results).for_each(|(reply, result)| drop(reply.send(result))),
        Err(error) => replies.into_iter().for_each(|reply| drop(reply.send(Err(error.clone())))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn requests_share_batches_and_each_gets_its_own_answer_or_a_quick_refusal() {
        let lanes = Lanes::resting(1, 1000);
        let process = async |inputs: Vec<usize>| Ok(inputs.iter().map(|&input| Ok((input, inputs.len()))).collect());
        let mut answers = futures_util::future::join_all(
            (0..=LONGEST_QUEUE).map(|input| tokio::task::unconstrained(lanes.run((), input, process))),
        )
        .await;
        assert!(matches!(answers.pop(), Some(Err(Error::Busy))));
        for (input, answer) in answers.into_iter().enumerate() {
            assert_eq!(answer.unwrap(), (input, LARGEST_BATCH));
        }
    }

    #[tokio::test]
    async fn a_lane_that_yields_serves_everyone_in_small_batches() {
        let lanes = Lanes::resting(1, 1000).yielding(|(), _| Some(5));
        let process = async |inputs: Vec<usize>| Ok(inputs.iter().map(|_| Ok(inputs.len())).collect());
        let sizes = futures_util::future::join_all((0..15).map(|input| lanes.run((), input, process))).await;
        assert!(sizes.into_iter().all(|size| size.unwrap() == 5));
    }
}
