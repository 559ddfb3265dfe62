use axum::extract::Query;
use leptos::{prelude::*, server_fn::ServerFn};
use serde::Deserialize;
use serde_json::json;

use crate::{
    components::{
        form::{Form, hidden, passkey_fields},
        layout,
    },
    functions::session::{SignIn, SignInWithPasskey, SingleSignOn},
    reply::Reply,
};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Wanted {
    next: String,
    tenant: String,
}

/// `next`, if it is a path on this site.
pub fn local(next: &str) -> &str {
    let is_local = next.starts_with('/')
        && !next.starts_with("//")
        && next.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    if is_local { next } else { "/" }
}

pub async fn page(Query(wanted): Query<Wanted>) -> Reply {
    render(&Form::new("sso", json!({"tenant": wanted.tenant})), &wanted.next)
}

/// `typed` is whichever of the two forms holds something already.
pub fn render(typed: &Form, next: &str) -> Reply {
    let [form, sso] = ["login", "sso"].map(|id| if typed.id == id { typed.clone() } else { Form::new(id, ()) });
    let next = || hidden("next", local(next));
    let body = view! {
        <h1>"Sign in"</h1>
        <form method="post" action=SignIn::PATH>
            {next()}{form.problem()}
            {form.typed_input("email", "Email address", "", "email", "username")}
            {form.typed_input("password", "Password", "", "password", "current-password")}
            <button class="primary">"Sign in"</button>
        </form>
        <form method="post" action=SignInWithPasskey::PATH data-passkey="sign-in">
            {next()}{passkey_fields()}<button>"Use a passkey"</button>
        </form>
        <details open=sso.is_refused() || !sso.value("tenant").is_empty()>
            <summary>"Single sign-on"</summary>
            <form method="post" action=SingleSignOn::PATH>
                {next()}{sso.problem()}{sso.input("tenant", "Team name", "")}<button>"Continue to your provider"</button>
            </form>
        </details>
    };
    layout::plain("Sign in", body.into_any()).with_status(typed.status())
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
