use axum::extract::Query;
use countersign_server::auth::CALLBACK;
use leptos::{prelude::*, server_fn::ServerFn};

use super::{Done, Manager};
use crate::{
    components::{
        card, fact,
        form::{Form, tick},
    },
    functions::settings::tenant::SetSingleSignOn,
    reply::Answer,
};

pub const TAB: &str = "/settings/sign-on";

pub async fn page(manager: Manager, Query(done): Query<Done>) -> Answer {
    render(&manager, &Form::new("sso", &manager.tenant().preferences.single_sign_on), done.notice()).await
}

pub async fn render(manager: &Manager, form: &Form, notice: AnyView) -> Answer {
    let code = |path: &str| view! { <code>{manager.gateway().settings.link(path)}</code> };
    let trust = "My provider controls every address that it gives, though it does not mark them as verified";
    let body = view! {
        <dl class="part facts">
            {fact("Redirect URI", code(CALLBACK))}{fact("Link for your team", code(&format!("/login?tenant={}", manager.tenant().slug)))}
        </dl>
        <form method="post" action=SetSingleSignOn::PATH class="part">
            {form.problem()}
            {form.input("issuer", "Issuer URL", "Such as https://accounts.google.com. Empty it to switch single sign-on off.")}
            <div class="row">
                {form.input("client_id", "Client id", "")}
                {form.typed_input("secret", "Client secret", "On a change, blank keeps the stored one.", "password", "new-password")}
            </div>
            {tick("trusts_addresses".to_owned(), true, trust, form.value("trusts_addresses") == "true")}
            <div class="controls"><button class="primary">"Save"</button></div>
        </form>
    };
    manager
        .show_form(
            TAB,
            "Single sign-on",
            form,
            view! { {notice}{card("OpenID Connect", "Signs in members, and adds none", body)} },
        )
        .await
}
