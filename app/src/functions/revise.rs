use countersign_server::{
    Error,
    gateway::{MailEdit, Revision},
};
use leptos::prelude::*;
use uuid::Uuid;

use super::{decide::too_late, viewer};
use crate::{
    components::view::View,
    failure::Failure,
    pages::edit::Editing,
    reply::{Browser, Reply},
};

#[server(prefix = "/fn", endpoint = "save-edit", output = Browser)]
pub async fn save_edit(
    id: Uuid,
    edit: MailEdit,
    revision: Option<String>,
    view: Option<String>,
) -> Result<Reply, Failure> {
    let (viewer, view) = (viewer().await, View::parse(view.as_deref()));
    let saved = match &viewer {
        Ok(viewer) => {
            viewer
                .gateway()
                .revise(
                    &viewer.member,
                    Revision { of: id, target_revision: revision.clone(), edit: Some(edit.clone()) },
                )
                .await
        }
        Err(failure) => Err(failure.0.clone()),
    };
    Ok(match saved {
        Ok(new) => Reply::to(view.link_to(new)),
        Err(error) => Editing { id, view, typed: edit, revision, error: Some(error) }.again(viewer.ok()).await,
    })
}

#[server(prefix = "/fn", endpoint = "propose-again", output = Browser)]
pub async fn propose_again(id: Uuid, revision: Option<String>, view: Option<String>) -> Result<Reply, Failure> {
    let (viewer, view) = (viewer().await?, View::parse(view.as_deref()));
    match viewer.gateway().revise(&viewer.member, Revision { of: id, target_revision: revision, edit: None }).await {
        Err(Error::Conflict { status: Some(_), .. }) => Ok(too_late(id, &view)),
        revised => Ok(Reply::to(view.link_to(revised?))),
    }
}

#[server(prefix = "/fn", endpoint = "propose-restore", output = Browser)]
pub async fn propose_restore(id: Uuid) -> Result<Reply, Failure> {
    let viewer = viewer().await?;
    Ok(Reply::to(View::default().link_to(viewer.gateway().propose_restore(&viewer.member, id).await?)))
}
