//! Each test holds a transaction open, waits until `pg_locks` shows the waiter, then lets go.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
    time::Duration,
};

use countersign_testkit::{Answer, Installation, SENDER, Team, draft, eventually};
use futures_util::future::join_all;
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, PgConnection};

use crate::{id, start};

async fn hold(installation: &Installation, statements: &str) -> PgConnection {
    let mut db = installation.connect().await;
    sqlx::raw_sql(AssertSqlSafe(format!("begin; {statements}"))).execute(&mut db).await.unwrap();
    db
}

async fn waiters(installation: &Installation, count: usize) {
    let waiting = "select count(*) from pg_locks join pg_stat_activity using (pid) where not granted and datname = current_database()";
    eventually("a transaction waits", async || {
        (installation.value(waiting).await.parse::<usize>().unwrap() >= count).then_some(())
    })
    .await;
}

async fn release(mut db: PgConnection) {
    sqlx::raw_sql("commit").execute(&mut db).await.unwrap();
}

/// The claim has passed its checks, and is stalled before its commit. The removal has to wait for it.
#[tokio::test]
async fn a_revocation_cannot_commit_in_the_middle_of_a_claim() {
    let (_node, team) = start().await;
    let proposal = team.approved_and_paused(&draft(json!({}))).await;
    let stall = "create function stall() returns trigger language plpgsql as $$ begin perform pg_advisory_xact_lock(1); return null; end $$;
        create trigger stall after insert on attempts for each row execute function stall()";
    team.installation.sql(stall).await;
    let staller = hold(&team.installation, "select pg_advisory_xact_lock(1)").await;
    team.run(&["resume"]).await;
    waiters(&team.installation, 1).await;
    let (address, remover) = (team.address("ana"), team.clone());
    let removal = tokio::spawn(async move { remover.run(&["member", "remove", &address]).await });
    waiters(&team.installation, 2).await;
    release(staller).await;
    removal.await.unwrap();
    assert_eq!(team.agent.outcome(&proposal).await, "succeeded");
}

#[tokio::test]
async fn a_claim_that_waited_for_its_target_sees_the_new_revision() {
    let (_node, team) = start().await;
    let proposal = team.approved_and_paused(&draft(json!({"target": {"id": "ticket:1", "revision": "1"}}))).await;
    let reporter = hold(&team.installation, "update targets set revision = '2'").await;
    team.run(&["resume"]).await;
    waiters(&team.installation, 1).await;
    release(reporter).await;
    assert_eq!(
        (team.agent.outcome(&proposal).await.as_str(), team.relay.received().len()),
        ("invalidated: target_changed", 0)
    );
}

#[tokio::test]
async fn two_voters_on_two_nodes_both_count() {
    let (_node, team) = start().await;
    let (second, mut ben) = (team.installation.serve().await, team.add_member("ben", "reviewer").await);
    ben.url.clone_from(&second.url);
    team.apply_policy("approvals = 2").await;
    let proposal = team.agent.propose(&draft(json!({}))).await;
    let holder =
        hold(&team.installation, &format!("select from states where id = '{}' for update", id(&proposal))).await;
    let let_go = async {
        waiters(&team.installation, 2).await;
        release(holder).await;
    };
    tokio::join!(team.reviewer.approve(&proposal), ben.approve(&proposal), let_go);
    assert_ne!(team.agent.read(&proposal).await["status"], "pending");
    assert_eq!(team.agent.outcome(&proposal).await, "succeeded");
}

#[tokio::test]
async fn concurrent_executors_make_one_claim_each() {
    let (_node, team) = start().await;
    let _others = [team.installation.serve().await, team.installation.serve().await];
    team.run(&["pause"]).await;
    let proposals = join_all((0..120).map(async |_| team.approved(&draft(json!({}))).await)).await;
    team.run(&["resume"]).await;
    assert!(
        join_all(proposals.iter().map(|proposal| team.agent.outcome(proposal)))
            .await
            .iter()
            .all(|outcome| outcome == "succeeded")
    );
    assert_eq!(
        (team.relay.received().len(), team.installation.value("select count(*) from attempts").await.as_str()),
        (120, "120")
    );
}

#[tokio::test]
async fn one_key_sent_to_two_nodes_at_once_makes_one_proposal() {
    let (_node, team) = start().await;
    let (second, mut elsewhere, request) = (team.installation.serve().await, team.agent.clone(), draft(json!({})));
    elsewhere.url.clone_from(&second.url);
    let tries = [&team.agent, &elsewhere]
        .into_iter()
        .cycle()
        .take(12)
        .map(|agent| agent.request("POST", "/v1/proposals").header("idempotency-key", "k").json(&request));
    let mut statuses: Vec<_> =
        join_all(tries.map(countersign_testkit::Answer::to)).await.iter().map(|answer| answer.status).collect();
    statuses.sort_unstable();
    assert_eq!(statuses, [[200; 11].as_slice(), &[201]].concat());
}

