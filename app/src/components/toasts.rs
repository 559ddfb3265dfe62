//! The member's latest decisions, kept in reach from whatever page comes next.

use countersign_domain::status::Status;
use countersign_server::gateway::{Desk, Summary};
use leptos::{prelude::*, server_fn::ServerFn};
use uuid::Uuid;

use super::{form::hidden, outcome::status_name, text, time};
use crate::functions::decide::Undo;

pub fn toasts(desk: Desk, open: Option<Uuid>) -> AnyView {
    let undoable = desk.undoable.into_iter().filter(|item| Some(item.id) != open).map(|item| toast(item, true));
    let all: Vec<_> = undoable.chain(desk.last.map(|item| toast(item, false))).collect();
    view! { <aside class="toasts" aria-label="Your latest decisions" data-live="toasts">{all}</aside> }.into_any()
}

fn toast(item: Summary, can_undo: bool) -> AnyView {
    let headline = match (item.status, item.due_at) {
        (Status::Approved, Some(due)) => {
            view! { {status_name(item.status, item.reason, item.kind)}{time::countdown(due)} }.into_any()
        }
        (Status::Pending, _) if can_undo => {
            format!("{} of {} approvals", item.approvals.0, item.approvals.1).into_any()
        }
        (status, _) => status_name(status, item.reason, item.kind).into_any(),
    };
    let undo = can_undo.then(|| {
        view! {
            <form method="post" action=Undo::PATH>
                {hidden("id", item.id)}
                <button data-key="z">"Undo "<kbd aria-hidden="true">"Z"</kbd></button>
            </form>
        }
    });
    view! {
        <div class="toast" class:passing=!can_undo>
            <a href=format!("/proposals/{}", item.id)><strong>{headline}</strong><span>{text::plain(&item.title)}</span></a>
            {undo}
        </div>
    }
    .into_any()
}
