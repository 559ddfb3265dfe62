//! The agent API's limits and conveniences.

use base64::{Engine, prelude::BASE64_STANDARD};
use countersign_testkit::{Answer, SENDER, draft};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::start;

fn codes(proposal: &Value) -> Vec<&str> {
    proposal["warnings"].as_array().unwrap().iter().map(|warning| warning["code"].as_str().unwrap()).collect()
}

#[tokio::test]
async fn a_mail_of_25_mb_to_100_recipients_goes_through_and_one_more_of_either_does_not() {
    let (_node, team) = start().await;
    let file: Vec<u8> = (0..(25 << 20) - 8_u32).map(|at| at.wrapping_mul(2_654_435_761).to_be_bytes()[0]).collect();
    let upload = Answer::to(team.agent.request("POST", "/v1/uploads").body(file.clone())).await.json();
    assert_eq!(upload["sha256"], hex::encode(Sha256::digest(&file)));
    let request = |recipients: usize, text: &str| {
        let to: Vec<_> = (0..recipients).map(|number| format!("a{number}@example.com")).collect();
        draft(
            json!({"arguments": {"to": to, "text": text, "attachments": [{"filename": "big.bin", "upload_id": upload["id"]}]}}),
        )
    };
    for (refused, field) in
        [(request(101, "12345678"), "arguments.to"), (request(100, "123456789"), "arguments.attachments")]
    {
        assert_eq!(team.agent.submit(&refused).await.json()["errors"][0]["field"], field);
    }
    assert_eq!(
        team.add_agent("other", "propose").await.submit(&request(1, "x")).await.status,
        422,
        "an upload is its agent's own"
    );
    assert_eq!(team.agent.outcome(&team.approved(&request(100, "12345678")).await).await, "succeeded");
    let mail = team.relay.received().remove(0);
    let encoded = str::from_utf8(&mail.data)
        .unwrap()
        .split("base64\r\n\r\n")
        .nth(1)
        .unwrap()
        .split("--")
        .next()
        .unwrap()
        .replace("\r\n", "");
    assert!(mail.recipients.len() == 100 && BASE64_STANDARD.decode(encoded).unwrap() == file);
}

#[tokio::test]
async fn bad_input_and_validation_store_nothing() {
    let (_node, team) = start().await;
    let refused = team.agent.submit(&draft(json!({"approved": true, "arguments": {"to": "nobody"}}))).await;
    assert_eq!(
        (refused.status, refused.header("content-type"), refused.json()["errors"].as_array().unwrap().len()),
        (422, "application/problem+json", 2)
    );
    let checked = Answer::to(
        team.agent
            .request("POST", "/v1/proposals/validate")
            .json(&draft(json!({"arguments": {"text": "Dear [Name]"}}))),
    )
    .await
    .json();
    assert_eq!((codes(&checked), &checked["arguments"]["from"]["address"]), (vec!["placeholder"], &json!(SENDER)));
    assert_eq!(team.installation.value("select count(*) from proposals").await, "0");
}

#[tokio::test]
async fn a_repeat_is_the_same_proposal_while_it_lives_and_a_duplicate_once_it_has_run() {
    let (_node, team) = start().await;
    let request = draft(json!({}));
    let first = team.agent.propose(&request).await;
    assert_eq!((codes(&first), &team.agent.submit(&request).await.json()["id"]), (vec!["new_recipient"], &first["id"]));
    team.reviewer.approve(&first).await;
    team.agent.outcome(&first).await;
    team.apply_policy(
        "[[rules]]\nname = 'ours'\nkind = 'email.send'\nrecipient_domain = 'example.com'\ndecision = 'allow'",
    )
    .await;
    let (again, routine) = (team.agent.propose(&request).await, team.agent.propose(&draft(json!({}))).await);
    assert_eq!(
        (codes(&again), &again["status"], &routine["status"]),
        (vec!["duplicate"], &json!("pending"), &json!("approved"))
    );
    let approver = format!(
        "select actor from events where type = 'proposal.approved' and proposal_id = '{}'",
        crate::id(&routine)
    );
    assert_eq!(team.installation.value(&approver).await, "policy");
}

