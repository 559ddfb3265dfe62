//! Signing in, and what keeps a browser and a tenant apart from others.

use countersign_testkit::{Answer, Browser, PASSWORD, Team, draft};
use serde_json::json;

use crate::{id, start};

#[tokio::test]
async fn failed_sign_ins_are_throttled_and_never_say_who_exists() {
    let (node, team) = start().await;
    let (mut browser, mut pages) = (Browser::new(&node.url), Vec::new());
    for email in [team.address("ana"), team.address("zed")] {
        for tries in 1..=11 {
            let answer = browser.sign_in(&email, "not the password").await;
            assert_eq!(answer.status, if tries <= 10 { 422 } else { 429 });
            pages.push(answer.text().replace(&email, ""));
        }
    }
    assert_eq!(pages[..11], pages[11..]);
    assert_eq!(browser.sign_in(&team.address("ana"), PASSWORD).await.status, 429);
}

#[tokio::test]
async fn a_post_from_another_origin_is_refused_and_no_page_can_be_framed() {
    let (_node, team) = start().await;
    let proposal = team.agent.propose(&draft(json!({"arguments": {"html": "<p>Hi</p>", "text": null, "attachments": [{"filename": "a.html", "text": "<script>x()</script>"}]}}))).await;
    for (name, value) in [("origin", "https://other.example"), ("origin", "null"), ("sec-fetch-site", "same-site")] {
        let request = team
            .reviewer
            .request("POST", "/fn/approve")
            .header(name, value)
            .form(&[("id", &proposal["id"].as_str()), ("digest", &proposal["digest"].as_str())]);
        assert_eq!(Answer::to(request).await.status, 403);
    }
    assert_eq!(team.agent.read(&proposal).await["status"], "pending");
    for (rest, start, ancestors) in [
        ("", "default-src 'none'", "'none'"),
        ("/preview", "sandbox", "'self'"),
        ("/files/0", "sandbox", "'none'"),
        ("/files/0/preview", "sandbox", "'none'"),
    ] {
        let answer = team.reviewer.get(&format!("/proposals/{}{rest}", id(&proposal))).await;
        let policy = answer.header("content-security-policy");
        assert!(
            policy.starts_with(start)
                && policy.ends_with(&format!("frame-ancestors {ancestors}"))
                && !policy.contains("allow-scripts"),
            "{rest}: {policy}"
        );
        assert_eq!(answer.header("content-type").starts_with("text/html"), !rest.contains("files"));
    }
}

#[tokio::test]
async fn removal_and_signing_out_end_a_sign_in_at_once() {
    let (_node, team) = start().await;
    let ben = team.add_member("ben", "reviewer").await;
    team.run(&["member", "remove", &team.address("ana")]).await;
    team.add_member("ana", "reviewer").await;
    ben.post("sign-out", &[]).await;
    for browser in [&team.reviewer, &ben] {
        assert_eq!(browser.get("/history").await.header("location"), "/login?next=%2Fhistory");
    }
}

#[tokio::test]
async fn a_password_set_in_one_tenant_opens_no_other() {
    let (node, ours) = start().await;
    let (theirs, proposal, email) =
        (Team::on(&node).await, ours.agent.propose(&draft(json!({}))).await, ours.address("ana"));
    theirs
        .try_run(&["member", "add", &email, "--role", "admin", "--password-stdin"], "chosen by their admin")
        .await
        .unwrap();
    let mut intruder = Browser::new(&node.url);
    intruder.sign_in(&email, "chosen by their admin").await;
    intruder.post("switch-tenant", &[("tenant", &ours.id().await), ("next", "/")]).await;
    assert_eq!(intruder.get(&format!("/proposals/{}", id(&proposal))).await.status, 404);
}

#[tokio::test]
async fn a_role_that_is_given_back_revives_no_approval() {
    let (_node, team) = start().await;
    let (admin, proposal) = (team.add_member("root", "admin").await, team.approved_and_paused(&draft(json!({}))).await);
    for role in ["auditor", "reviewer"] {
        assert_eq!(
            admin
                .post("change-member", &[("email", &team.address("ana")), ("roles[0]", role), ("groups", "")])
                .await
                .status,
            303
        );
    }
    assert_eq!(
        admin.post("remove-member", &[("email", &team.address("root"))]).await.status,
        409,
        "the last admin stays"
    );
    team.run(&["resume"]).await;
    assert_eq!(team.agent.outcome(&proposal).await, "invalidated: approver_revoked");
}

#[tokio::test]
async fn a_seat_ends_after_seven_days_even_in_a_newer_session() {
    let (_node, team) = start().await;
    let age =
        "update sessions set data = jsonb_set(data::jsonb, '{seats,0,since}', to_jsonb(now() - interval '8 days'))";
    assert_eq!(team.reviewer.get("/history").await.status, 200);
    team.installation.sql(age).await;
    assert_eq!(team.reviewer.get("/history").await.status, 303);
}

#[tokio::test]
async fn what_was_handed_to_a_member_who_leaves_goes_back_to_everyone() {
    let (_node, team) = start().await;
    team.add_member("ben", "reviewer").await;
    let ben = team.installation.value("select id from members where email like 'ben.%'").await;
    let proposal = team.agent.propose(&draft(json!({}))).await;
    team.reviewer.act("hand-over", &proposal, &[("to", &ben)]).await;
    assert_eq!(team.reviewer.get("/next").await.header("location"), "/");
    team.run(&["member", "remove", &team.address("ben")]).await;
    assert!(team.reviewer.get("/next").await.header("location").contains(id(&proposal)));
}