/// A quick relay has claims waiting for its one connection. It stalls at the fifth mail, and `change` happens then.
/// Returns the proposals, and the count of mails that have arrived, once nothing runs.
async fn interrupt_a_backlog(team: &Team, change: impl Future<Output = Answer>) -> (Vec<Value>, Arc<AtomicUsize>) {
    team.run(&["sender", "add", SENDER, "--url", &team.relay.url, "--connections", "1"]).await;
    team.run(&["pause"]).await;
    let request = || draft(json!({"target": {"id": "ticket:1", "revision": "1"}}));
    let proposals = join_all((0..20).map(async |_| team.approved(&request()).await)).await;
    let (holding, arrived) = (team.relay.is_holding.clone(), Arc::new(AtomicUsize::new(0)));
    let counter = arrived.clone();
    team.relay.script.lock().listener =
        Some(Box::new(move |_| _ = holding.send_replace(counter.fetch_add(1, SeqCst) == 4)));
    team.run(&["resume"]).await;
    team.relay.is_holding.subscribe().wait_for(|is_holding| *is_holding).await.unwrap();
    assert!(change.await.status < 400);
    // One look at the database serves for 5 ms.
    tokio::time::sleep(Duration::from_millis(5)).await;
    team.relay.is_holding.send_replace(false);
    let running = "select count(*) from states where status = 'executing'";
    eventually("nothing runs", async || (team.installation.value(running).await == "0").then_some(())).await;
    (proposals, arrived)
}

#[tokio::test]
async fn a_claim_that_waits_for_a_connection_does_not_outlive_a_pause() {
    let (_node, team) = start().await;
    let admin = team.add_member("root", "admin").await;
    let (proposals, arrived) = interrupt_a_backlog(&team, admin.post("set-paused", &[("paused", "true")])).await;
    assert_eq!(arrived.load(SeqCst), 5);
    team.run(&["resume"]).await;
    for proposal in &proposals {
        assert_eq!(team.agent.outcome(proposal).await, "succeeded");
    }
    assert_eq!(arrived.load(SeqCst), 20);
}

#[tokio::test]
async fn a_claim_that_waits_for_a_connection_does_not_outlive_its_targets_revision() {
    let (_node, team) = start().await;
    let reporter = team.add_agent("desk", "report-targets").await;
    let (proposals, arrived) = interrupt_a_backlog(&team, reporter.report("ticket:1", "2")).await;
    let outcomes = join_all(proposals.iter().map(|proposal| team.agent.outcome(proposal))).await;
    let stopped = outcomes.iter().filter(|outcome| *outcome == "invalidated: target_changed").count();
    assert_eq!((arrived.load(SeqCst), stopped), (5, 15));
}

/// Sends mail until one is claimed by its own approval, which shows that the executor stands by.
async fn bring_to_standby(team: &Team) {
    eventually("an approval makes its own claim", async || {
        let proposal = team.approved(&draft(json!({}))).await;
        assert_eq!(team.agent.outcome(&proposal).await, "succeeded");
        let transactions = format!(
            "select count(distinct xmin::text) from events
             where proposal_id = '{}' and type in ('proposal.approved', 'proposal.executing')",
            id(&proposal)
        );
        (team.installation.value(&transactions).await == "1").then_some(())
    })
    .await;
}

#[tokio::test]
async fn an_approval_makes_no_claim_under_a_pause_or_an_undo_window() {
    let (node, _) = start().await;
    for hindrance in ["tenant", "agent", "window"] {
        let team = Team::on(&node).await;
        bring_to_standby(&team).await;
        let proposal = team.agent.propose(&draft(json!({}))).await;
        match hindrance {
            "tenant" => team.run(&["pause"]).await,
            "agent" => team.run(&["pause", "--agent", "writer"]).await,
            _ => team.run(&["policy", "apply", &team.installation.file("undo_window = '1h'")]).await,
        };
        team.reviewer.approve(&proposal).await;
        assert_eq!(team.agent.read(&proposal).await["status"], "approved", "{hindrance}");
    }
}

#[tokio::test]
async fn an_approval_neither_waits_for_a_target_that_is_being_reported_nor_claims_past_it() {
    let (_node, team) = start().await;
    bring_to_standby(&team).await;
    let proposal = team.agent.propose(&draft(json!({"target": {"id": "ticket:1", "revision": "1"}}))).await;
    let reporter = hold(&team.installation, "update targets set revision = '2'").await;
    team.reviewer.approve(&proposal).await;
    assert_eq!(team.agent.read(&proposal).await["status"], "approved");
    release(reporter).await;
    assert_eq!(team.agent.outcome(&proposal).await, "invalidated: target_changed");
}

#[tokio::test]
async fn an_approval_that_makes_its_own_claim_hashes_the_bytes_that_would_leave() {
    let (_node, team) = start().await;
    bring_to_standby(&team).await;
    let proposal = team.agent.propose(&draft(json!({}))).await;
    let tamper = "set session_replication_role = replica; update chunks set bytes = bytes || 'x'";
    team.installation.sql(tamper).await;
    team.reviewer.approve(&proposal).await;
    assert_eq!(team.agent.outcome(&proposal).await, "invalidated: payload_mismatch");
}
