//! Webhooks for agents, and digests for reviewers.

use countersign_testkit::{Endpoint, SENDER, draft, eventually};
use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::start;

#[tokio::test]
async fn a_webhook_is_retried_signed_with_both_secrets_after_a_rotation_and_ends_at_410() {
    let (_node, team) = start().await;
    let receiver = Endpoint::start(|_, before| ([500, 200, 410][before.len().min(2)], Value::Null)).await;
    team.run(&["webhook", "add", &receiver.url("/hook")]).await;
    assert!(team.try_run(&["webhook", "add", &receiver.url("/hook")], "").await.unwrap_err().contains("already"));
    let (admin, webhook) =
        (team.add_member("root", "admin").await, team.installation.value("select id from webhooks").await);
    let proposal = team.approved(&draft(json!({"arguments": {"text": "Private words"}}))).await;
    let call = async |number: usize| eventually("a delivery", async || receiver.calls().get(number).cloned()).await;
    let first = call(0).await;
    admin.post("rotate-webhook-secret", &[("id", &webhook)]).await;
    let second = call(1).await;
    let message: Value = serde_json::from_str(&second.body).unwrap();
    assert_eq!((&message["type"], &message["data"]["id"]), (&json!("proposal.succeeded"), &proposal["id"]));
    assert!(!second.body.contains("Private") && first.header("webhook-id") == second.header("webhook-id"));
    assert_eq!([first, second].map(|call| call.header("webhook-signature").split(' ').count()), [1, 2]);

    team.agent.about("POST", &team.agent.propose(&draft(json!({}))).await, "/cancel").await;
    eventually("it is switched off", async || {
        (team.installation.value("select is_disabled from webhooks").await == "true").then_some(())
    })
    .await;
}

#[tokio::test]
async fn five_hundred_proposals_make_one_digest_and_a_reminder_comes_before_expiry() {
    let (_node, team) = start().await;
    let slack = Endpoint::start(|_, _| (200, Value::Null)).await;
    join_all((0..500).map(async |_| team.agent.propose(&draft(json!({"arguments": {"text": "Private words"}}))).await))
        .await;
    assert_eq!(team.relay.script.lock().connections, 0, "notices are off by default");
    team.try_run(&["notices", "--sender", SENDER, "--slack-stdin"], &slack.url("/services/token")).await.unwrap();
    let mail = eventually("a digest", async || team.relay.received().pop()).await;
    let text = String::from_utf8(mail.data).unwrap();
    assert!(text.contains("500 proposals waiting") && !text.contains("Private"), "{text}");
    assert_eq!((mail.recipients, slack.calls().len()), (vec![team.address("ana")], 1));

    // Time passes: the next digest is due, and one proposal is half an hour from its end.
    let later = "update states set expires_at = now() + interval '30 min' where id = (select id from states limit 1);
        update notice_marks set next_at = now(), reminded_until = now()";
    team.installation.sql(later).await;
    let reminder = eventually("a reminder", async || slack.calls().get(1).cloned()).await;
    assert!(reminder.body.contains("0 new. 1 will expire soon"), "{}", reminder.body);
}

#[tokio::test]
async fn a_notice_that_did_not_arrive_is_shown_until_one_does() {
    let (_node, team) = start().await;
    let slack = Endpoint::start(|_, before| (if before.is_empty() { 404 } else { 200 }, Value::Null)).await;
    let admin = team.add_member("root", "admin").await;
    let is_shown = async || admin.get("/settings/notices").await.text().contains("did not arrive");
    team.agent.propose(&draft(json!({}))).await;
    team.try_run(&["notices", "--slack-stdin"], &slack.url("/services/token")).await.unwrap();
    eventually("the failure shows", async || is_shown().await.then_some(())).await;
    assert!(!admin.get("/settings/notices").await.text().contains("services/token"));

    team.agent.propose(&draft(json!({}))).await;
    team.installation.sql("update notice_marks set next_at = now()").await;
    eventually("it has gone", async || (!is_shown().await).then_some(())).await;
}
