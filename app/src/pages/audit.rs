use axum::extract::Query;
use chrono::{Days, NaiveDate, NaiveTime};
use countersign_server::{event::Event, gateway::AuditFilter};
use leptos::{prelude::*, server_fn::ServerFn};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{
    components::{
        Tone, chip, empty,
        form::{Form, any_of, hidden},
        headings,
        layout::{Page, Section},
        link, older, table, text, time,
    },
    functions::audit::{ExportCsv, ExportTrail},
    reply::Answer,
    viewer::Viewer,
};

const PAGE: usize = 100;
const SUBJECTS: [&str; 16] = [
    "proposal",
    "approval",
    "target",
    "member",
    "agent",
    "connection",
    "policy",
    "webhook",
    "notices",
    "sign_on",
    "tenant",
    "retention",
    "customer",
    "audit",
    "evidence",
    "keys",
];

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Search {
    subject: String,
    actor: String,
    proposal: String,
    from: String,
    until: String,
    before: Option<Uuid>,
}

impl Search {
    pub fn filter(&self) -> AuditFilter {
        let start_of = |day: &str, later| {
            Some(day.parse::<NaiveDate>().ok()?.checked_add_days(Days::new(later))?.and_time(NaiveTime::MIN).and_utc())
        };
        let proposal = Some(self.proposal.trim()).filter(|id| !id.is_empty()).map(|id| id.parse().unwrap_or_default());
        AuditFilter {
            kind: self.subject.clone(),
            actor: self.actor.clone(),
            proposal,
            from: start_of(&self.from, 0),
            until: start_of(&self.until, 1),
        }
    }
}

pub async fn page(viewer: Viewer, Query(search): Query<Search>) -> Answer {
    let (auditor, form) = (viewer.member.auditor()?, Form::new("audit", &search));
    let found = viewer.gateway().audit_page(&auditor, &search.filter(), search.before, PAGE).await?;
    let people = auditor.tenant.grants.values().map(|grant| format!("member:{}", grant.email));
    let actors: std::collections::BTreeSet<_> =
        people.chain(auditor.tenant.agents.values().map(|agent| format!("agent:{}", agent.name))).collect();
    let list = match (found.events.is_empty(), found.next) {
        (true, None) => empty("No events match", "Widen the filters."),
        (true, Some(_)) => empty("None among these events", "The next page looks further back."),
        _ => {
            table("Events", headings(&["When", "Event", "By", "Details"]), found.events.into_iter().map(row).collect())
        }
    };
    let query = serde_urlencoded::to_string(&search).unwrap_or_default();
    let body = view! {
        <div class="heading">
            <h1>"Audit trail"</h1>
            <div class="controls">
                <form method="post" action=ExportCsv::PATH>{hidden("search", query)}<button>"Download these as CSV"</button></form>
                <form method="post" action=ExportTrail::PATH><button>"Download the signed trail"</button></form>
            </div>
        </div>
        <p class="quiet">"Check a download with "<code>{format!("countersign audit verify FILE --public-key {}", viewer.gateway().audit_key().await?)}</code></p>
        <form class="filters" action="/audit" aria-label="Filters">
            {form.select("subject", "About", any_of("Anything", SUBJECTS))}
            {form.select("actor", "By", any_of("Anyone", actors.into_iter().chain(["operator", "policy", "system"].map(String::from))))}
            {form.input("proposal", "Proposal id", "")}
            {form.typed_input("from", "From (UTC)", "", "date", "off")}{form.typed_input("until", "Until (UTC)", "", "date", "off")}
            <button>"Filter"</button>
        </form>
        <div class="card stacking">{list}{older(found.next.map(|id| link("/audit", Search { before: Some(id), ..search.clone() })))}</div>
    };
    viewer.show(Page::new("Audit trail", Section::Audit, body)).await
}

pub fn details(event: &Event) -> String {
    let pair = |(key, value): (&String, &serde_json::Value)| {
        format!("{key}: {}", value.as_str().map_or_else(|| value.to_string().replace('"', ""), str::to_owned))
    };
    event.detail.iter().map(pair).collect::<Vec<_>>().join("; ")
}

/// The proposal and the details, with each hash and id cut to its end. The downloads keep them whole.
fn shortened(event: &Event) -> String {
    let whole = event.proposal.map(|id| format!("proposal: {id}; ")).unwrap_or_default() + &details(event);
    let short = |word: &str| {
        let bare = word.trim_end_matches([';', ' ']);
        let is_hex = bare.len() > 32 && bare.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
        if is_hex { format!("…{}", &word[bare.len() - 8..]) } else { word.to_owned() }
    };
    whole.trim_end_matches([';', ' ']).split_inclusive(' ').map(short).collect()
}

fn row(event: Result<Event, Uuid>) -> Vec<AnyView> {
    match event {
        Ok(event) => {
            let kind = event.proposal.map_or_else(
                || event.kind.clone().into_any(),
                |id| view! { <a href=format!("/proposals/{id}")>{event.kind.clone()}</a> }.into_any(),
            );
            vec![
                time::exactly(event.at),
                kind,
                event.actor_name().to_owned().into_any(),
                view! { <span class="quiet details">{text::plain(&shortened(&event))}</span> }.into_any(),
            ]
        }
        Err(id) => vec![
            ().into_any(),
            chip(Tone::Bad, "forged or edited"),
            ().into_any(),
            format!("Countersign did not write row {id} as it now stands.").into_any(),
        ],
    }
}
