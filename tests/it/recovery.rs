//! A send that fails or is cut off reports its real state, from durable records.

use std::time::Duration;

use countersign_testkit::{Team, draft, eventually};
use serde_json::{Value, json};

use crate::{id, start};

async fn in_flight(team: &Team) -> Value {
    team.relay.is_holding.send_replace(true);
    let proposal = team.approved(&draft(json!({}))).await;
    eventually("the relay has the message", async || team.relay.received().pop()).await;
    proposal
}

#[tokio::test]
async fn only_what_provably_did_not_happen_is_tried_again() {
    let (_node, team) = start().await;
    for (answer, outcome, mails) in [
        ("554 5.7.1 spam", "failed: provider_refused", 0),
        ("drop", "unknown: no_answer", 1),
        ("451 later", "succeeded", 2),
    ] {
        team.relay.script.lock().answers.push_back(answer);
        let proposal = team.approved(&draft(json!({}))).await;
        assert_eq!(
            (team.agent.outcome(&proposal).await.as_str(), team.relay.received().len()),
            (outcome, mails),
            "{answer}"
        );
    }
    let partly_unknown = team.approved(&draft(json!({"arguments": {"cc": "gone@example.com"}}))).await;
    assert_eq!(
        (team.agent.outcome(&partly_unknown).await.as_str(), team.relay.received().len()),
        ("failed: provider_refused", 2)
    );
}

#[tokio::test]
async fn sending_again_is_offered_only_after_a_finding_and_needs_a_new_approval() {
    let (_node, team) = start().await;
    team.relay.script.lock().answers.push_back("drop");
    let lost = team.approved(&draft(json!({}))).await;
    team.agent.reaches(&lost, "unknown").await;
    assert!(team.reviewer.act("propose-again", &lost, &[]).await.header("location").contains("late=true"));
    assert_eq!(team.agent.about("POST", &lost, "/cancel").await.json()["proposal_status"], "unknown");
    assert_eq!(
        team.reviewer.act("record-finding", &lost, &[("did_happen", "false"), ("words", " ")]).await.status,
        422
    );
    team.reviewer.act("record-finding", &lost, &[("did_happen", "false"), ("words", "Not in the relay's log")]).await;
    assert_eq!(team.agent.outcome(&lost).await, "failed: confirmed_not_sent");
    team.reviewer.act("propose-again", &lost, &[]).await;
    let again = team.agent.read(&json!({"id": team.agent.read(&lost).await["superseded_by"]})).await;
    assert_eq!((again["status"].as_str(), team.relay.received().len()), (Some("pending"), 1));
    assert!(!team.reviewer.get("/checking").await.text().contains(id(&lost)));
}

/// Two tenants on two nodes, so that one wait for the lease serves both halves.
#[tokio::test]
async fn a_frozen_nodes_send_is_unknown_within_thirty_seconds_and_a_slow_live_one_is_left_alone() {
    let ((frozen, mut team), (_live, slow_team)) = tokio::join!(start(), start());
    let (slow, stuck) = (in_flight(&slow_team).await, in_flight(&team).await);
    frozen.signal("SIGSTOP");
    let watcher = team.installation.serve().await;
    team.agent.url.clone_from(&watcher.url);
    let seen = team.agent.about("GET", &stuck, "?wait=28").await.json();
    assert_eq!((&seen["status"], &seen["reason"]["code"]), (&json!("unknown"), &json!("worker_lost")));
    assert_eq!(slow_team.agent.about("GET", &slow, "?wait=1").await.json()["status"], "executing");

    frozen.signal("SIGCONT");
    for (team, proposal) in [(&team, &stuck), (&slow_team, &slow)] {
        team.relay.is_holding.send_replace(false);
        team.agent.reaches(proposal, "succeeded").await;
        assert_eq!(team.relay.received().len(), 1);
    }
}

#[tokio::test]
async fn sigterm_finishes_and_records_what_has_started() {
    let (mut node, team) = start().await;
    in_flight(&team).await;
    node.signal("SIGTERM");
    let status = async |path| reqwest::get(format!("{}{path}", node.url)).await.unwrap().status().as_u16();
    eventually("it takes no more work", async || (status("/readyz").await == 503).then_some(())).await;
    assert_eq!((status("/livez").await, team.agent.submit(&draft(json!({}))).await.status), (200, 503));
    team.relay.is_holding.send_replace(false);
    assert!(tokio::time::timeout(Duration::from_secs(20), node.process.wait()).await.unwrap().unwrap().success());
    assert_eq!(team.installation.value("select status from states").await, "succeeded");
}

#[tokio::test]
async fn a_slow_relay_holds_up_no_other_tenant_and_a_sender_keeps_to_its_limits() {
    let (node, slow) = start().await;
    slow.run(&[
        "sender",
        "add",
        countersign_testkit::SENDER,
        "--url",
        &slow.relay.url,
        "--connections",
        "2",
        "--per-minute",
        "3",
    ])
    .await;
    slow.relay.is_holding.send_replace(true);
    for _ in 0..5 {
        slow.approved(&draft(json!({}))).await;
    }
    let (quick, count) = (Team::on(&node).await, async |status: &str| {
        slow.installation.value(&format!("select count(*) from states where status = '{status}'")).await
    });
    assert_eq!(quick.agent.outcome(&quick.approved(&draft(json!({}))).await).await, "succeeded");
    assert_eq!(count("executing").await, "2");
    slow.relay.is_holding.send_replace(false);
    eventually("the minute's three are sent", async || (count("succeeded").await == "4").then_some(())).await;
    quick.agent.outcome(&quick.approved(&draft(json!({}))).await).await;
    assert_eq!((count("approved").await.as_str(), slow.relay.script.lock().connections), ("2", 2));
}

#[tokio::test]
async fn a_database_that_lacks_the_last_claim_holds_everything_and_signs_everyone_out() {
    let (_node, team) = start().await;
    let waiting = team.agent.propose(&draft(json!({}))).await;
    let sent = team.approved(&draft(json!({}))).await;
    team.agent.reaches(&sent, "succeeded").await;
    team.installation
        .sql(&format!("delete from attempts; update states set status = 'approved' where id = '{}'", id(&sent)))
        .await;
    for proposal in [&waiting, &sent] {
        assert_eq!(team.agent.reaches(proposal, "held").await["reason"]["code"], "database_restored");
    }
    assert!(team.reviewer.get("/").await.header("location").starts_with("/login"));
    assert_eq!(
        (team.installation.value("select paused from tenants").await.as_str(), team.relay.received().len()),
        ("true", 1)
    );
}

#[tokio::test]
async fn a_database_that_does_not_flush_its_commits_is_refused() {
    let installation = crate::installation().await;
    let name = installation.database_url.rsplit('/').next().unwrap();
    installation.sql(&format!("alter database {name} set synchronous_commit = off")).await;
    assert!(installation.run(&["tenant", "add", "acme"], "").await.unwrap_err().contains("synchronous_commit"));
}
