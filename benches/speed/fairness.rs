use std::time::{Duration, Instant};

use countersign_server::{Gateway, Settings, gateway::NewSender};
use countersign_testkit::{Node, SENDER};
use futures_util::{StreamExt, future::join_all, stream::FuturesUnordered};

use crate::{
    measure::{Times, memory, report},
    rig::{self, CLIENTS, POLICY, Rig},
};

/// Runs `load` on a thread of its own, so that it does not delay the measuring client.
fn in_background<T: Send + 'static>(load: impl AsyncFnOnce() -> T + Send + 'static) -> tokio::task::JoinHandle<T> {
    tokio::task::spawn_blocking(|| {
        tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(load())
    })
}

async fn add_tenants(node: &Node, count: usize, relay: &str) {
    let settings = Settings {
        database_url: node.installation.database_url.clone(),
        data_dir: node.installation.data_dir(),
        public_url: node.url.parse().unwrap(),
        allowed_networks: "127.0.0.0/8".parse().unwrap(),
        send_timeout: Duration::from_secs(5),
    };
    let (gateway, sender) = (
        Gateway::open(settings).await.unwrap(),
        NewSender { address: SENDER.into(), url: relay.into(), ..NewSender::default() },
    );
    for slug in (0..count).map(|number| format!("tenant{number}")) {
        gateway.add_tenant(&slug).await.unwrap();
        let admin = gateway.operator(&slug).await.unwrap();
        gateway.save_sender(&admin, &sender, None, None).await.unwrap();
        let key = gateway.add_agent(&admin, "writer", "propose".parse().unwrap()).await.unwrap();
        countersign_testkit::Agent::new(&node.url, key.0).propose(&rig::mail()).await;
    }
    gateway.close().await;
}

/// Enough for a p99 that is more than a few samples.
const SAMPLES: usize = 1500;

pub async fn tenants() {
    let node = std::sync::Arc::new(rig::node().await);
    let quiet = Rig::on(&node).await;
    report("A quiet tenant's approve to relay, alone", Times::of(quiet.latencies(SAMPLES, rig::mail).await));
    let (ready, flooding) = tokio::sync::oneshot::channel();
    let shared = node.clone();
    let flood = in_background(async move || {
        let loud = Rig::on(&shared).await;
        ready.send(()).unwrap();
        loud.throughput(CLIENTS, Duration::from_secs(40)).await
    });
    flooding.await.unwrap();
    let stored = async || node.installation.value("select count(*) from proposals").await.parse::<usize>().unwrap();
    let (before, began) = (stored().await, Instant::now());
    report("  while another tenant floods", Times::of(quiet.latencies(SAMPLES, rig::mail).await));
    let flooded = (stored().await - before - SAMPLES) as f64 / began.elapsed().as_secs_f64();
    report("  the flood's own cycles a second meanwhile", flooded.round());
    flood.await.unwrap();
    add_tenants(&node, 1000, &quiet.team.relay.url).await;
    tokio::time::sleep(Duration::from_secs(3)).await;
    report("  among 1,000 tenants, each with a proposal waiting", Times::of(quiet.latencies(SAMPLES, rig::mail).await));
    report("  memory with those tenants", format!("{} MB", memory(&node, "VmRSS")));
    let rigs = [Rig::on(&node).await, quiet];
    let rates = join_all(rigs.iter().map(|rig| rig.throughput(CLIENTS / 2, Duration::from_secs(10)))).await;
    report("Cycles a second of two tenants that flood at once", format!("{rates:.0?}"));
}

/// Offers twice the proposals that the server can store, whatever it answers.
pub async fn overload() {
    let node = rig::node().await;
    let rig = Rig::on(&node).await;
    let _ = nix::sys::resource::getrlimit(nix::sys::resource::Resource::RLIMIT_NOFILE)
        .and_then(|(_, most)| nix::sys::resource::setrlimit(nix::sys::resource::Resource::RLIMIT_NOFILE, most, most));
    let began = Instant::now();
    rig.fill(20_000, false).await;
    let (offered, length) = (2.0 * 20_000.0 / began.elapsed().as_secs_f64(), Duration::from_secs(8));
    let (agent, mut waiting) = (rig.team.add_agent("flood", "propose").await, Vec::new());
    rig.team.apply_policy(POLICY).await;
    for _ in 0..20 {
        waiting.push(rig.team.agent.propose(&rig::mail()).await);
    }
    let flood = in_background(async move || {
        let (began, mut open, mut sent, mut answers) = (Instant::now(), FuturesUnordered::new(), 0.0, Vec::new());
        while began.elapsed() < length || !open.is_empty() {
            // Bounded, so that a server that stopped answering could not exhaust this machine.
            while began.elapsed() < length && sent < offered * began.elapsed().as_secs_f64() && open.len() < 4000 {
                open.push(async {
                    let began = Instant::now();
                    (agent.submit(&rig::mail()).await.status, began.elapsed())
                });
                sent += 1.0;
            }
            answers.extend(tokio::time::timeout(Duration::from_millis(1), open.next()).await.ok().flatten());
        }
        answers
    });
    tokio::time::sleep(Duration::from_secs(2)).await;
    let reviews = Times::of_each(19, async || {
        let proposal = waiting.pop().unwrap();
        assert!(rig.team.reviewer.review_page(&proposal).await.contains("Approve and send"));
        rig.approve_and_await(&proposal).await
    })
    .await;
    let (accepted, refused): (Vec<_>, Vec<_>) =
        flood.await.unwrap().into_iter().partition(|(status, _)| *status == 201);
    assert!(refused.iter().all(|(status, _)| [429, 503].contains(status)));
    let stored = node
        .installation
        .value("select count(*) from proposals join agents a on a.id = agent_id where a.name = 'flood'")
        .await;
    report(
        "Proposals a second, aimed at and really offered",
        format!("{offered:.0}, {:.0}", (accepted.len() + refused.len()) as f64 / length.as_secs_f64()),
    );
    report("Accepted, stored, refused", format!("{}, {stored}, {}", accepted.len(), refused.len()));
    for (name, answers) in
        [("An acceptance", accepted), ("A refusal", refused)].into_iter().filter(|(_, answers)| !answers.is_empty())
    {
        report(name, Times::of(answers.into_iter().map(|(_, time)| time).collect()));
    }
    report("A reviewer's page, approval and send meanwhile", reviews);
    report("Memory, peak", format!("{} MB", memory(&node, "VmHWM")));
}
