use std::time::Duration;

use countersign_testkit::SENDER;
use sqlx::AssertSqlSafe;

use crate::{
    measure::{Times, median, memory, report},
    peer,
    rig::{self, CLIENTS, POLICY, Rig},
};

const RUN: Duration = Duration::from_secs(10);
const ROUNDS: usize = 5;
const EVENTS_A_CYCLE: f64 = 4.0;

pub async fn whole() {
    let node = rig::node().await;
    let rig = Rig::on(&node).await;
    tokio::time::sleep(Duration::from_secs(3)).await;
    report("Memory, idle", format!("{} MB", memory(&node, "VmRSS")));
    rig.fill(1000, true).await;
    // The two take turns, so that a change in the machine's speed falls on both alike.
    let (mut rates, mut peer_rates) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        rates.push(rig.throughput(CLIENTS, RUN).await.round());
        peer_rates.push(peer::rate().await);
    }
    let (rate, peer_rate) = (median(rates.clone()), median(peer_rates.clone()));
    report(&format!("Cycles a second, {CLIENTS} clients"), format!("{rate} (the median of {rates:?})"));
    report("CTRLRun's", format!("{peer_rate} (the median of {peer_rates:?})"));
    report("Countersign's rate over CTRLRun's", format!("{:.1}", rate / peer_rate));
    report("Memory, peak under that load", format!("{} MB", memory(&node, "VmHWM")));
    for clients in [1, 8, 32] {
        report(&format!("Cycles a second, {clients} at a time"), rig.throughput(clients, RUN / 3).await.round());
    }
}

/// From approval to the relay, on a server that has nothing else to do.
pub async fn latency() {
    let node = rig::node().await;
    let rig = Rig::on(&node).await;
    rig.fill(1000, true).await;
    let [mut plain, mut on_tickets, mut ctrlrun, mut langgraph] = [const { Vec::new() }; 4];
    for _ in 0..2 * ROUNDS {
        ctrlrun.extend(peer::latencies("ctrlrun").await);
        plain.extend(rig.latencies(300, rig::mail).await);
        langgraph.extend(peer::latencies("langgraph").await);
        on_tickets.extend(rig.latencies(100, rig::reply).await);
    }
    report("Approve to relay", Times::of(plain));
    report("Approve to relay, with a ticket's revision to check", Times::of(on_tickets));
    report("CTRLRun's", Times::of(ctrlrun));
    report("LangGraph's", Times::of(langgraph));
}

/// Each variant takes turns with the plain run, so that drift falls on all alike.
pub async fn costs() {
    let node = rig::node().await;
    let (rig, short) = (Rig::on(&node).await, Duration::from_secs(4));
    let rule = |number| {
        format!(
            "[[rules]]\nname = 'rule {number}'\nkind = 'email.send'\nrecipient_domain = ['d{number}.example']\ndecision = 'deny'\n"
        )
    };
    let chain_lock = (rig.team.id().await.parse::<uuid::Uuid>().unwrap().as_u64_pair().1 ^ 1).cast_signed();
    let (mut rules, mut sealing) = (Vec::new(), Vec::new());
    rig.fill(2000, true).await;
    for _ in 0..5 {
        rig.team.apply_policy(&(POLICY.to_owned() + &(0..200).map(rule).collect::<String>())).await;
        let with_rules = rig.throughput(CLIENTS, short).await;
        rig.team.apply_policy(POLICY).await;
        let plain = rig.throughput(CLIENTS, short).await;
        // Sealing cannot be switched off, but whoever holds its lock keeps it waiting.
        let mut blocker = node.installation.connect().await;
        sqlx::raw_sql(AssertSqlSafe(format!("select pg_advisory_lock({chain_lock})")))
            .execute(&mut blocker)
            .await
            .unwrap();
        let sealed = node.installation.value("select max(last_seq) from seals").await;
        let unhindered = rig.throughput(CLIENTS, short).await;
        drop(blocker);
        countersign_testkit::eventually("the sealer catches up", async || {
            (node.installation.value("select count(*) from unsealed").await == "0").then_some(())
        })
        .await;
        rules.push(100.0 * (1.0 - with_rules / plain));
        // The backlog is sealed in rounds without a rest, on one core, where the load kept all of them busy.
        let seconds_an_event = format!(
            "select percentile_cont(0.5) within group (order by seconds) from (
                 select extract(epoch from lead(at) over (order by last_seq) - at) / cardinality(event_ids) as seconds
                 from seals where last_seq > {sealed}) rounds"
        );
        let seconds_an_event: f64 = node.installation.value(&seconds_an_event).await.parse().unwrap();
        let cores = std::thread::available_parallelism().unwrap().get() as f64;
        sealing.push(100.0 * seconds_an_event * EVENTS_A_CYCLE * unhindered / cores);
    }
    for (name, costs) in [("Cost of 200 rules", rules), ("Cost of sealing", sealing)] {
        report(name, format!("{:.1}% (the median of {costs:.1?})", median(costs.clone())));
    }
}

pub async fn slow_relay() {
    let node = rig::node().await;
    let rig = Rig::on(&node).await;
    rig.team.relay.script.lock().delay = Duration::from_millis(100);
    for connections in [8, 64] {
        rig.team
            .run(&["sender", "add", SENDER, "--url", &rig.team.relay.url, "--connections", &connections.to_string()])
            .await;
        let rate = rig.throughput(2 * connections, RUN / 2).await;
        report(
            &format!("A relay that takes 100 ms, {connections} connections"),
            format!("{rate:.0} cycles/s of a possible {}", connections * 10),
        );
    }
}
