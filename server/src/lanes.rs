//! Group commit. A lone request runs at once; those that arrive while it runs share the next transaction.

use std::{collections::HashMap, hash::Hash, sync::Arc, time::Duration};

use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::{Error, Result};

const LARGEST_BATCH: usize = 256;
/// Past this, waiting would only add delay, so the caller is told to come back.
const LONGEST_QUEUE: usize = 2048;
const BATCH_TIMEOUT: Duration = Duration::from_secs(30);

type Reply<O> = oneshot::Sender<Result<O>>;
type Waiting<I, O> = Vec<(I, Reply<O>)>;

/// One queue for each key. A key has an entry exactly while a task is draining it.
pub struct Lanes<K, I, O>(Arc<Mutex<HashMap<K, Waiting<I, O>>>>);

impl<K, I, O> Default for Lanes<K, I, O> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<K: Copy + Eq + Hash + Send + 'static, I: Send + 'static, O: Send + 'static> Lanes<K, I, O> {
    /// `process` gives one result for each input, in order, or one error for all of them.
    pub async fn run<F>(&self, key: K, input: I, process: impl Fn(Vec<I>) -> F + Send + 'static) -> Result<O>
    where
        F: Future<Output = Result<Vec<Result<O>>>> + Send,
    {
        let (reply, answer) = oneshot::channel();
        let is_first = {
            let mut lanes = self.0.lock();
            let is_first = !lanes.contains_key(&key);
            let waiting = lanes.entry(key).or_default();
            if waiting.len() >= LONGEST_QUEUE {
                return Err(Error::Busy);
            }
            waiting.push((input, reply));
            is_first
        };
        if is_first {
            let lanes = Self(self.0.clone());
            tokio::spawn(async move {
                while let Some((inputs, replies)) = lanes.next_batch(key) {
                    let batch = std::panic::AssertUnwindSafe(process(inputs)).catch_unwind();
                    let results = match tokio::time::timeout(BATCH_TIMEOUT, batch).await {
                        Ok(finished) => finished.unwrap_or(Err(Error::Internal)),
                        Err(_) => Err(Error::Unavailable),
                    };
                    match results {
                        Ok(results) => {
                            replies.into_iter().zip(results).for_each(|(reply, result)| drop(reply.send(result)))
                        }
                        Err(error) => replies.into_iter().for_each(|reply| drop(reply.send(Err(error.clone())))),
                    }
                }
            });
        }
        answer.await.unwrap_or(Err(Error::Internal))
    }

    fn next_batch(&self, key: K) -> Option<(Vec<I>, Vec<Reply<O>>)> {
        let mut lanes = self.0.lock();
        match lanes.get_mut(&key).filter(|waiting| !waiting.is_empty()) {
            Some(waiting) => Some(waiting.drain(..waiting.len().min(LARGEST_BATCH)).unzip()),
            None => lanes.remove(&key).and(None),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn requests_share_batches_and_each_gets_its_own_answer_or_a_quick_refusal() {
        let lanes = Lanes::default();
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
}
