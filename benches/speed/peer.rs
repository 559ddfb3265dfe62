//! Runs the drivers in `benches/peers` against the PostgreSQL and the kind of relay that Countersign has just used.

use std::{
    sync::mpsc,
    time::{Duration, SystemTime},
};

use countersign_testkit::{Cluster, Mail, Relay, Security};
use tokio::process::Command;

/// CTRLRun's cycles a second.
pub async fn rate() -> f64 {
    run("ctrlrun", "rate").await.0.trim().parse().unwrap()
}

/// The times from approval to the relay.
pub async fn latencies(peer: &str) -> Vec<Duration> {
    run(peer, "latency").await.1
}

async fn run(peer: &str, measure: &str) -> (String, Vec<Duration>) {
    let (relay, (times, timed)) = (Relay::start(Security::None).await, mpsc::channel());
    relay.script.lock().listener = Some(Box::new(move |mail: Mail| {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap();
        if let Some(stamp) = str::from_utf8(&mail.data).unwrap().strip_prefix("Approved-At: ") {
            times.send(now - Duration::from_nanos(stamp.lines().next().unwrap().parse().unwrap())).unwrap();
        }
    }));
    let address = url::Url::parse(&relay.url).unwrap().authority().to_owned();
    let run = Command::new(".venv/bin/python")
        .args(["-m", &format!("benches.peers.with_{peer}")])
        .args([&Cluster::shared().create_database().await, &address, measure])
        .output()
        .await
        .expect("`bash scripts/install-tools` makes the Python environment");
    assert!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
    (String::from_utf8(run.stdout).unwrap(), timed.try_iter().collect())
}
