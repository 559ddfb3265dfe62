//! Someone who can write the database, and lacks the keys.

use countersign_domain::{
    digest::Digest,
    proposal::{Kind, Origin, Proposal},
};
use countersign_testkit::{SENDER, Team, draft};
use serde_json::{Value, json};

use crate::{id, start};

/// Swaps a word in the payload, then works out every hash again, in the approval too.
async fn rewrite(team: &Team, proposal: &Value) {
    let (db, id) = (&team.installation, id(proposal));
    let payload = team.agent.about("GET", proposal, "/payload").await.text().replace("Hello", "Howdy");
    let column = async |name: &str| {
        db.value(&format!("select {name} from proposals join contents using (tenant_id, id) where id = '{id}'")).await
    };
    let stored = Proposal {
        tenant: column("tenant_id").await.parse().unwrap(),
        id: id.parse().unwrap(),
        kind: Kind::EmailSend,
        agent: column("agent_id").await.parse().unwrap(),
        connection: column("connection_id").await.parse().unwrap(),
        connection_version: 1,
        envelope_sha256: column("encode(sha256(envelope), 'hex')").await.parse().unwrap(),
        payload_sha256: column("encode(payload_sha256, 'hex')").await.parse().unwrap(),
        target: None,
        created_at: Default::default(),
        expires_at: proposal["expires_at"].as_str().unwrap().parse().unwrap(),
        digest: Digest::default(),
        origin: Origin::Agent,
        predecessor: None,
        editors: Vec::new(),
    };
    assert_eq!(stored.digest_for(stored.payload_sha256).to_string(), proposal["digest"], "the forger knows the recipe");
    let (hash, bytes) = (Digest::of(&payload), hex::encode(&payload));
    let digest = stored.digest_for(hash);
    db.sql(&format!(
        r"update chunks set bytes = '\x{bytes}' where owner_id = '{id}';
          update proposals set payload_sha256 = '\x{hash}', digest = '\x{digest}' where id = '{id}';
          update approvals set digest = '\x{digest}' where proposal_id = '{id}'"
    ))
    .await;
}

#[tokio::test]
async fn altered_bytes_are_not_sent_even_with_their_hashes_recomputed() {
    let (_node, team) = start().await;
    let mut proposals = Vec::new();
    for _ in 0..3 {
        proposals.push(team.approved_and_paused(&draft(json!({}))).await);
    }
    rewrite(&team, &proposals[0]).await;
    let (payload, envelope) = (id(&proposals[1]), id(&proposals[2]));
    team.installation.sql(&format!(
        "update chunks set bytes = bytes || 'Injected'::bytea where owner_id = '{payload}';
         update contents set envelope = convert_to(replace(convert_from(envelope, 'utf8'), 'jo@', 'spy@'), 'utf8') where id = '{envelope}'"
    ))
    .await;
    let page = team.reviewer.review_page(&proposals[1]).await;
    assert!(page.contains("not what was proposed") && !page.contains("Injected"));
    team.run(&["resume"]).await;
    for proposal in &proposals {
        assert_eq!(team.agent.outcome(proposal).await, "invalidated: payload_mismatch");
    }
    assert_eq!(team.relay.received().len(), 0);
}

#[tokio::test]
async fn an_approval_cannot_be_made_up_or_moved_to_another_proposal_or_tenant() {
    let (node, team) = start().await;
    let (other, real) = (Team::on(&node).await, team.approved_and_paused(&draft(json!({}))).await);
    let (bare, copied, foreign) = (
        team.agent.propose(&draft(json!({}))).await,
        team.agent.propose(&draft(json!({}))).await,
        other.agent.propose(&draft(json!({}))).await,
    );
    team.installation.sql(&format!(
        "insert into approvals select p.tenant_id, p.id, (select id from members where tenant_id = p.tenant_id), p.digest, a.at, a.has_passkey, a.mac
             from proposals p, approvals a where p.id in ('{}', '{}') and a.proposal_id = '{}';
         update states set status = 'approved', due_at = now()",
        id(&copied), id(&foreign), id(&real)
    ))
    .await;
    team.run(&["resume"]).await;
    for (agent, proposal) in [(&team.agent, &bare), (&team.agent, &copied), (&other.agent, &foreign)] {
        assert_eq!(agent.outcome(proposal).await, "invalidated: payload_mismatch");
    }
    assert_eq!(team.agent.outcome(&real).await, "succeeded");
    assert_eq!((team.relay.received().len(), other.relay.received().len()), (1, 0));
}

#[tokio::test]
async fn secrets_are_not_in_the_database_and_cannot_be_redirected() {
    let (node, team) = start().await;
    let (secret, thief) = ("the relay password", Team::on(&node).await.relay);
    team.try_run(&["sender", "add", SENDER, "--url", &team.relay.url, "--password-stdin"], secret).await.unwrap();
    let dump = team.installation.value("select string_agg(query_to_xml('table ' || tablename, false, false, '')::text, '') from pg_tables where schemaname = 'public'").await;
    let sealed = team.installation.value("select encode(sealed, 'escape') from secrets").await;
    assert!(dump.contains(&team.slug) && !sealed.contains(secret));
    assert!([secret, countersign_testkit::PASSWORD, &team.agent.key].iter().all(|private| !dump.contains(private)));

    let proposal = team.approved_and_paused(&draft(json!({}))).await;
    let port = thief.url.split([':', '?']).nth(2).unwrap();
    team.installation
        .sql(&format!("update connections set settings = jsonb_set(settings::jsonb, '{{relay,port}}', '{port}')::text"))
        .await;
    team.run(&["resume"]).await;
    assert_eq!(team.agent.outcome(&proposal).await, "invalidated: connection_changed");
    assert_eq!(thief.script.lock().connections, 0);
}
