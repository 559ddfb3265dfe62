use axum::extract::Query;
use leptos::{prelude::*, server_fn::ServerFn};
use serde::Deserialize;

use crate::{
    components::{
        self,
        form::{Form, hidden},
        layout,
    },
    functions::session::SignIn,
    reply::Reply,
};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Wanted {
    pub next: String,
}

/// The sign-in page that leads on to `next`.
pub fn link(next: &str) -> String {
    components::link("/login", [("next", Some(next).filter(|next| *next != "/"))])
}

/// `next`, if it is a path on this site.
pub fn local(next: &str) -> &str {
    let is_local = next.starts_with('/')
        && !next.starts_with("//")
        && next.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    if is_local { next } else { "/" }
}

pub async fn page(Query(wanted): Query<Wanted>) -> Reply {
    render(&Form::new("login", ()), &wanted.next)
}

pub fn render(form: &Form, next: &str) -> Reply {
    let body = view! {
        <h1>"Sign in"</h1>
        <form method="post" action=SignIn::PATH>
            {hidden("next", local(next))}{form.problem()}
            {form.typed_input("email", "Email address", "", "email", "username")}
            {form.typed_input("password", "Password", "", "password", "current-password")}
            <button class="primary">"Sign in"</button>
        </form>
    };
    layout::plain("Sign in", body.into_any()).with_status(form.status())
}

#[cfg(test)]
mod tests {
    #[test]
    fn signing_in_never_leads_off_the_site() {
        for outside in ["https://evil.example", "//evil.example", "/\\evil.example", "/\t/evil.example", "/a\r\nb", ""]
        {
            assert_eq!(super::local(outside), "/");
        }
        assert_eq!(super::local("/proposals/1?agent=a"), "/proposals/1?agent=a");
    }
}
