//! An approval covers one exact action, once, while its conditions hold.

use countersign_testkit::{SENDER, Team, draft};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::{id, start};

#[tokio::test]
async fn the_approved_bytes_are_sent_once_and_bcc_stays_out_of_them() {
    let (node, team) = start().await;
    let arguments = json!({"bcc": "quiet@example.org", "text": "Private words\n.\nend", "attachments": [{"filename": "a.txt", "text": "x"}]});
    let proposal = team.approved(&draft(json!({"arguments": arguments}))).await;
    team.reviewer.approve(&proposal).await;
    let result = team.agent.reaches(&proposal, "succeeded").await["result"].clone();
    let (payload, mails) = (team.agent.about("GET", &proposal, "/payload").await.bytes, team.relay.received());
    assert_eq!(hex::encode(Sha256::digest(&payload)), proposal["payload_sha256"]);
    let (date, rest) = str::from_utf8(&mails[0].data).unwrap().split_once("\r\n").unwrap();
    assert_eq!((mails.len(), date.starts_with("Date: "), rest.as_bytes()), (1, true, &payload[..]));
    assert_eq!(mails[0].recipients, ["jo@example.com", "quiet@example.org"]);
    assert!(!rest.contains("quiet@") && rest.contains(result["message_id"].as_str().unwrap()));
    assert_eq!(result["reply"], "250 queued as 1");
    assert!(["Private words", "jo@example.com", &team.agent.key].iter().all(|private| !node.log().contains(private)));
}

#[tokio::test]
async fn a_changed_recipient_needs_a_new_approval() {
    let (_node, team) = start().await;
    let first = team.approved_and_paused(&draft(json!({}))).await;
    let second =
        team.agent.propose(&draft(json!({"arguments": {"to": "other@example.org"}, "supersedes": first["id"]}))).await;
    let old_digest = json!({"id": second["id"], "digest": first["digest"]});
    assert_eq!(team.reviewer.act("approve", &old_digest, &[]).await.status, 409);
    team.run(&["resume"]).await;
    assert_eq!(team.agent.outcome(&first).await, "superseded: replaced");
    assert_eq!(team.agent.read(&second).await["status"], "pending");
    team.reviewer.approve(&second).await;
    team.agent.reaches(&second, "succeeded").await;
    assert_eq!(
        team.relay.received().iter().map(|mail| mail.recipients.concat()).collect::<Vec<_>>(),
        ["other@example.org"]
    );
    assert_eq!(team.agent.submit(&draft(json!({"supersedes": second["id"]}))).await.status, 409);
}

#[tokio::test]
async fn an_approval_fails_once_what_it_rested_on_has_gone() {
    let (node, _) = start().await;
    for (change, outcome) in [
        ("member", "invalidated: approver_revoked"),
        ("target", "invalidated: target_changed"),
        ("sender", "invalidated: connection_changed"),
        ("policy", "invalidated: policy_changed"),
        ("time", "expired: time_ran_out"),
    ] {
        let team = Team::on(&node).await;
        let terms = json!({"target": {"id": "ticket:1", "revision": "1"}, "expires_in": if change == "time" { 3 } else { 600 }});
        let proposal = team.approved_and_paused(&draft(terms)).await;
        match change {
            "member" => {
                team.run(&["member", "remove", &team.address("ana")]).await;
                team.add_member("ana", "reviewer").await;
            }
            "target" => _ = team.add_agent("desk", "report-targets").await.report("ticket:1", "2").await,
            "sender" => {
                _ = team
                    .try_run(&["sender", "add", SENDER, "--url", &team.relay.url, "--password-stdin"], "another")
                    .await
                    .unwrap()
            }
            "policy" => team.apply_policy("[[rules]]\nname = 'no'\ndecision = 'deny'").await,
            _ => _ = team.agent.reaches(&proposal, "expired").await,
        }
        team.run(&["resume"]).await;
        assert_eq!((team.agent.outcome(&proposal).await.as_str(), team.relay.received().len()), (outcome, 0));
        assert!(
            team.add_member("ben", "auditor").await.get("/checking").await.text().contains(id(&proposal)),
            "{change}"
        );
    }
}

#[tokio::test]
async fn revoking_or_pausing_an_agent_stops_only_its_own_work() {
    let (_node, team) = start().await;
    let [paused, other] = [team.add_agent("paused", "propose").await, team.add_agent("other", "propose").await];
    let (revoked, waiting) =
        (team.approved_and_paused(&draft(json!({}))).await, paused.propose(&draft(json!({}))).await);
    let free = other.propose(&draft(json!({}))).await;
    for proposal in [&waiting, &free] {
        team.reviewer.approve(proposal).await;
    }
    for command in [&["agent", "revoke", "writer"][..], &["pause", "--agent", "paused"], &["resume"]] {
        team.run(command).await;
    }
    assert_eq!(other.outcome(&free).await, "succeeded");
    assert_eq!(
        team.installation.value(&format!("select reason_code from states where id = '{}'", id(&revoked))).await,
        "agent_revoked"
    );
    assert_eq!((paused.read(&waiting).await["status"].as_str(), team.relay.received().len()), (Some("approved"), 1));
    team.run(&["resume", "--agent", "paused"]).await;
    assert_eq!(paused.outcome(&waiting).await, "succeeded");
}

#[tokio::test]
async fn an_undone_approval_sends_nothing_until_it_is_given_again() {
    let (_node, team) = start().await;
    let proposal = team.approved_and_paused(&draft(json!({}))).await;
    team.reviewer.act("undo", &proposal, &[]).await;
    team.run(&["resume"]).await;
    team.agent.reaches(&team.approved(&draft(json!({}))).await, "succeeded").await;
    assert_eq!(
        (team.agent.read(&proposal).await["status"].as_str(), team.relay.received().len()),
        (Some("pending"), 1)
    );
    team.reviewer.approve(&proposal).await;
    team.agent.reaches(&proposal, "succeeded").await;
    assert!(team.reviewer.act("undo", &proposal, &[]).await.header("location").contains("late=true"));
}

#[tokio::test]
async fn an_edit_voids_earlier_votes_and_its_editor_is_no_part_of_a_quorum() {
    let (_node, team) = start().await;
    let [ben, cat] = [team.add_member("ben", "reviewer").await, team.add_member("cat", "reviewer").await];
    team.apply_policy("approvals = 2").await;
    let original = team.approved(&draft(json!({}))).await;
    ben.act(
        "save-edit",
        &original,
        &[("edit[to]", "jo@example.com"), ("edit[subject]", "Fixed"), ("edit[text]", "Better\r\nwords")],
    )
    .await;
    let edited = team.agent.read(&json!({"id": team.agent.read(&original).await["superseded_by"]})).await;
    assert_eq!(ben.act("approve", &edited, &[]).await.status, 403);
    cat.approve(&edited).await;
    assert_eq!(team.agent.read(&edited).await["status"], "pending");
    team.reviewer.approve(&edited).await;
    assert_eq!(team.agent.outcome(&edited).await, "succeeded");
    assert_eq!(team.agent.about("GET", &edited, "/arguments").await.json()["text"], "Better\nwords");
}
