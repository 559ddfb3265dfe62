use axum::extract::{Path, Query};
use countersign_domain::{connection::Connection, service::System};
use countersign_server::gateway::NewConnection;
use leptos::{prelude::*, server_fn::ServerFn};
use strum::VariantArray;
use uuid::Uuid;

use super::{
    Done, Manager, missing, row_link,
    senders::{manage, test_button},
};
use crate::{
    components::{
        card,
        form::{Form, any_of, tick},
        headings, table, text, values,
    },
    functions::settings::connections::SaveConnection,
    reply::Answer,
};

pub const TAB: &str = "/settings/connections";
const ALLOW_HINT: &str = "One table, role, path or tool to a line. Add its effect after =, and after # what a reversal would not undo: \
    /refunds=spend # The money cannot be called back. Each tool needs an effect: read, edit, send, publish, access, delete or spend.";

pub async fn page(manager: Manager, Query(done): Query<Done>) -> Answer {
    let row = |connection: &Connection| {
        let service = connection.service()?;
        Some(vec![
            row_link(format!("{TAB}/{}", connection.id), &connection.name),
            service.system.to_string().into_any(),
            service.url.clone().into_any(),
            test_button(connection),
        ])
    };
    let rows: Vec<_> = manager.tenant().live_connections().filter_map(row).collect();
    let list = (!rows.is_empty()).then(|| view! { <div class="card stacking">{table("Connections", headings(&["Connection", "Kind", "URL", "Actions"]), rows)}</div> });
    let add = card(
        "Add a connection",
        "A database, a git remote, an HTTP API or an MCP server",
        fields(&Form::grouped("connection", ())),
    );
    manager.show(Manager::frame(TAB, "Connections", view! { {done.notice()}{list}{add} })).await
}

pub async fn connection(manager: Manager, Path(id): Path<Uuid>, Query(done): Query<Done>) -> Answer {
    let connection = manager
        .tenant()
        .live_connections()
        .find(|connection| connection.id == id)
        .ok_or_else(|| missing("connection"))?;
    let typed = NewConnection::of(connection).ok_or_else(|| missing("connection"))?;
    let tools = connection.tools().filter_map(|tool| {
        let pinned = tool.pinned.as_ref()?;
        Some(view! {
            <details class="part">
                <summary><b>{tool.name.clone()}</b>" "{text::plain(pinned["description"].as_str().unwrap_or_default())}</summary>
                {values::value(&pinned["inputSchema"])}
            </details>
        })
    });
    let tools: Vec<_> = tools.collect();
    let pinned = (!tools.is_empty()).then(|| {
        card("Pinned tools", "Agents see these definitions. If the server changes one, its calls stop", tools)
    });
    let above = view! { {done.notice()}{manage(connection)}{pinned} };
    detail(&manager, &connection.name, &Form::grouped("connection", typed), above.into_any()).await
}

pub async fn detail(manager: &Manager, title: &str, form: &Form, above: AnyView) -> Answer {
    manager.show_form(TAB, title, form, view! { {above}{card("Connection", "A change voids what was proposed under the old settings", fields(form))} }).await
}

fn fields(form: &Form) -> AnyView {
    let replays = "This API answers a repeated Idempotency-Key without acting again, for 24 hours";
    view! {
        <form method="post" action=SaveConnection::PATH class="part">
            {form.problem()}
            <div class="row">{form.input("name", "Name", "Agents use it, as in crm.")}{form.select("system", "Kind", any_of("From the URL", System::VARIANTS))}</div>
            {form.input("url", "URL", "postgres://USER@HOST/DATABASE, or https://…")}
            <div class="row">
                {form.ungrouped().typed_input("secret", "Password or token", "Give it the least rights that will do. On a change, blank keeps the stored one.", "password", "new-password")}
                {form.input("secret_header", "Header for the token", "Blank for a bearer token.")}
            </div>
            {form.area("allow", "What it may touch", ALLOW_HINT, 5)}
            {form.input("agents", "Only for these agents", "If blank, a new connection goes to all of today's agents, and an old one keeps its grants.")}
            {tick(form.name("honours_idempotency"), true, replays, form.value("honours_idempotency") == "true")}
            <div class="controls"><button class="primary">"Save the connection"</button></div>
        </form>
    }
    .into_any()
}
