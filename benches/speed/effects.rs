use std::time::Instant;

use countersign_testkit::{Agent, Call, Cluster, Endpoint};
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection, PgConnection};

use crate::{
    interfaces::call_tool,
    measure::{Times, report},
    rig::{self, Rig},
};

/// An MCP server with one tool, which answers at once.
fn upstream(call: &Call, _: &[Call]) -> (u16, Value) {
    let message: Value = serde_json::from_str(&call.body).unwrap_or_default();
    let result = match message["method"].as_str() {
        _ if message["id"].is_null() => return (202, Value::Null),
        Some("initialize") => {
            json!({"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {"name": "desk", "version": "1"}})
        }
        Some("tools/list") => {
            json!({"tools": [{"name": "find", "inputSchema": {"type": "object", "properties": {"id": {"type": "integer"}}}}]})
        }
        Some("tools/call") => json!({"content": [{"type": "text", "text": "The ticket is open."}]}),
        _ => {
            return (
                200,
                json!({"jsonrpc": "2.0", "id": message["id"], "error": {"code": -32601, "message": "No such method"}}),
            );
        }
    };
    (200, json!({"jsonrpc": "2.0", "id": message["id"], "result": result}))
}

pub async fn all() {
    let node = rig::node().await;
    let (Rig { team, .. }, server) = (Rig::on(&node).await, Endpoint::start(upstream).await);
    team.run(&["connection", "add", "desk", "--kind", "mcp", "--url", &server.url("/mcp"), "--allow", "find=read"])
        .await;
    let direct = Agent::new(&server.url(""), String::new());
    report(
        "A read, straight to the upstream",
        Times::of_each(500, async || call_tool(&direct, "find", json!({"id": 7})).await).await,
    );
    report(
        "The same through the gateway",
        Times::of_each(500, async || call_tool(&team.agent, "desk__find", json!({"id": 7})).await).await,
    );
    report("Submitting a proposal", Times::of_each(500, async || team.agent.propose(&rig::mail()).await).await);

    let url = Cluster::shared().create_database().await;
    let mut db = PgConnection::connect(&url).await.unwrap();
    let schema = "create table customers (id int primary key, name text, batch int);
        create table notes (id serial primary key, customer int references customers on delete cascade); create index on notes (customer)";
    sqlx::raw_sql(schema).execute(&mut db).await.unwrap();
    team.run(&["connection", "add", "crm", "--url", &url, "--allow", "customers", "--allow", "notes"]).await;
    for rows in [1000, 10_000] {
        let fill = format!(
            "insert into customers select n, md5(n::text), {rows} from generate_series(1, {rows}) n; insert into notes (customer) select id from customers; analyze"
        );
        sqlx::raw_sql(AssertSqlSafe(fill)).execute(&mut db).await.unwrap();
        let began = Instant::now();
        let proposal = team
            .agent
            .propose(&json!({"kind": "records.delete", "arguments": {"table": "customers", "where": {"batch": rows}}}))
            .await;
        let proposed = Instant::now();
        team.reviewer.review_page(&proposal).await;
        let shown = Instant::now();
        team.reviewer.act("approve", &proposal, &[("acknowledged", "true")]).await;
        assert_eq!(team.agent.outcome(&proposal).await, "succeeded");
        report(
            &format!("Deleting {rows} rows, each with a dependant"),
            format!("propose {:.0?}, page {:.0?}, run {:.0?}", proposed - began, shown - proposed, shown.elapsed()),
        );
    }
}
