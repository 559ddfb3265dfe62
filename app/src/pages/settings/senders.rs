use axum::extract::{Path, Query};
use countersign_domain::connection::Connection;
use countersign_server::gateway::NewSender;
use leptos::{prelude::*, server_fn::ServerFn};
use uuid::Uuid;

use super::{Done, Manager, missing, row_link};
use crate::{
    components::{
        card,
        form::{self, Form},
        headings, table,
    },
    functions::settings::connections::{RemoveConnection, SaveSender, TestConnection},
    reply::Answer,
};

pub const TAB: &str = "/settings/senders";

pub async fn page(manager: Manager, Query(done): Query<Done>) -> Answer {
    let row = |connection: &Connection| {
        let sender = connection.sender()?;
        Some(vec![
            row_link(format!("{TAB}/{}", connection.id), &connection.name),
            sender.relay.url().into_any(),
            test_button(connection),
        ])
    };
    let rows: Vec<_> = manager.tenant().live_connections().filter_map(row).collect();
    let senders = (!rows.is_empty())
        .then(|| view! { <div class="card stacking">{table("Senders", headings(&["Sender", "Relay", "Actions"]), rows)}</div> });
    let add = card("Add a sender", (), fields(&Form::grouped("sender", ())));
    manager.show(Manager::frame(TAB, "Senders", view! { {done.notice()}{senders}{add} })).await
}

pub fn test_button(connection: &Connection) -> AnyView {
    form::action::<TestConnection>(&[("name", connection.name.clone())], "Test", "")
}

pub fn manage(connection: &Connection) -> AnyView {
    let removal = form::grave_action::<RemoveConnection>(&[("name", connection.name.clone())], "Remove");
    view! { <div class="card padded heading">{test_button(connection)}{removal}</div> }.into_any()
}

pub async fn sender(manager: Manager, Path(id): Path<Uuid>) -> Answer {
    let connection = manager.tenant().live_connections().find(|connection| connection.id == id);
    let (connection, sender) =
        connection.and_then(|connection| Some((connection, connection.sender()?))).ok_or_else(|| missing("sender"))?;
    detail(&manager, &connection.name, &Form::grouped("sender", NewSender::of(sender)), manage(connection)).await
}

pub async fn detail(manager: &Manager, title: &str, form: &Form, below: AnyView) -> Answer {
    let note = "A new relay or secret voids what was proposed under the old";
    manager.show_form(TAB, title, form, view! { {card("Sender", note, fields(form))}{below} }).await
}

fn fields(form: &Form) -> AnyView {
    let secrets = form.ungrouped();
    view! {
        <form method="post" action=SaveSender::PATH class="part">
            {form.problem()}
            {form.input("address", "Address", "With a name if you like: Acme Support <support@acme.example>")}
            {form.input("url", "Relay", "smtp://HOST:587, smtps://HOST:465 or resend://api.resend.com. Put USER@ before the host if the login is not the address.")}
            {secrets.typed_input("secret", "Password, API key or OAuth client secret", "When changing a sender, leave it blank to keep the stored one.", "password", "new-password")}
            {form.area("signature", "Signature", "Added to each draft before it is reviewed.", 3)}
            <div class="row">
                {form.input("reply_to", "Default Reply-To", "")}
                {form.input("archive", "Archive Bcc", "Gets every mail, and counts for no rule.")}
                {form.input("connections", "Mails at once", "For each node. 8 if blank.")}
                {form.input("per_minute", "Mails a minute", "No limit if blank.")}
            </div>
            <details class="field" open=!form.value("oauth_token_url").is_empty() || !form.value("oauth_client_id").is_empty()>
                <summary>"OAuth, for Microsoft 365 and Gmail"</summary>
                {form.input("oauth_token_url", "Token URL", "")}
                <div class="row">{form.input("oauth_client_id", "Client id", "")}{form.input("oauth_scope", "Scope", "")}</div>
                {secrets.typed_input("refresh_token", "Refresh token", "Without one, the client's own credentials are used.", "password", "new-password")}
            </details>
            <button class="primary">"Save the sender"</button>
        </form>
    }
    .into_any()
}
