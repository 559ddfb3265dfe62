//! Every route against every kind of caller. A route that is missing from the tables fails the test.

use std::collections::BTreeSet;

use countersign_testkit::{Answer, Browser, Team, draft};
use serde_json::json;

use crate::{id, start};

/// Who gets past a route's guard: `p`ublic, `r`eviewer, `a`dmin, a`u`ditor. `own` marks a route about one proposal.
const PAGES: &str = "
    prau /login /setup /join /docs/api
    rau / /next /live /account /checking /history /mailbox
    rau-own /proposals/{id} /proposals/{id}/source /proposals/{id}/preview /proposals/{id}/files/{position} /proposals/{id}/files/{position}/preview
    r-own /proposals/{id}/edit
    au /audit /insights
    - /sso/callback
    a /settings /settings/policy /settings/policy/rule /settings/policy/file /settings/policy/export /settings/policy/versions
    a /settings/members /settings/members/{id} /settings/agents /settings/agents/{id} /settings/senders /settings/senders/{id}
    a /settings/connections /settings/connections/{id} /settings/webhooks /settings/webhooks/{id} /settings/notices /settings/data /settings/sign-on";

const FUNCTIONS: &str = "
    prau sign-in single-sign-on set-up join
    - sign-in-with-passkey add-passkey
    rau switch-tenant look change-password passkey-challenge remove-passkey
    r-own approve reject hand-over save-edit propose-again propose-restore
    --own undo
    ra-own note record-finding dismiss
    a-own cancel
    au-own export-bundle
    au export-trail export-csv
    a set-paused set-notices set-single-sign-on set-retention erase-customer invite-member change-member make-reset-link remove-member
    a add-agent rotate-agent-key set-agent-rights set-agent-paused revoke-agent save-sender save-connection test-connection remove-connection
    a add-webhook rotate-webhook-secret set-webhook-disabled remove-webhook replay-delivery draft-rule draft-defaults draft-file save-policy
    prau sign-out";

/// Enough fields for any function to be decoded, and to change nothing that a later row needs.
const FIELDS: &str = "email=x&password=x&current=x&next=/&token=x&name=x&scope=x&hours=0&paused=false&disabled=false&url=x&search=&days=\
    &address=x&issuer=&client_id=&secret=&refresh_token=&groups=&slack=&every_minutes=x&source=x&based_on=-1&purpose=approve&to=&words=x\
    &did_happen=true&edit[to]=&rule[name]=&defaults[approvals]=&connection[name]=";

/// Who gets past each route of the agent API: `p`roposer, `t`arget reporter.
const API: &str = "
    p POST:/v1/proposals GET:/v1/proposals POST:/v1/proposals/validate POST:/v1/uploads
    p-own GET:/v1/proposals/{id} GET:/v1/proposals/{id}/payload GET:/v1/proposals/{id}/arguments POST:/v1/proposals/{id}/cancel
    t PUT:/v1/targets/{id}";

/// Each route, who may use it, and whether it is about one proposal.
fn rows(table: &'static str) -> impl Iterator<Item = (&'static str, &'static str, bool)> {
    table.trim().lines().flat_map(|line| {
        let (who, routes) = line.trim().split_once(' ').unwrap();
        routes.split(' ').map(move |route| (route, who.trim_end_matches("-own"), who.ends_with("-own")))
    })
}

fn is_refusal(status: u16, location: &str) -> bool {
    matches!(status, 401 | 403) || location.starts_with("/login?") || location == "/login"
}

#[test]
fn every_route_is_in_the_tables() {
    let listed = rows(PAGES)
        .map(|row| format!("GET:{}", row.0))
        .chain(rows(FUNCTIONS).map(|row| format!("POST:/fn/{}", row.0)))
        .chain(rows(API).map(|row| row.0.to_owned()));
    let api = countersign_server::api::OPENAPI["paths"].as_object().unwrap().iter();
    let api = api.flat_map(|(path, methods)| {
        methods.as_object().unwrap().keys().map(move |method| format!("{}:{path}", method.to_uppercase()))
    });
    let real = countersign_app::routes().into_iter().map(|(method, path)| format!("{method}:{path}")).chain(api);
    assert_eq!(listed.collect::<BTreeSet<_>>(), real.collect());
}