#[tokio::test]
async fn what_the_server_read_from_a_target_never_reaches_the_agent() {
    let (_node, team) = start().await;
    let api = countersign_testkit::Endpoint::start(|_, _| (200, json!({"salary": "confidential"}))).await;
    team.run(&["connection", "add", "people", "--url", &api.url(""), "--allow", "/staff"]).await;
    let proposal = team
        .agent
        .propose(&json!({"kind": "http.request", "arguments": {"method": "DELETE", "path": "/staff/1"}}))
        .await;
    assert!(team.reviewer.review_page(&proposal).await.contains("confidential"));
    for rest in ["", "/payload", "/arguments"] {
        assert!(!team.agent.about("GET", &proposal, rest).await.text().contains("confidential"), "{rest}");
    }
}

#[tokio::test]
async fn limits_answer_429_and_lift_when_the_queue_drains() {
    let (_node, team) = start().await;
    team.apply_policy("max_pending_per_agent = 2\nproposals_per_minute = 3").await;
    let submit = async || team.agent.submit(&draft(json!({}))).await;
    let (first, second) = (submit().await.json(), submit().await.json());
    assert_eq!(submit().await.header("retry-after"), "60");
    for proposal in [first, second] {
        team.agent.about("POST", &proposal, "/cancel").await;
    }
    assert_eq!([submit().await.status, submit().await.status], [201, 429]);
}

#[tokio::test]
async fn an_agent_pages_through_its_own_proposals_only() {
    let (_node, team) = start().await;
    let mut made = Vec::new();
    for _ in 0..5 {
        made.insert(0, team.agent.propose(&draft(json!({}))).await["id"].clone());
    }
    team.add_agent("other", "propose").await.propose(&draft(json!({}))).await;
    let (mut listed, mut cursor) = (Vec::new(), Some(String::new()));
    while let Some(at) = cursor {
        let page = Answer::to(team.agent.request("GET", &format!("/v1/proposals?limit=2&cursor={at}"))).await.json();
        listed.extend(page["proposals"].as_array().unwrap().iter().map(|proposal| proposal["id"].clone()));
        cursor = page["next_cursor"].as_str().map(str::to_owned);
    }
    assert_eq!(listed, made);
}

#[tokio::test]
async fn a_senders_signature_reply_to_and_archive_are_frozen_once_and_the_archive_counts_for_no_rule() {
    let (_node, team) = start().await;
    team.run(&[
        "sender",
        "add",
        SENDER,
        "--url",
        &team.relay.url,
        "--signature",
        "Acme Ltd",
        "--reply-to",
        "help@acme.example",
        "--archive",
        "log@vault.example",
    ])
    .await;
    team.apply_policy("[[rules]]\nname = 'vault'\nrecipient_domain = 'vault.example'\ndecision = 'deny'").await;
    team.agent.outcome(&team.approved(&draft(json!({"arguments": {"text": "Hi\n\nAcme Ltd"}}))).await).await;
    team.agent.outcome(&team.approved(&draft(json!({}))).await).await;
    let mails = team.relay.received();
    assert_eq!(mails.len(), 2);
    for mail in mails {
        let text = String::from_utf8(mail.data).unwrap();
        assert_eq!(["Acme Ltd", "Reply-To: help@", "vault"].map(|part| text.matches(part).count()), [1, 1, 0]);
        assert_eq!(mail.recipients, ["jo@example.com", "log@vault.example"]);
    }
}

#[tokio::test]
async fn no_rule_allows_a_repeat_of_what_a_person_has_just_rejected() {
    let (_node, team) = start().await;
    let request = draft(json!({}));
    let first = team.agent.propose(&request).await;
    team.reviewer.act("reject", &first, &[]).await;
    team.apply_policy(
        "[[rules]]\nname = 'Customers'\nkind = 'email.send'\nrecipient_domain = ['example.com']\ndecision = 'allow'",
    )
    .await;
    let repeat = team.agent.propose(&request).await;
    assert_eq!((&repeat["status"], &repeat["warnings"][0]["code"]), (&json!("pending"), &json!("rejected_before")));
    assert!(team.reviewer.review_page(&repeat).await.contains("The same thing has been rejected before."));
    assert_eq!(team.agent.outcome(&team.agent.propose(&draft(json!({}))).await).await, "succeeded");
}

