//! Real parts for the tests and the benchmark: PostgreSQL, the binary, an SMTP relay and HTTP clients.

#![expect(clippy::unwrap_used, clippy::panic, reason = "a harness that cannot go on should stop the test")]

mod clients;
mod endpoint;
mod node;
mod postgres;
mod relay;
mod team;

use std::time::{Duration, Instant};

pub use clients::{Agent, Answer, Browser};
pub use endpoint::{Call, Endpoint};
pub use node::{Installation, Node};
pub use postgres::Cluster;
pub use relay::{Mail, Relay, Security};
pub use team::{PASSWORD, SENDER, Team, draft};

/// Waits until `probe` gives something.
pub async fn eventually<T>(what: &str, mut probe: impl AsyncFnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        if let Some(found) = probe().await {
            return found;
        }
        assert!(Instant::now() < deadline, "never happened: {what}");
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

fn unique(prefix: &str) -> String {
    format!("{prefix}{}", &uuid::Uuid::new_v4().simple().to_string()[..12])
}
