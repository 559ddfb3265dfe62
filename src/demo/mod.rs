//! A seeded tenant whose mail goes, over real SMTP, to a mailbox in this process.

mod drafts;
mod relay;
mod targets;

use std::time::Duration;

use anyhow::Result;
use countersign_app::Mailbox;
use countersign_domain::{
    authority::{Role, Scope},
    status::Status,
};
use countersign_server::{
    Error, Gateway,
    auth::Admin,
    gateway::{NewMember, NewSender},
};
use rand::distr::{Alphanumeric, SampleString};
use serde_json::json;
use tokio::net::TcpListener;

use crate::{
    installation::Installation,
    serve::{Serve, bind},
};

const TENANT: &str = "demo";
const SENDER: &str = "support@acme.example";
const YOU: &str = "you@acme.example";
const COLLEAGUE: &str = "lead@acme.example";
const AGENT: &str = "support-agent";

pub async fn run(serve: Serve, mut installation: Installation) -> Result<()> {
    if installation.data_dir.is_none() {
        // Many a shell has a DATABASE_URL that was meant for another program.
        if installation.database_url.take().is_some() {
            eprintln!("The demo keeps a database of its own. It uses DATABASE_URL only together with --data-dir.");
        }
        installation.data_dir = Some(installation.folder()?.with_file_name("countersign-demo"));
    }
    installation.allow_networks.extend("sender=127.0.0.1 connection=127.0.0.1".parse().map_err(anyhow::Error::msg)?);
    let (server, folder) = (serve.bind(&mut installation).await?, installation.folder()?);
    installation
        .with(async |opened| {
            let (gateway, mailbox) = (&opened.gateway, Mailbox::default());
            if let Some(other) = gateway.tenant_names().await?.into_iter().find(|name| name != TENANT) {
                anyhow::bail!("this installation has the tenant {other}, so it is no place for the demo. Give the demo a --data-dir of its own, and no DATABASE_URL");
            }
            let admin = match gateway.operator(TENANT).await {
                Err(Error::NotFound(_)) => gateway.add_tenant(TENANT).await.and(gateway.operator(TENANT).await),
                found => found,
            }?;
            tokio::spawn(relay::run(add_sender(gateway, &admin).await?, mailbox.clone()));
            let password = add_members(gateway, &admin).await?;
            let key = new_key(gateway, &admin, AGENT, Scope::Propose).await?;
            let _database = targets::start(gateway, &admin, &folder).await?;
            seed(gateway, &admin, &key).await?;
            println!(
                "{}\nIts data is in {}. Press Ctrl-C to stop.",
                welcome(gateway, &password, &key),
                folder.display()
            );
            server.run(opened, Some(mailbox)).await
        })
        .await
}

/// Listens on the port of the last run where it can, so that waiting drafts stay valid.
async fn listen_again(last_port: Option<u16>) -> Result<TcpListener> {
    match bind(&format!("127.0.0.1:{}", last_port.unwrap_or(0))).await {
        Err(_) => bind("127.0.0.1:0").await,
        bound => bound,
    }
}

async fn add_sender(gateway: &Gateway, admin: &Admin) -> Result<TcpListener> {
    let known = admin.tenant.sender_with(SENDER);
    let listener = listen_again(known.map(|sender| sender.relay.port)).await?;
    let sender = NewSender {
        address: format!("Acme Support <{SENDER}>"),
        url: format!("smtp://{}?tls=none", listener.local_addr()?),
        ..known.map(NewSender::of).unwrap_or_default()
    };
    gateway.save_sender(admin, &sender, None, None).await?;
    Ok(listener)
}

fn random_password() -> String {
    Alphanumeric.sample_string(&mut rand::rng(), 16)
}

/// Only hashes are stored, so each run makes a new password.
async fn add_members(gateway: &Gateway, admin: &Admin) -> Result<String> {
    let password = random_password();
    for (email, roles) in [(YOU, vec![Role::Reviewer, Role::Admin]), (COLLEAGUE, vec![Role::Reviewer])] {
        let member = NewMember { email: email.to_owned(), roles, groups: vec!["security".to_owned()] };
        match admin.tenant.member_with(email) {
            Some(_) => gateway.set_password(admin, email, password.as_str().into()).await?,
            None => gateway.add_member(admin, member, password.as_str().into()).await?,
        }
    }
    Ok(password)
}

async fn new_key(gateway: &Gateway, admin: &Admin, name: &str, scope: Scope) -> Result<String> {
    Ok(match admin.tenant.agent_named(name) {
        Some(_) => gateway.rotate_agent_key(admin, name, Duration::ZERO).await?.0,
        None => gateway.add_agent(admin, name, scope).await?.0,
    })
}

/// Fills the queue, whenever it is empty, as an agent and a helpdesk would.
async fn seed(gateway: &Gateway, admin: &Admin, key: &str) -> Result<()> {
    let agent = gateway.agent_with_key(key).await?;
    if !gateway.own_proposals(&agent, Some(Status::Pending), None, 1).await?.proposals.is_empty() {
        return Ok(());
    }
    let helpdesk = gateway.agent_with_key(&new_key(gateway, admin, "helpdesk", Scope::ReportTargets).await?).await?;
    let report = async |id: &str, revision: &str| {
        gateway.report_target(&helpdesk, id.to_owned(), json!({"revision": revision})).await
    };
    for request in drafts::mails() {
        if let Some((id, revision)) = request["target"]["id"].as_str().zip(request["target"]["revision"].as_str()) {
            report(id, revision).await?;
        }
        gateway.propose(&agent, request, 0, None).await?;
    }
    for request in drafts::operations() {
        // What an earlier run has carried out no longer fits its target.
        match gateway.propose(&agent, request, 0, None).await {
            Ok(_) | Err(Error::Invalid(_)) => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(report(drafts::ANSWERED_AGAIN, "4").await?)
}

fn welcome(gateway: &Gateway, password: &str, key: &str) -> String {
    let link = |path| gateway.settings.link(path);
    let request = r#"{"kind": "email.send", "arguments": {"to": "jo@example.com", "subject": "Your parcel is on its way", "text": "Hi Jo,\n\nIt left our warehouse this morning.\n\nAcme Support"}}"#;
    format!(
        "
Countersign demo

  Open      {home}
  Email     {YOU}
  Password  {password}

To see two reviewers at once, sign in as {COLLEAGUE} in another browser, with the same password.
Each start makes a new password and key. For commands, the tenant is `{TENANT}`.
Propose an email, as an agent would:

  curl -s {api} -H 'Authorization: Bearer {key}' -H 'Content-Type: application/json' -d '{request}'

Open the review_url in the answer, approve it, and read the mail at {mailbox}",
        home = link("/"),
        api = link("/v1/proposals"),
        mailbox = link("/mailbox"),
    )
}