#[tokio::test]
async fn a_wrong_method_is_answered_with_the_right_one() {
    let (_node, team) = start().await;
    let answer = team.agent.about("GET", &team.agent.propose(&draft(json!({}))).await, "/cancel").await;
    assert_eq!((&answer.json()["status"], answer.header("allow")), (&json!(405), "POST"));
}

#[tokio::test]
async fn a_keyed_repeat_finds_its_proposal_after_the_signature_has_changed_or_the_upload_has_expired() {
    let (_node, team) = start().await;
    let upload = Answer::to(team.agent.request("POST", "/v1/uploads").body("notes")).await.json();
    let request = draft(json!({"arguments": {"attachments": [{"filename": "a.txt", "upload_id": upload["id"]}]}}));
    let post = async |request| {
        Answer::to(team.agent.request("POST", "/v1/proposals").header("idempotency-key", "k").json(request)).await
    };
    let first = post(&request).await.json()["id"].clone();
    team.run(&["sender", "add", SENDER, "--url", &team.relay.url, "--signature", "Acme Ltd"]).await;
    assert_eq!(post(&request).await.json()["id"], first);
    team.installation.sql("update uploads set expires_at = now()").await;
    assert_eq!(post(&request).await.json()["id"], first);
    assert_eq!(post(&draft(json!({}))).await.status, 422);
}

#[tokio::test]
async fn a_mail_that_is_proposed_again_goes_to_todays_archive() {
    let (_node, team) = start().await;
    let archive =
        async |address| team.run(&["sender", "add", SENDER, "--url", &team.relay.url, "--archive", address]).await;
    archive("old@vault.example").await;
    let first = team.agent.propose(&draft(json!({}))).await;
    team.agent.about("POST", &first, "/cancel").await;
    archive("new@vault.example").await;
    team.reviewer.act("propose-again", &first, &[]).await;
    let second = team.agent.read(&json!({"id": team.agent.read(&first).await["superseded_by"]})).await;
    team.reviewer.approve(&second).await;
    team.agent.outcome(&second).await;
    assert_eq!(team.relay.received()[0].recipients, ["jo@example.com", "new@vault.example"]);
}

#[tokio::test]
async fn an_upload_that_is_erased_while_it_arrives_leaves_no_bytes() {
    use tokio::io::{AsyncReadExt, AsyncWriteExt};
    let (node, team) = start().await;
    let built = team.agent.request("POST", "/").build().unwrap();
    let key = built.headers()["authorization"].to_str().unwrap();
    let head = format!("POST /v1/uploads HTTP/1.1\r\nhost: x\r\nauthorization: {key}\r\ncontent-length: 2\r\n\r\na");
    let mut socket = tokio::net::TcpStream::connect(node.url.trim_start_matches("http://")).await.unwrap();
    socket.write_all(head.as_bytes()).await.unwrap();
    let count = async |table| team.installation.value(&format!("select count(*) from {table}")).await;
    countersign_testkit::eventually("it begins", async || (count("uploads").await == "1").then_some(())).await;
    team.installation.sql("delete from uploads").await;
    socket.write_all(b"b").await.unwrap();
    let mut status = [0; 12];
    socket.read_exact(&mut status).await.unwrap();
    assert_eq!((&status, count("chunks").await.as_str()), (b"HTTP/1.1 409", "0"));
}

#[tokio::test]
async fn a_draft_that_cannot_be_approved_says_so_and_a_repeat_does_not_return_it() {
    let ((_node, team), request) = (start().await, draft(json!({})));
    let first = team.agent.propose(&request).await;
    assert_eq!(first["out_of_date"], Value::Null);
    team.try_run(&["sender", "add", SENDER, "--url", &team.relay.url, "--password-stdin"], "new").await.unwrap();
    assert_eq!(team.agent.read(&first).await["out_of_date"]["code"], "connection_changed");
    assert_ne!(team.agent.propose(&request).await["id"], first["id"]);
}

#[tokio::test]
async fn a_misspelt_or_repeated_filter_is_refused() {
    let (_node, team) = start().await;
    for query in ["staus=failed", "status=pending&status=approved"] {
        assert_eq!(Answer::to(team.agent.request("GET", &format!("/v1/proposals?{query}"))).await.status, 422);
    }
}
