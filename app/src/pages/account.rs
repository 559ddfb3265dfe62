use axum::extract::Query;
use leptos::{prelude::*, server_fn::ServerFn};

use super::{settings::Done, welcome::PASSWORD_HINT};
use crate::{
    components::{
        card,
        form::{self, Form, passkey_fields},
        headings,
        layout::{Page, Section},
        table, time,
    },
    functions::account::{AddPasskey, ChangePassword, RemovePasskey},
    reply::Answer,
    viewer::Viewer,
};

pub async fn page(viewer: Viewer, Query(done): Query<Done>) -> Answer {
    render(&viewer, &Form::new("account", ()), done.notice()).await
}

pub async fn render(viewer: &Viewer, form: &Form, notice: AnyView) -> Answer {
    let (grant, passkeys) = (viewer.member.grant(), viewer.gateway().passkeys(&viewer.member).await?);
    let rows: Vec<_> = (passkeys.iter())
        .map(|key| {
            vec![
                key.name.clone().into_any(),
                time::at(key.created_at),
                form::action::<RemovePasskey>(&[("id", key.id())], "Remove", "danger"),
            ]
        })
        .collect();
    let list = (!rows.is_empty()).then(|| table("Passkeys", headings(&["Name", "Added", "Action"]), rows));
    let adding = view! {
        <div class="stacking">{list}</div>
        <form method="post" action=AddPasskey::PATH class="part" data-passkey="add">
            {Form::new("passkey", ()).input("name", "Name of the new passkey", "A passkey signs you in, and some rules ask for one to approve.")}
            {passkey_fields()}<button>"Add a passkey"</button>
        </form>
    };
    let password = view! {
        <form method="post" action=ChangePassword::PATH class="part">
            {form.problem()}
            <div class="row">
                {form.typed_input("current", "Current password", "", "password", "current-password")}
                {form.typed_input("password", "New password", PASSWORD_HINT, "password", "new-password")}
            </div>
            <button>"Change the password"</button>
        </form>
    };
    let roles = grant.roles.iter().map(ToString::to_string).collect::<Vec<_>>().join(" and ");
    let body = view! {
        <h1>"Your account"</h1>
        <p class="quiet">{format!("{}, {roles} in {}. Each team has its own password and passkeys.", grant.email, viewer.member.tenant.slug)}</p>
        {notice}{card("Passkeys", (), adding)}{card("Password", "Changing it signs you out elsewhere", password)}
    };
    Ok(viewer.show(Page::new("Your account", Section::Other, body)).await?.with_status(form.status()))
}
