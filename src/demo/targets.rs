//! What the demo's other kinds of action act on: a second PostgreSQL, a git repository, an API and an MCP server.

use std::{fs, path::Path, process::Command};

use anyhow::Result;
use axum::{
    Json, Router,
    http::StatusCode,
    response::IntoResponse,
    routing::{get, post},
};
use countersign_server::{Gateway, auth::Admin, gateway::NewConnection};
use serde_json::{Value, json};

use super::{listen_again, random_password};
use crate::{backup::run, postgres::PrivatePostgres};

const CUSTOMERS: &str = "
    create role crm login;
    create role analyst;
    grant create on schema public to crm;
    set role crm;
    create table customers (id int primary key, name text, email text, plan text, balance numeric(10, 2));
    create table notes (id int primary key, customer int references customers on delete cascade, note text);
    insert into customers values
        (1, 'Jo Li', 'jo@example.com', 'basic', 0), (2, 'Priya Nair', 'priya@example.net', 'pro', 12.50),
        (3, 'Tom Weiss', 'tom@example.org', 'lapsed trial', 0), (4, 'Ines Duarte', 'ines@example.org', 'lapsed trial', 0),
        (5, 'Noor Aziz', 'noor@example.com', 'lapsed trial', 0);
    insert into notes values (1, 3, 'Asked about prices in May'), (2, 5, 'Never signed in');";

/// The database stops when the returned value is dropped.
pub async fn start(gateway: &Gateway, admin: &Admin, folder: &Path) -> Result<PrivatePostgres> {
    let last_port = |name| url::Url::parse(&admin.tenant.connection_named(name)?.service()?.url).ok()?.port();
    let connect = async |name: &str, system: &str, url: String, allow: &str, secret: Option<String>| {
        let typed = NewConnection {
            name: name.into(),
            system: system.into(),
            url,
            allow: allow.into(),
            ..NewConnection::default()
        };
        gateway.save_connection(admin, &typed, secret.map(Into::into)).await
    };

    let home = folder.join("crm");
    fs::create_dir_all(&home)?;
    let port = match last_port("crm").filter(|&port| PrivatePostgres::listens_in(&home, port)) {
        Some(left_by_a_kill) => left_by_a_kill,
        None => listen_again(last_port("crm")).await?.local_addr()?.port(),
    };
    let (is_new, database) = (!PrivatePostgres::exists_in(&home), PrivatePostgres::start(&home, Some(port)).await?);
    let sql = |statements: &str| run(database.command("psql").args(["--no-psqlrc", "--command", statements]));
    if is_new {
        sql(CUSTOMERS)?;
    }
    let password = (last_port("crm") != Some(port)).then(random_password);
    password.iter().try_for_each(|password| sql(&format!("alter role crm password '{password}'")))?;
    connect("crm", "", format!("postgres://crm@127.0.0.1:{port}/postgres"), "customers\nnotes", password).await?;

    let listener = listen_again(last_port("billing")).await?;
    let address = listener.local_addr()?;
    tokio::spawn(axum::serve(listener, services()).into_future());
    connect(
        "billing",
        "http",
        format!("http://{address}"),
        "/refunds=spend # Money that has been paid back cannot be called in again.\n/orders=read",
        None,
    )
    .await?;
    connect(
        "helpdesk",
        "mcp",
        format!("http://{address}/mcp"),
        "find_ticket=read\nclose_ticket=edit # The customer is told, even if it is opened again.",
        None,
    )
    .await?;

    match repository(&folder.join("docs")) {
        Ok(url) => _ = connect("docs", "git", url, "notes/", None).await?,
        Err(error) => eprintln!("The demo has no release to show, because git failed: {error}"),
    }
    Ok(database)
}

fn repository(path: &Path) -> Result<String> {
    let git = |arguments: &[&str]| {
        let identity =
            ["-c", "user.name=Acme Docs", "-c", "user.email=docs@acme.example", "-c", "commit.gpgsign=false"];
        run(Command::new("git").args(identity).args(arguments).current_dir(path))
    };
    if !path.join(".git").exists() {
        fs::create_dir_all(path.join("notes"))?;
        fs::write(
            path.join("notes/shipping.md"),
            "# Shipping\n\nWe ship to Europe and North America.\nDelivery takes three to five days.\n",
        )?;
        git(&["init", "--initial-branch=main"])?;
        git(&["add", "."])?;
        git(&["commit", "--message=Describe shipping"])?;
        git(&["config", "receive.denyCurrentBranch", "updateInstead"])?;
    }
    Ok(url::Url::from_file_path(path)
        .map_err(|()| anyhow::anyhow!("{} is not an absolute path", path.display()))?
        .into())
}

fn services() -> Router {
    Router::new()
        .route(
            "/refunds",
            post(async |Json(refund): Json<Value>| {
                Json(json!({"id": "refund-1", "state": "paid", "amount": refund["amount"]}))
            }),
        )
        .route("/orders/{id}", get(async || Json(json!({"total": "84.00", "currency": "EUR", "payments": 2}))))
        .route("/mcp", post(helpdesk))
}

/// As much of an MCP server as the demo needs.
async fn helpdesk(Json(call): Json<Value>) -> impl IntoResponse {
    let tool = |name: &str, description: &str, properties: Value| json!({"name": name, "description": description, "inputSchema": {"type": "object", "required": ["ticket"], "properties": properties}});
    let closing = json!({"ticket": {"type": "integer"}, "resolution": {"type": "string"}, "notify_customer": {"type": "boolean", "default": true}});
    let (key, answer) = match call["method"].as_str().unwrap_or_default() {
        _ if call["id"].is_null() => return StatusCode::ACCEPTED.into_response(),
        "initialize" => (
            "result",
            json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {"name": "helpdesk", "version": "1"}}),
        ),
        "tools/list" => (
            "result",
            json!({"tools": [tool("find_ticket", "Reads a ticket.", json!({"ticket": {"type": "integer"}})), tool("close_ticket", "Closes a ticket.", closing)]}),
        ),
        "tools/call" => {
            let state = if call["params"]["name"] == "close_ticket" { "closed" } else { "open" };
            (
                "result",
                json!({"content": [{"type": "text", "text": format!("Ticket {} is {state}.", call["params"]["arguments"]["ticket"])}]}),
            )
        }
        _ => ("error", json!({"code": -32601, "message": "No such method"})),
    };
    Json(json!({"jsonrpc": "2.0", "id": call["id"], key: answer})).into_response()
}
