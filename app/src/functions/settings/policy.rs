//! Every change to the policy is first a draft, which is previewed, and only then saved.

use countersign_domain::{
    input::Faults,
    policy::{Policy, Typed},
};
use countersign_server::Error;
use leptos::prelude::*;
use serde_json::json;

use super::manager;
use crate::{
    components::form::Form,
    failure::Failure,
    pages::settings::{
        Done, Manager,
        policy::{self, TAB},
        policy_preview, rule,
    },
    reply::{Browser, Reply},
};

/// A form that began from an older version comes back once, so that its author knows.
fn on_latest(manager: &Manager, based_on: i32, draft: Result<Policy, Faults>) -> Result<Policy, Error> {
    let latest = manager.tenant().policy_version;
    if based_on == latest {
        return Ok(draft?);
    }
    Err(Error::conflict(format!(
        "Someone saved version {latest} while you were editing. Preview again to see your change against theirs."
    )))
}

#[server(prefix = "/fn", endpoint = "draft-rule", output = Browser)]
pub async fn draft_rule(
    based_on: i32,
    replacing: Option<String>,
    rule: Typed,
    #[server(default)] delete: bool,
) -> Result<Reply, Failure> {
    let manager = manager().await?;
    let draft = manager.tenant().policy.with_rule(replacing.as_deref(), (!delete).then_some(&rule));
    match on_latest(&manager, based_on, draft) {
        Ok(draft) => policy_preview::render(&manager, draft.clone(), draft.to_toml(), None).await,
        Err(error) => rule::render(&manager, replacing, &Form::grouped("rule", rule).refused(Some(error))).await,
    }
}

#[server(prefix = "/fn", endpoint = "draft-defaults", output = Browser)]
pub async fn draft_defaults(based_on: i32, defaults: Typed) -> Result<Reply, Failure> {
    let manager = manager().await?;
    match on_latest(&manager, based_on, manager.tenant().policy.with_defaults(&defaults)) {
        Ok(draft) => policy_preview::render(&manager, draft.clone(), draft.to_toml(), None).await,
        Err(error) => {
            let form = Form::grouped("defaults", defaults).refused(Some(error));
            manager.show_form(TAB, "Policy", &form, policy::defaults(&manager, &form)).await
        }
    }
}

#[server(prefix = "/fn", endpoint = "draft-file", output = Browser)]
pub async fn draft_file(based_on: i32, source: String) -> Result<Reply, Failure> {
    let manager = manager().await?;
    match on_latest(&manager, based_on, Policy::parse(&source)) {
        Ok(draft) => policy_preview::render(&manager, draft, source, None).await,
        Err(error) => {
            policy::file_form(&manager, &Form::new("file", json!({"source": source})).refused(Some(error))).await
        }
    }
}

#[server(prefix = "/fn", endpoint = "save-policy", output = Browser)]
pub async fn save_policy(based_on: i32, source: String) -> Result<Reply, Failure> {
    // A browser posts every line break as CRLF.
    let (manager, source) = (manager().await?, source.replace("\r\n", "\n"));
    match manager.gateway().apply_policy(&manager.admin, &source, Some(based_on)).await {
        Ok(_) => Ok(Done::at(TAB)),
        Err(Error::Conflict { message, .. }) => {
            policy_preview::render(&manager, Policy::parse(&source)?, source, Some(message)).await
        }
        Err(error) => {
            policy::file_form(&manager, &Form::new("file", json!({"source": source})).refused(Some(error))).await
        }
    }
}
