//! TLS, AUTH, XOAUTH2, Resend and the address guard. The providers are stand-ins that follow their documentation.

use countersign_testkit::{Call, Endpoint, Relay, SENDER, Security, Team, draft, eventually};
use serde_json::{Value, json};

use crate::{installation, start};

async fn send(team: &Team) -> String {
    team.agent.outcome(&team.approved(&draft(json!({}))).await).await
}

#[tokio::test]
async fn mail_goes_over_verified_tls_with_auth_on_a_kept_connection() {
    let plain = installation().await;
    let relays = [Relay::start(Security::Starttls).await, Relay::start(Security::Implicit).await];
    let roots = plain.file(relays.iter().map(|relay| relay.certificate.as_str()).collect::<String>());
    let node = plain.with("SSL_CERT_FILE", &roots).serve().await;
    let team = Team::on(&node).await;
    let use_relay = async |url: &str, password: &str| {
        team.try_run(&["sender", "add", SENDER, "--url", url, "--password-stdin"], password).await.unwrap()
    };
    for relay in &relays {
        use_relay(&relay.url, "hunter2\n").await;
        assert_eq!([send(&team).await, send(&team).await], ["succeeded"; 2]);
        assert_eq!(
            (relay.received()[1].login.as_deref(), relay.script.lock().connections),
            (Some("\0support@acme.example\0hunter2"), 1)
        );
    }
    let (untrusted, without_tls) = (Relay::start(Security::Starttls).await, team.relay.url.replace("?tls=none", ""));
    for (url, password, step) in
        [(&relays[0].url, "wrong", "Signing in"), (&untrusted.url, "x", "STARTTLS"), (&without_tls, "x", "STARTTLS")]
    {
        use_relay(url, password).await;
        assert!(team.try_run(&["sender", "test", SENDER], "").await.unwrap_err().contains(step), "{url}");
    }
}

#[tokio::test]
async fn xoauth2_refreshes_its_token_and_keeps_a_rotated_refresh_token() {
    let (_node, team) = start().await;
    let tokens = Endpoint::start(|call, before| match call.body.contains(&format!("refresh_token=r{}", before.len())) {
        true => (200, json!({"access_token": format!("a{}", before.len()), "refresh_token": format!("r{}", before.len() + 1), "expires_in": 1})),
        false => (400, json!({"error": "invalid_grant"})),
    })
    .await;
    let oauth = [
        "--oauth-token-url",
        &tokens.url("/token"),
        "--oauth-client-id",
        "app",
        "--password-stdin",
        "--refresh-token-stdin",
    ];
    team.try_run(&[&["sender", "add", SENDER, "--url", &team.relay.url][..], &oauth].concat(), "shh\nr0\n")
        .await
        .unwrap();
    let sealed = async || team.installation.value("select sealed from secrets").await;
    let before = sealed().await;
    team.relay.script.lock().answers.push_back("drop");
    assert_eq!([send(&team).await, send(&team).await], ["unknown: no_answer", "succeeded"]);
    assert_eq!(team.relay.received()[1].login.as_deref(), Some("user=support@acme.example\x01auth=Bearer a1\x01\x01"));
    assert!(tokens.calls()[0].body.contains("grant_type=refresh_token&client_id=app&client_secret=shh"));
    eventually("the new refresh token is stored", async || (sealed().await != before).then_some(())).await;
}

#[tokio::test]
async fn a_test_keeps_its_new_refresh_token_and_a_new_client_secret_keeps_it_too() {
    let (_node, team) = start().await;
    let tokens = Endpoint::start(|_, _| (200, json!({"access_token": "a", "refresh_token": "renewed"}))).await;
    let url = tokens.url("/token");
    let add =
        ["sender", "add", SENDER, "--url", &team.relay.url, "--oauth-token-url", &url, "--oauth-client-id", "app"];
    team.try_run(&[&add[..], &["--password-stdin", "--refresh-token-stdin"]].concat(), "old\nfirst\n").await.unwrap();
    team.run(&["sender", "test", SENDER]).await;
    team.try_run(&[&add[..], &["--password-stdin"]].concat(), "new\n").await.unwrap();
    team.run(&["sender", "test", SENDER]).await;
    assert!(tokens.calls()[1].body.ends_with("client_secret=new&refresh_token=renewed"));
}

#[tokio::test]
async fn a_new_token_that_the_relay_refuses_fails_the_mail() {
    let (_node, team) = start().await;
    let tokens = Endpoint::start(|_, _| (200, json!({"access_token": "wrong"}))).await;
    let oauth = ["--oauth-token-url", &tokens.url("/token"), "--oauth-client-id", "app", "--password-stdin"];
    team.try_run(&[&["sender", "add", SENDER, "--url", &team.relay.url][..], &oauth].concat(), "shh").await.unwrap();
    assert_eq!(send(&team).await, "failed: provider_refused");
}

