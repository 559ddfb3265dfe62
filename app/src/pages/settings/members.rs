use axum::extract::{Path, Query};
use countersign_domain::authority::{Grant, Role};
use leptos::{prelude::*, server_fn::ServerFn};
use serde_json::json;
use uuid::Uuid;

use super::{Done, Manager, missing, row_link};
use crate::{
    components::{
        Tone, card, chip,
        form::{self, Form, hidden},
        headings, table,
    },
    functions::settings::members::{ChangeMember, InviteMember, MakeResetLink, RemoveMember},
    reply::Answer,
};

pub const TAB: &str = "/settings/members";

fn role_names(grant: &Grant) -> Vec<String> {
    grant.roles.iter().map(Role::to_string).collect()
}

fn rights(form: &Form) -> AnyView {
    let roles = [
        ("reviewer", "Reviewer: approves, rejects and edits"),
        ("admin", "Admin: changes these settings"),
        ("auditor", "Auditor: reads everything, and the audit trail"),
    ];
    view! {
        {form.ticks("roles", "Roles", roles.map(|(role, label)| (role.to_owned(), label.to_owned())))}
        {form.input("groups", "Groups", "Rules can ask for approval from a group. Separate names with commas.")}
    }
    .into_any()
}

pub async fn page(manager: Manager, Query(done): Query<Done>) -> Answer {
    list(&manager, &Form::new("invite", json!({"roles": ["reviewer"]})), done.notice()).await
}

pub async fn list(manager: &Manager, form: &Form, notice: AnyView) -> Answer {
    let without_password = manager.gateway().members_without_password(&manager.admin).await?;
    let state = match manager.tenant().preferences.single_sign_on {
        Some(_) => (Tone::Plain, "no password"),
        None => (Tone::Caution, "invited, has not joined"),
    };
    let row = |grant: &Grant| {
        let mark = without_password.contains(&grant.id).then(|| chip(state.0, state.1));
        vec![
            view! { {row_link(format!("{TAB}/{}", grant.id), &grant.email)}{mark} }.into_any(),
            role_names(grant).join(", ").into_any(),
            grant.groups.join(", ").into_any(),
        ]
    };
    let members =
        table("Members", headings(&["Member", "Roles", "Groups"]), manager.tenant().members().map(row).collect());
    let invite = view! {
        <form method="post" action=InviteMember::PATH class="part">
            {form.problem()}{form.typed_input("email", "Email address", "", "email", "off")}{rights(form)}
            <button class="primary">"Make an invitation link"</button>
        </form>
    };
    manager
        .show_form(
            TAB,
            "Members",
            form,
            view! { {notice}<div class="card">{members}</div>{card("Invite someone", (), invite)} },
        )
        .await
}

pub async fn member(manager: Manager, Path(id): Path<Uuid>) -> Answer {
    let grant = manager.tenant().members().find(|grant| grant.id == id).ok_or_else(|| missing("member"))?;
    detail(&manager, &grant.email, &Form::new("member", json!({"roles": role_names(grant), "groups": grant.groups})))
        .await
}

pub async fn detail(manager: &Manager, email: &str, form: &Form) -> Answer {
    let who = [("email", email.to_owned())];
    let change = view! {
        <form method="post" action=ChangeMember::PATH class="part">
            {hidden("email", email)}{form.problem()}{rights(form)}
            <p class="quiet">"Taking away the reviewer role or a group signs them out, and voids their approvals that have not been used."</p>
            <div class="controls"><button class="primary">"Save"</button></div>
        </form>
    };
    let access = view! {
        <div class="part heading"><p>"A one-time link lets them choose a new password. Using it removes their passkeys."</p>{form::action::<MakeResetLink>(&who, "Make a reset link", "")}</div>
        <div class="part heading"><p>"Removal ends their sign-ins, and voids their unused approvals."</p>{form::grave_action::<RemoveMember>(&who, "Remove this member")}</div>
    };
    manager
        .show_form(TAB, email, form, view! { {card("Roles and groups", (), change)}{card("Access", (), access)} })
        .await
}
