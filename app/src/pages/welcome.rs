//! Where one-time links lead. Opening one uses nothing up, so a mail scanner cannot spend it.

use axum::extract::Query;
use leptos::{prelude::*, server_fn::ServerFn};
use serde::Deserialize;

use crate::{
    components::{
        form::{Form, hidden},
        layout,
    },
    functions::session::{Join, SetUp},
    reply::{Answer, Reply},
    viewer::Visitor,
};

pub const PASSWORD_HINT: &str = "At least 12 characters.";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Link {
    token: String,
}

pub async fn setup(visitor: Visitor, Query(link): Query<Link>) -> Answer {
    visitor.gateway().check_first_run(&link.token).await?;
    Ok(setup_form(&link.token, &Form::new("setup", ())))
}

pub fn setup_form(token: &str, form: &Form) -> Reply {
    let body = view! {
        <h1>"Set up Countersign"</h1>
        <p>"Name your team, and make its first admin. You can review as well."</p>
        <form method="post" action=SetUp::PATH>
            {hidden("token", token)}{form.problem()}
            {form.input("tenant", "Team name", "One word, such as acme. Commands call it the tenant.")}
            {form.typed_input("email", "Your email address", "", "email", "username")}
            {form.typed_input("password", "Choose a password", PASSWORD_HINT, "password", "new-password")}
            <button class="primary">"Set up"</button>
        </form>
    };
    layout::plain("Set up", body.into_any()).with_status(form.status())
}

pub async fn join(visitor: Visitor, Query(link): Query<Link>) -> Answer {
    join_form(&visitor, &link.token, &Form::new("join", ())).await
}

pub async fn join_form(visitor: &Visitor, token: &str, form: &Form) -> Answer {
    let (tenant, email) = visitor.gateway().link_holder(token).await?;
    let body = view! {
        <h1>"Choose your password"</h1>
        <p>"You will sign in to "<b>{tenant}</b>" as "<b>{email.clone()}</b>"."</p>
        <form method="post" action=Join::PATH>
            <input type="email" autocomplete="username" value=email hidden readonly />
            {hidden("token", token)}{form.problem()}
            {form.typed_input("password", "Password", PASSWORD_HINT, "password", "new-password")}
            <button class="primary">"Save and sign in"</button>
        </form>
    };
    Ok(layout::plain("Choose your password", body.into_any()).with_status(form.status()))
}
