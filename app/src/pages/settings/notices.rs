use axum::extract::Query;
use leptos::{prelude::*, server_fn::ServerFn};
use serde_json::json;

use super::{Done, Manager};
use crate::{
    components::{
        Tone, banner, card,
        form::{Form, any_of, tick},
    },
    functions::settings::tenant::SetNotices,
    reply::Answer,
};

pub const TAB: &str = "/settings/notices";

pub async fn page(manager: Manager, Query(done): Query<Done>) -> Answer {
    let (tenant, notices) = (manager.tenant(), &manager.tenant().preferences.notices);
    let values =
        json!({"sender": notices.sender.map(|id| tenant.connection_name(id)), "every_minutes": notices.every_minutes});
    render(&manager, &Form::new("notices", values), done.notice()).await
}

pub async fn render(manager: &Manager, form: &Form, notice: AnyView) -> Answer {
    let (tenant, has_slack) = (manager.tenant(), manager.tenant().preferences.notices.slack.is_some());
    let problem = manager.gateway().notice_problem(&manager.admin).await?;
    let problem = problem.map(|problem| banner(Tone::Bad, "The latest notice did not arrive.", problem));
    let body = view! {
        <form method="post" action=SetNotices::PATH class="part">
            <p class="field">"A digest says how many proposals wait, and warns of those near expiry. It holds a link to the queue, and nothing of any draft."</p>
            {form.problem()}
            <div class="row">
                {form.select("sender", "Mail each reviewer from", any_of("No mail", tenant.live_senders().map(|sender| &sender.mailbox.address)))}
                {form.input("every_minutes", "Minutes between notices", "Work that arrives in between shares one notice.")}
            </div>
            {form.typed_input("slack", "Slack incoming webhook URL", if has_slack { "One is stored. Leave this blank to keep it." } else { "" }, "password", "new-password")}
            {has_slack.then(|| tick("stop_slack".to_owned(), true, "Stop posting to Slack", false))}
            <div class="controls"><button class="primary">"Save"</button></div>
        </form>
    };
    manager
        .show_form(TAB, "Notices", form, view! { {notice}{problem}{card("Tell reviewers that work waits", (), body)} })
        .await
}
