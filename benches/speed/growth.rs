//! The same measures with a thousand proposals, a hundred thousand and a million, and ten minutes at full load.

use std::{
    fs::File,
    process::Stdio,
    time::{Duration, Instant},
};

use countersign_testkit::Browser;
use tokio::process::Command;

use crate::{
    interfaces::time_page,
    measure::{median, megabytes, memory, report},
    rig::{self, CLIENTS, Rig},
};

async fn count(rig: &Rig, status: &str) -> usize {
    rig.team
        .installation
        .value(&format!("select count(*) from states where status like '{status}'"))
        .await
        .parse()
        .unwrap()
}

async fn measure(rig: &Rig, admin: &Browser) {
    let mut request = rig::mail();
    request["arguments"]["to"] = "rare@example.org".into();
    let review = format!("/proposals/{}", rig.team.agent.propose(&request).await["id"].as_str().unwrap());
    println!("With {} stored, {} of them pending", count(rig, "%").await, count(rig, "pending").await);
    for (name, path) in [
        ("Queue", "/"),
        ("Review page", &review),
        ("Search for a rare address", "/history?q=rare@example.org"),
        ("Search for common words", "/history?q=your+order"),
        ("Insights", "/insights"),
        ("Audit page", "/audit"),
    ] {
        report(&format!("  {name}"), time_page(admin, path).await);
    }
    let mut rates = Vec::new();
    for _ in 0..3 {
        rates.push(rig.throughput(CLIENTS, Duration::from_secs(3)).await.round());
    }
    report("  Cycles a second", format!("{} (the median of {rates:?})", median(rates.clone())));
}

/// Runs a command, watching its memory.
async fn watch(name: &str, mut command: Command, output: impl Into<Stdio>) {
    let (began, mut child, mut peak) = (Instant::now(), command.stdout(output).spawn().unwrap(), 0);
    while child.try_wait().unwrap().is_none() {
        peak = megabytes(child.id().unwrap(), "VmHWM").unwrap_or(peak);
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    assert!(child.wait().await.unwrap().success());
    report(name, format!("{:.1?}, peak {peak} MB", began.elapsed()));
}

pub async fn to_a_million() {
    let node = rig::node().await;
    let (rig, installation) = (Rig::on(&node).await, &node.installation);
    let admin = rig.team.add_member("root", "admin,reviewer").await;
    rig.fill(900, true).await;
    rig.fill(100, false).await;
    measure(&rig, &admin).await;
    rig.fill(10_000, false).await;
    rig.fill(100_000_usize.saturating_sub(count(&rig, "%").await), true).await;
    measure(&rig, &admin).await;
    for minute in 1..=10 {
        let rate = rig.throughput(CLIENTS, Duration::from_secs(60)).await;
        report(&format!("Minute {minute} at full load"), format!("{rate:.0} cycles/s, {} MB", memory(&node, "VmRSS")));
    }
    rig.fill(90_000, false).await;
    rig.fill(1_000_000_usize.saturating_sub(count(&rig, "%").await), true).await;
    measure(&rig, &admin).await;
    report(
        "Size of the database",
        installation.value("select pg_size_pretty(pg_database_size(current_database()))").await,
    );

    let (began, draft) = (Instant::now(), [("based_on", "2"), ("source", "approvals = 2")]);
    let page = admin.post("draft-file", &draft).await.text();
    report(
        "Replaying a policy over 10,000 proposals",
        format!("{:.1?}, with {} steps of progress", began.elapsed(), page.matches("<progress").count()),
    );
    let (file, key) = (installation.file(""), installation.run(&["audit", "key"], "").await.unwrap());
    let events = installation.value("select max(last_seq) from seals").await;
    watch(
        &format!("Exporting {events} events"),
        installation.command(&["audit", "export", "--tenant", &rig.team.slug]),
        File::create(&file).unwrap(),
    )
    .await;
    watch("Verifying them", installation.command(&["audit", "verify", &file, "--public-key", &key]), Stdio::null())
        .await;
}
