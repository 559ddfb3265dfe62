//! The audit trail against someone who owns the database.

use countersign_testkit::{Team, draft, eventually};
use serde_json::{Value, json};

use crate::{id, start};

async fn verify(team: &Team, text: &str, more: &[&str]) -> Result<String, String> {
    let (installation, key) = (&team.installation, team.installation.run(&["audit", "key"], "").await.unwrap());
    let offline = installation.clone().with("DATABASE_URL", "postgres://127.0.0.1:1/none");
    offline.run(&[&["audit", "verify", &installation.file(text), "--public-key", &key], more].concat(), "").await
}

async fn with_one_mail() -> (countersign_testkit::Node, Team, Value, String) {
    let (node, team) = start().await;
    let proposal = team.approved(&draft(json!({}))).await;
    team.agent.outcome(&proposal).await;
    let export = team.run(&["audit", "export"]).await;
    (node, team, proposal, export)
}

#[tokio::test]
async fn a_sealed_row_that_is_edited_deleted_or_reordered_is_named_by_its_line() {
    let swap = "update events e set body = (select body from events where type in ('proposal.created', 'proposal.approved') and id <> e.id)
        where type in ('proposal.created', 'proposal.approved')";
    for (harm, first_harmed) in [
        (
            "update events set body = replace(body, 'ana.', 'eve.') where type = 'proposal.approved'",
            "proposal.approved",
        ),
        ("delete from events where type = 'proposal.executing'", "proposal.executing"),
        (swap, "proposal.created"),
    ] {
        let (_node, team, _, export) = with_one_mail().await;
        assert!(verify(&team, &export, &[]).await.is_ok());
        team.installation.sql(harm).await;
        let line = export.lines().position(|line| line.contains(first_harmed)).unwrap() + 1;
        let fault = verify(&team, &team.run(&["audit", "export"]).await, &[]).await.unwrap_err();
        assert!(fault.contains(&format!("line {line} ")), "{harm}: {fault}");
    }
}

#[tokio::test]
async fn a_forged_or_edited_event_is_never_sealed_and_an_inserted_row_is_found() {
    let (node, team, ..) = with_one_mail().await;
    drop(node);
    team.run(&["agent", "add", "original"]).await;
    team.installation.sql(
        "update events set body = replace(body, 'original', 'forged') where body like '%original%';
         with forged as (insert into events select tenant_id, gen_random_uuid(), proposal_id, type, actor, replace(body, 'ana.', 'forged.'), mac
                         from events where type = 'proposal.approved' returning tenant_id, id)
         insert into unsealed select tenant_id, id, array[id] from forged",
    )
    .await;
    let export = team.run(&["audit", "export"]).await;
    assert!(
        !export.contains("forged")
            && export.contains("audit.events_refused")
            && verify(&team, &export, &[]).await.is_ok()
    );
    let report = team.installation.command(&["doctor"]).output().await.unwrap();
    assert!(
        !report.status.success()
            && String::from_utf8(report.stdout).unwrap().contains("2 of its rows are not in the audit trail")
    );
}

#[tokio::test]
async fn a_history_that_was_cut_back_fails_against_an_earlier_checkpoint() {
    let (_node, team, _, export) = with_one_mail().await;
    let earlier = team.installation.file(export.lines().last().unwrap());
    assert!(verify(&team, &team.run(&["audit", "export"]).await, &["--checkpoint", &earlier]).await.is_ok());
    team.installation.sql("delete from seals; delete from events").await;
    let rewritten = team.run(&["audit", "export"]).await;
    assert!(verify(&team, &rewritten, &[]).await.is_ok());
    assert!(verify(&team, &rewritten, &["--checkpoint", &earlier]).await.unwrap_err().contains("earlier checkpoint"));
}

/// The first event's transaction is stalled at its commit while a later one is sealed.
#[tokio::test]
async fn events_that_commit_out_of_order_are_all_sealed() {
    let (_node, team) = start().await;
    let stall = "create function stall() returns trigger language plpgsql as $$ begin perform pg_advisory_xact_lock(1); return null; end $$;
        create constraint trigger stall after insert on events initially deferred for each row when (new.type = 'proposal.created') execute function stall()";
    team.installation.sql(stall).await;
    let mut staller = team.installation.connect().await;
    sqlx::raw_sql("select pg_advisory_lock(1)").execute(&mut staller).await.unwrap();
    let (request, overtake) = (draft(json!({})), async {
        let waiting =
            "select count(*) from pg_stat_activity where wait_event = 'advisory' and datname = current_database()";
        eventually("it stalls", async || (team.installation.value(waiting).await == "1").then_some(())).await;
        assert!(!team.run(&["audit", "export"]).await.contains("proposal.created"));
        drop(staller);
    });
    tokio::join!(team.agent.propose(&request), overtake);
    let export = team.run(&["audit", "export"]).await;
    assert!(
        export.find("audit.exported") < export.find("proposal.created") && verify(&team, &export, &[]).await.is_ok()
    );
}

#[tokio::test]
async fn a_bundle_proves_who_approved_which_bytes_and_fails_if_they_were_swapped() {
    let (_node, team, proposal, _) = with_one_mail().await;
    let bundle = team.run(&["audit", "bundle", id(&proposal)]).await;
    let verdict = verify(&team, &bundle, &[]).await.unwrap();
    assert!(
        [proposal["digest"].as_str().unwrap(), &team.address("ana"), "succeeded 1 time"]
            .iter()
            .all(|part| verdict.contains(part)),
        "{verdict}"
    );
    assert!(bundle.contains(r#""roles":["reviewer"]"#) && bundle.contains("250 queued as 1"));
    assert!(verify(&team, &bundle.replace("ana.", "eve."), &[]).await.is_err());
    team.installation.sql("update chunks set bytes = bytes || 'x'::bytea").await;
    assert!(
        verify(&team, &team.run(&["audit", "bundle", id(&proposal)]).await, &[])
            .await
            .unwrap_err()
            .contains("not the ones")
    );
}

#[tokio::test]
async fn retention_erases_only_what_is_old_and_finished() {
    let (node, team, recent, _) = with_one_mail().await;
    let (waiting, finished) =
        (team.agent.propose(&draft(json!({}))).await, team.agent.propose(&draft(json!({}))).await);
    team.agent.about("POST", &finished, "/cancel").await;
    drop(node);
    // An id begins with its time, so these two become years old.
    for (table, column) in [("proposals", "id"), ("contents", "id"), ("states", "id"), ("chunks", "owner_id")] {
        let (waiting, finished) = (id(&waiting), id(&finished));
        team.installation.sql(&format!("update {table} set {column} = overlay({column}::text placing '0170' from 1)::uuid where {column} in ('{waiting}', '{finished}')")).await;
    }
    team.run(&["retention", "--days", "30"]).await;
    let _node = team.installation.serve().await;
    let kept = async || {
        team.installation.value("select string_agg(right(owner_id::text, 12), ' ' order by owner_id) from chunks").await
    };
    let expected = format!("{} {}", &id(&waiting)[24..], &id(&recent)[24..]);
    eventually("the old finished one is erased", async || (kept().await == expected).then_some(())).await;
}
