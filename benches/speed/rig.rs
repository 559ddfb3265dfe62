//! A tenant under the benchmark's policy, and the whole cycle: propose, approve, send, commit.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use countersign_testkit::{Installation, Mail, Node, Team, eventually};
use futures_util::future::join_all;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::oneshot;

use crate::client::Client;

pub const CLIENTS: usize = 256;
pub const POLICY: &str =
    "max_pending_per_agent = 100000000\nproposals_per_minute = 100000000\nreads_per_minute = 100000000\n";
const LINE: &str = "Thank you for writing. We have looked at your order, and sent a refund.\n";
const CUSTOMERS: u32 = 50_000;

pub async fn node() -> Node {
    Installation::new(env!("CARGO_BIN_EXE_countersign")).await.serve().await
}

/// About 2 KB, to one of many customers, with a subject of its own.
pub fn mail() -> Value {
    let (to, subject) = (
        format!("customer{}@example.com", rand::random_range(0..CUSTOMERS)),
        format!("Your order {}", rand::random::<u64>()),
    );
    json!({"kind": "email.send", "arguments": {"to": to, "subject": subject, "text": LINE.repeat(28)}})
}

/// A mail that is bound to the revision of a ticket.
pub fn reply() -> Value {
    let mut request = mail();
    request["target"] = json!({"id": format!("ticket:{}", rand::random::<u64>()), "revision": "1"});
    request
}

pub struct Rig {
    pub team: Team,
    /// Who waits for the mail of each proposal.
    expected: Arc<Mutex<HashMap<String, oneshot::Sender<Instant>>>>,
}

impl Rig {
    pub async fn on(node: &Node) -> Self {
        let rig = Self { team: Team::on(node).await, expected: Arc::default() };
        rig.team.apply_policy(POLICY).await;
        let expected = rig.expected.clone();
        rig.team.relay.script.lock().listener = Some(Box::new(move |mail: Mail| {
            let id = mail.data.split(|byte| b"<@".contains(byte)).nth(1).unwrap();
            let _ = expected
                .lock()
                .remove(str::from_utf8(id).unwrap())
                .expect("a mail came twice, or unapproved")
                .send(mail.at);
        }));
        rig
    }

    /// Returns how long the relay had to wait after the approval began.
    async fn await_mail(&self, id: &str, approval: impl Future<Output = ()>) -> Duration {
        let (arrival, arrived) = oneshot::channel();
        self.expected.lock().insert(id.to_owned(), arrival);
        let began = Instant::now();
        approval.await;
        arrived.await.unwrap() - began
    }

    pub async fn approve_and_await(&self, proposal: &Value) -> Duration {
        self.await_mail(proposal["id"].as_str().unwrap(), self.team.reviewer.approve(proposal)).await
    }

    async fn cycle(&self, client: &mut Client, request: Value, reading: Duration) -> Duration {
        let proposal = client.propose(&request).await;
        if !reading.is_zero() {
            tokio::time::sleep(reading).await;
        }
        self.await_mail(&proposal.id, client.approve(&proposal)).await
    }

    /// Cycles a second. The clock stops once every result is committed.
    pub async fn throughput(&self, clients: usize, length: Duration) -> f64 {
        let (mut db, tenant, began) = (self.team.installation.connect().await, self.team.id().await, Instant::now());
        let client = async |_| {
            let (mut client, mut cycles) = (Client::connect(&self.team).await, 0);
            while began.elapsed() < length {
                self.cycle(&mut client, mail(), Duration::ZERO).await;
                cycles += 1;
            }
            cycles
        };
        let cycles: u32 = join_all((0..clients).map(client)).await.into_iter().sum();
        let unfinished = "select exists (select from attempts where outcome is null and tenant_id = $1::uuid)";
        eventually("every result is committed", async || {
            (!sqlx::query_scalar::<_, bool>(unfinished).bind(&tenant).fetch_one(&mut db).await.unwrap()).then_some(())
        })
        .await;
        let rate = f64::from(cycles) / began.elapsed().as_secs_f64();
        assert_eq!(self.team.installation.value("select count(*) from states where needs_checking").await, "0");
        rate
    }

    /// From approval to the relay, one at a time, with a pause for reading before each.
    pub async fn latencies(&self, samples: usize, request: fn() -> Value) -> Vec<Duration> {
        let (mut client, mut times) = (Client::connect(&self.team).await, Vec::new());
        for _ in 0..samples {
            times.push(self.cycle(&mut client, request(), Duration::from_millis(10)).await);
        }
        times
    }

    /// Adds proposals, which are sent or else left pending.
    pub async fn fill(&self, count: usize, is_sent: bool) {
        let client = async |first| {
            let mut client = Client::connect(&self.team).await;
            for _ in (first..count).step_by(CLIENTS) {
                if is_sent {
                    self.cycle(&mut client, mail(), Duration::ZERO).await;
                } else {
                    client.propose(&mail()).await;
                }
            }
        };
        join_all((0..CLIENTS).map(client)).await;
    }
}
