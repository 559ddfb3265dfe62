use serde_json::json;

use super::*;
use crate::{
    connection::{Connection, Settings},
    fixtures::{self, AGENT},
    request::{Asked, Reading},
    service::System,
};

fn service(system: System, allowed: &[&str]) -> Service {
    let mut allowed: Vec<crate::service::Allowance> = allowed.iter().map(|entry| entry.parse().unwrap()).collect();
    let schema = json!({"type": "object", "required": ["id"], "properties": {"id": {"type": "integer"}, "notify": {"default": true}}});
    allowed.iter_mut().for_each(|allowance| allowance.pinned = Some(json!({"inputSchema": schema})));
    Service { system, url: String::new(), allowed, honours_idempotency: false, secret_header: None }
}

fn intent(kind: &str, service: &Service, arguments: Value) -> Result<Intent, Faults> {
    let (mut authority, id) = (fixtures::authority(), Uuid::max());
    authority.connections.insert(
        id,
        Connection { id, name: "far".into(), version: 1, settings: Settings::Service(service.clone()), removed: false },
    );
    let mut rights = authority.agents[&AGENT].rights.clone();
    rights.connections.insert(id, None);
    let reading = Reading::of(
        json!({"kind": kind, "arguments": arguments}),
        Proposer { authority: &authority, rights: &rights, is_reviewer: false },
    );
    match reading.finish(HashMap::new())?.asked {
        Asked::Operation { intent, .. } => Ok(intent),
        Asked::Email { .. } => panic!("not an operation"),
    }
}

fn envelope_of(service: &Service, method: &str, path: &str, body: Value) -> Envelope {
    let Intent::Http(call) =
        intent("http.request", service, json!({"method": method, "path": path, "body": body})).unwrap()
    else {
        panic!()
    };
    Operation::new(
        "far",
        service,
        Change::Http(call, http::Found { url: String::new(), current: None, is_absent: false }),
    )
    .envelope(service)
}

#[test]
fn no_spelling_of_a_path_leaves_what_is_allowed() {
    let api = service(System::Http, &["/refunds"]);
    for path in [
        "/refunds/../pay",
        "/refunds/%2e%2E/pay",
        "/refunds/..;/pay",
        "/refunds%2f..%2fpay",
        "/refunds/%252e",
        "/refundsx",
        "//far.example/refunds",
        "refunds",
        "/refunds\\..\\pay",
    ] {
        assert!(intent("http.request", &api, json!({"method": "post", "path": path})).is_err(), "{path}");
    }
    assert!(intent("http.request", &api, json!({"method": "post", "path": "/refunds/7?note=a b"})).is_ok());
    let docs = service(System::Git, &["notes/"]);
    let edit = |path| intent("files.edit", &docs, json!({"branch": "task", "files": [{"path": path, "text": ""}]}));
    for path in ["notes/../a", "notes/.GIT/config", "/notes/a", "notes//a", "notesx/a", "notes/a\u{202e}b"] {
        assert!(edit(path).is_err(), "{path}");
    }
    assert!(edit("./notes/a b.md").is_ok());
}

#[test]
fn a_request_has_the_effects_of_its_method_and_of_its_path_however_that_is_spelled() {
    use Effect::{Access, Delete, Read, Send};
    let api = service(System::Http, &["/=read", "/users=read", "/roles=access"]);
    for (method, path, effects) in [
        ("GET", "/users", &[Read][..]),
        ("GET", "/users.json", &[Read]),
        ("GET", "/users?_method=DELETE", &[Send, Delete]),
        ("GET", "/ROLES/admin/add", &[Send, Access]),
        ("GET", "/roles.json", &[Send, Access]),
        ("POST", "/users", &[Send]),
        ("DELETE", "/users/1", &[Send, Delete]),
        ("POST", "/R%6fles/admin", &[Send, Access]),
    ] {
        assert_eq!(Vec::from_iter(envelope_of(&api, method, path, Value::Null).effects), effects, "{method} {path}");
    }
}

#[test]
fn an_amount_counts_only_where_it_is_the_only_one() {
    let amount = |body| {
        envelope_of(&service(System::Http, &["/=spend"]), "POST", "/refunds", body)
            .amount
            .map(|amount| amount.to_string())
    };
    assert_eq!(amount(json!(r#"{"amount": 84.10, "currency": "EUR"}"#)).as_deref(), Some("84.10"));
    for unclear in [
        json!({"amount": 1, "extra": {"amount": 900}}),
        json!({"amount": 1, "Amount": 900}),
        json!({"amount": -5}),
        json!({"total": 5}),
    ] {
        assert_eq!(amount(unclear), None);
    }
}

#[test]
fn a_tool_call_is_checked_against_its_schema_and_gains_its_defaults() {
    let server = service(System::Mcp, &["close=edit"]);
    let call = |tool, arguments| intent("mcp.call", &server, json!({"tool": tool, "arguments": arguments}));
    assert_eq!(json!(call("close", json!({"id": 7})).unwrap())["arguments"], json!({"id": 7, "notify": true}));
    assert_eq!(call("close", json!({"id": "seven"})).unwrap_err().0[0].field, "arguments.arguments.id");
    assert_eq!(call("erase", json!({})).unwrap_err().0[0].field, "arguments.tool");
}

#[test]
fn a_tool_call_that_is_proposed_again_meets_the_schema_as_it_is_now() {
    let mut server = service(System::Mcp, &["close=edit"]);
    let call = intent("mcp.call", &server, json!({"tool": "close", "arguments": {"id": 7}})).unwrap();
    let mut again = |schema| {
        server.allowed[0].pinned = Some(json!({"inputSchema": schema}));
        call.clone().again(Some(&server))
    };
    assert_eq!(
        json!(again(json!({"properties": {"force": {"default": false}}})).unwrap())["arguments"]["force"],
        false
    );
    assert!(again(json!({"required": ["reason"]})).unwrap_err().to_string().contains("reason"));
}

#[test]
fn null_and_empty_text_are_values_in_a_row() {
    let crm = service(System::Postgres, &["customers"]);
    let update =
        intent("record.update", &crm, json!({"table": "customers", "key": {"id": 1}, "set": {"a": null, "b": ""}}));
    assert_eq!(json!(update.unwrap())["set"], json!({"a": null, "b": ""}));
    assert!(intent("records.delete", &crm, json!({"table": "customers", "where": {}})).is_err());
}