#[tokio::test]
async fn each_role_reaches_its_own_pages_and_functions_and_no_agent_or_other_tenant_does() {
    let (node, team) = start().await;
    let (admin, auditor) = (team.add_member("root", "admin").await, team.add_member("eye", "auditor").await);
    let (stranger, anonymous) =
        (Team::on(&node).await.add_member("all", "reviewer,admin,auditor").await, Browser::new(&node.url));
    let pages = rows(PAGES).map(|(path, who, own)| ("GET", path.to_owned(), who, own));
    for (method, route, who, is_about_one) in
        pages.chain(rows(FUNCTIONS).map(|(name, who, own)| ("POST", format!("/fn/{name}"), who, own)))
    {
        for (letter, browser) in
            [('p', &anonymous), ('r', &team.reviewer), ('a', &admin), ('u', &auditor), ('x', &stranger)]
        {
            let mail = json!({"html": "<p>Private</p>", "text": null, "attachments": [{"filename": "a.txt", "text": "Private"}]});
            let proposal = team.agent.propose(&draft(json!({"arguments": mail}))).await;
            let (id, sender) = (id(&proposal), if route.ends_with("notices") { "sender" } else { "sender[url]" });
            let passkey = if route.ends_with("passkey") { "&passkey[ticket]=x&passkey[credential]=x" } else { "" };
            let fields = format!(
                "{FIELDS}{passkey}&{sender}=&id={id}&tenant={id}&delivery={id}&digest={}",
                proposal["digest"].as_str().unwrap()
            );
            // Everyone carries the agent's key too, which must count for nothing here.
            let request = browser
                .request(method, &route.replace("{id}", id).replace("{position}", "0"))
                .bearer_auth(&team.agent.key)
                .body(fields);
            let response = request.send().await.unwrap();
            let (status, location) = (
                response.status().as_u16(),
                response.headers().get("location").map_or("", |value| value.to_str().unwrap()),
            );
            assert!(status != 400 && status < 500, "{route} as {letter}: {status}");
            match letter {
                'x' if is_about_one => assert_eq!(status, 404, "{route} from another tenant"),
                'x' => {}
                _ => assert_eq!(
                    !is_refusal(status, location) || route.ends_with("sign-out"),
                    who.contains(letter),
                    "{route} as {letter}: {status} {location}"
                ),
            }
            if letter == 'x' || !who.contains(letter) {
                assert_eq!(team.agent.read(&proposal).await["status"], "pending", "{route} as {letter}");
            }
        }
    }
}

#[tokio::test]
async fn each_key_reaches_its_own_part_of_the_api_and_a_sign_in_none() {
    let (node, team) = start().await;
    let (reporter, colleague, stranger) = (
        team.add_agent("desk", "report-targets").await,
        team.add_agent("other", "propose").await,
        Team::on(&node).await.agent,
    );
    let proposal = team.agent.propose(&draft(json!({}))).await;
    for (route, who, is_about_one) in rows(API) {
        let (method, path) =
            route.split_once(':').map(|(method, path)| (method, path.replace("{id}", id(&proposal)))).unwrap();
        assert_eq!(Answer::to(team.reviewer.request(method, &path)).await.status, 401, "{route} with a sign-in");
        for other in [&colleague, &stranger].into_iter().filter(|_| is_about_one) {
            assert_eq!(Answer::to(other.request(method, &path)).await.status, 404, "{route} as another agent");
        }
        for (letter, agent) in [('p', &team.agent), ('t', &reporter)] {
            let status = Answer::to(agent.request(method, &path).body("{}")).await.status;
            assert_eq!(status != 403, who.contains(letter), "{route} as {letter}: {status}");
        }
    }
    assert_eq!(Answer::to(team.reviewer.request("POST", "/mcp").body("{}")).await.status, 401);
}