#[tokio::test]
async fn a_new_address_does_not_drop_the_stored_secret_unnoticed() {
    let ((_node, team), other) = (start().await, Relay::start(Security::None).await);
    team.try_run(&["sender", "add", SENDER, "--url", &team.relay.url, "--password-stdin"], "hunter2").await.unwrap();
    let refusal = team.try_run(&["sender", "add", SENDER, "--url", &other.url], "").await.unwrap_err();
    assert!(refusal.contains("not carried over"));
}

/// Takes each first request and answers it with a 500, then answers a repeat of its key with the first result.
fn resend(call: &Call, before: &[Call]) -> (u16, Value) {
    let first = before.iter().find(|earlier| earlier.header("idempotency-key") == call.header("idempotency-key"));
    match first {
        _ if call.header("authorization") != "Bearer re_key" || call.header("user-agent").is_empty() => {
            (403, json!({"name": "validation_error"}))
        }
        Some(first) if first.body != call.body => (409, json!({"name": "invalid_idempotent_request"})),
        Some(_) => (200, json!({"id": "mail-1"})),
        None => (500, json!({"name": "application_error"})),
    }
}

async fn uncertain_at_resend(team: &Team) -> (Endpoint, Value) {
    let provider = Endpoint::start(resend).await;
    team.try_run(
        &["sender", "add", SENDER, "--url", &format!("resend://{}?tls=none", provider.address), "--password-stdin"],
        "re_key",
    )
    .await
    .unwrap();
    let proposal = team.approved(&draft(json!({}))).await;
    assert_eq!(team.agent.outcome(&proposal).await, "unknown: no_answer");
    (provider, proposal)
}

#[tokio::test]
async fn an_uncertain_resend_settles_by_itself_under_the_same_key() {
    let (_node, team) = start().await;
    let (provider, proposal) = uncertain_at_resend(&team).await;
    assert_eq!(team.agent.reaches(&proposal, "succeeded").await["result"]["provider_id"], "mail-1");
    let payload = team.agent.about("GET", &proposal, "/payload").await.text();
    assert_eq!(provider.calls().iter().map(|call| call.body.as_str()).collect::<Vec<_>>(), [&payload; 2]);
}

#[tokio::test]
async fn a_replay_is_a_send_so_it_waits_for_every_check_and_for_the_window() {
    let (node, _) = start().await;
    for (change, why) in [("revoke", "lost the right"), ("age", "Too long")] {
        let team = Team::on(&node).await;
        let (provider, proposal) = uncertain_at_resend(&team).await;
        team.run(&["pause"]).await;
        match change {
            "revoke" => _ = team.run(&["member", "remove", &team.address("ana")]).await,
            // The mark of the last claim goes too, or the changed time would look like a restore.
            _ => {
                let installation = team.installation.value("select id from installation").await;
                std::fs::write(team.installation.data_dir().join(format!("last-claim-{installation}")), "").unwrap();
                team.installation.sql("update attempts set started_at = now() - interval '23.5 hours'").await;
            }
        }
        team.run(&["resume"]).await;
        let gave_up = async || {
            Some(team.agent.read(&proposal).await)
                .filter(|now| now["reason"]["message"].as_str().is_some_and(|words| words.contains(why)))
        };
        assert_eq!((eventually(why, gave_up).await["status"].as_str(), provider.calls().len()), (Some("unknown"), 1));
    }
}

#[tokio::test]
async fn nothing_reaches_loopback_unless_the_operator_allows_it_for_that_use() {
    let (node, team) = start().await;
    let (receiver, proposal) =
        (Endpoint::start(|_, _| (200, Value::Null)).await, team.approved_and_paused(&draft(json!({}))).await);
    team.run(&["webhook", "add", &receiver.url("/").replace("127.0.0.1", "localhost")]).await;
    drop(node);
    let guarded = Team {
        installation: team.installation.clone().with("COUNTERSIGN_ALLOW_NETWORKS", "connection=127.0.0.0/8"),
        ..team.clone()
    };
    for command in
        [&["sender", "add", "b@acme.example", "--url", &team.relay.url][..], &["webhook", "add", &receiver.url("/")]]
    {
        assert!(guarded.try_run(command, "").await.unwrap_err().contains("COUNTERSIGN_ALLOW_NETWORKS"));
    }
    let (node, mut agent) = (guarded.installation.serve().await, team.agent.clone());
    agent.url.clone_from(&node.url);
    team.run(&["resume"]).await;
    assert_eq!(agent.outcome(&proposal).await, "failed: provider_refused");
    let refused = "select count(*) from deliveries where last_answer like '%COUNTERSIGN_ALLOW_NETWORKS%'";
    eventually("the webhook is refused", async || (team.installation.value(refused).await == "1").then_some(())).await;
    assert_eq!((team.relay.script.lock().connections, receiver.calls().len()), (0, 0));
}
