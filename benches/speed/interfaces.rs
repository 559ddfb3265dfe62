//! Each route, page and command, one request at a time.

use std::time::{Duration, Instant};

use base64::{Engine, prelude::BASE64_STANDARD};
use countersign_testkit::{Agent, Answer, Browser};
use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::{
    measure::{Times, memory, report, reset_peak},
    rig::{self, Rig},
};

const SAMPLES: usize = 200;

pub async fn call_tool(agent: &Agent, name: &str, arguments: Value) -> Value {
    let call =
        json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}});
    let request = agent
        .request("POST", "/mcp")
        .header("accept", "application/json, text/event-stream")
        .header("mcp-protocol-version", "2025-11-25");
    let result = Answer::to(request.json(&call)).await.json()["result"].take();
    assert!(result.is_object() && result["isError"] != true, "{result}");
    result
}

pub async fn time_page(browser: &Browser, path: &str) -> Times {
    Times::of_each(SAMPLES, async || assert!(browser.get(path).await.status < 400, "{path}")).await
}

pub async fn routes() {
    let node = rig::node().await;
    let rig = Rig::on(&node).await;
    let (team, agent) = (&rig.team, &rig.team.agent);
    let (admin, reporter) =
        (team.add_member("root", "admin,reviewer").await, team.add_agent("desk", "report-targets").await);
    rig.fill(900, true).await;
    // The two take turns, so that a change in the machine's speed falls on both alike.
    let (mut pending, mut over_rest, mut over_mcp) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..3 * (SAMPLES + 1) {
        let began = Instant::now();
        pending.push(agent.propose(&rig::mail()).await);
        let between = Instant::now();
        call_tool(agent, "propose_email", rig::mail()["arguments"].take()).await;
        over_rest.push(between - began);
        over_mcp.push(between.elapsed());
    }
    report("POST /v1/proposals", Times::of(over_rest));
    report("MCP propose_email", Times::of(over_mcp));
    let id = agent.propose(&rig::mail()).await["id"].as_str().unwrap().to_owned();
    report(
        "MCP get_proposal",
        Times::of_each(SAMPLES, async || call_tool(agent, "get_proposal", json!({"id": id})).await).await,
    );
    for (method, path) in [
        ("GET", "/v1/proposals/{id}"),
        ("GET", "/v1/proposals/{id}/payload"),
        ("GET", "/v1/proposals/{id}/arguments"),
        ("GET", "/v1/proposals"),
        ("POST", "/v1/proposals/validate"),
        ("POST", "/v1/uploads"),
    ] {
        let request = || agent.request(method, &path.replace("{id}", &id)).json(&rig::mail());
        report(
            &format!("{method} {path}"),
            Times::of_each(SAMPLES, async || assert!(Answer::to(request()).await.status < 300)).await,
        );
    }
    report(
        "PUT /v1/targets/{id}",
        Times::of_each(SAMPLES, async || reporter.report("ticket:1", &rand::random::<u64>().to_string()).await).await,
    );
    report(
        "POST /v1/proposals/{id}/cancel",
        Times::of_each(SAMPLES, async || agent.about("POST", &pending.pop().unwrap(), "/cancel").await).await,
    );
    report(
        "POST /fn/reject",
        Times::of_each(SAMPLES, async || admin.act("reject", &pending.pop().unwrap(), &[]).await).await,
    );
    let edit = [("edit[to]", "jo@example.com"), ("edit[subject]", "Edited"), ("edit[text]", "Edited")];
    report(
        "POST /fn/save-edit",
        Times::of_each(SAMPLES, async || admin.act("save-edit", &pending.pop().unwrap(), &edit).await).await,
    );
    for (_, route) in
        countersign_app::routes().into_iter().filter(|(method, route)| *method == "GET" && *route != "/live")
    {
        let path = route.replace("{id}", &id);
        if admin.get(&path).await.status < 400 {
            report(&format!("GET {route}"), time_page(&admin, &path).await);
        }
    }
    let policy = team.installation.file(rig::POLICY);
    for command in [
        &["resume"][..],
        &["agent", "rotate", "desk"],
        &["policy", "apply", &policy],
        &["audit", "bundle", &id],
        &["audit", "export"],
        &["erase", "nobody@example.com"],
    ] {
        report(
            &format!("countersign {}", command[..command.len().min(2)].join(" ")),
            Times::of_each(5, async || team.run(command).await).await,
        );
    }
}

pub async fn large_mail() {
    for (kind, size) in [
        ("attachment", 5 << 19),
        ("attachment", (25 << 20) - 4096),
        ("text", 5 << 19),
        ("text", (25 << 20) - 4096),
        ("html", 200_000),
        ("html", 2_000_000),
    ] {
        let node = rig::node().await;
        let (rig, mut request) = (Rig::on(&node).await, rig::mail());
        let line = if kind == "html" {
            "<p style=\"color:#333\">Line <b>12</b> of <a href=\"https://acme.example/a\">it</a></p>\n"
        } else {
            "Line 12 of a report, café\n"
        };
        request["arguments"][if kind == "attachment" { "attachments" } else { kind }] = match kind {
            "attachment" => {
                json!([{"filename": "scan.bin", "content_base64": BASE64_STANDARD.encode(rand::random_iter().take(size).collect::<Vec<u8>>())}])
            }
            _ => line.repeat(size / line.len()).into(),
        };
        tokio::time::sleep(Duration::from_secs(2)).await;
        reset_peak(&node);
        let (idle, began) = (memory(&node, "VmRSS"), Instant::now());
        let proposal = rig.team.agent.propose(&request).await;
        let proposing = began.elapsed();
        rig.team.reviewer.review_page(&proposal).await;
        let (showing, sending) = (began.elapsed() - proposing, rig.approve_and_await(&proposal).await);
        let peak = memory(&node, "VmHWM") - idle;
        report(
            &format!("{:.1} MB of {kind}", size as f64 / 1_048_576.0),
            format!("propose {proposing:.0?}, page {showing:.0?}, send {sending:.0?}, peak +{peak} MB"),
        );
    }
}

pub async fn long_polls() {
    let node = rig::node().await;
    let rig = Rig::on(&node).await;
    let (agent, proposal) = (&rig.team.agent, rig.team.agent.propose(&rig::mail()).await);
    let polls = join_all((0..1000).map(async |_| (agent.outcome(&proposal).await, Instant::now())));
    let cancel = async {
        tokio::time::sleep(Duration::from_secs(3)).await;
        let busy = "select count(*) from pg_stat_activity where application_name = 'countersign' and state <> 'idle'";
        report("Database connections in use under 1,000 long polls", node.installation.value(busy).await);
        let began = Instant::now();
        agent.about("POST", &proposal, "/cancel").await;
        began
    };
    let (answers, began) = tokio::join!(polls, cancel);
    assert!(answers.iter().all(|(outcome, _)| outcome.starts_with("cancelled")));
    report("From the change to each one's answer", Times::of(answers.into_iter().map(|(_, at)| at - began).collect()));
}
