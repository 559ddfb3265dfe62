use axum::extract::{Path, Query};
use countersign_domain::{draft::Action, email::Mailbox, proposal::Case, status::Status, verdict};
use countersign_server::{
    Error,
    gateway::{MailEdit, Stored},
};
use leptos::{prelude::*, server_fn::ServerFn};
use uuid::Uuid;

use crate::{
    components::{
        Tone, banner, brief,
        form::{Form, hidden, tick},
        layout::{self, Page, Section},
        text, time,
        view::View,
    },
    functions::revise::SaveEdit,
    reply::{Answer, Reply},
    viewer::Viewer,
};

pub struct Editing {
    pub id: Uuid,
    pub view: View,
    pub typed: MailEdit,
    pub revision: Option<String>,
    pub error: Option<Error>,
}

pub async fn page(viewer: Viewer, Path(id): Path<Uuid>, Query(view): Query<View>) -> Answer {
    let (stored, tenant) = (viewer.gateway().stored(&viewer.member, id).await?, &viewer.member.tenant);
    verdict::may_decide(&tenant.ruling_for(&stored.case, time::now()), viewer.member.grant())?;
    let Some(email) = stored.action.as_ref().and_then(Action::email).filter(|_| stored.case.state.may_be_replaced())
    else {
        return Ok(Reply::to(view.link_to(id)));
    };
    let (source, list) =
        (&stored.notes.source, |list: &[Mailbox]| list.iter().map(Mailbox::to_string).collect::<Vec<_>>().join(", "));
    let typed = MailEdit {
        to: list(&email.to),
        cc: list(&email.cc),
        bcc: list(&email.bcc),
        reply_to: list(&email.reply_to),
        subject: email.subject.clone(),
        text: if source.is_text_derived { String::new() } else { email.text.clone() },
        html: email.html.clone().filter(|_| source.markdown.is_none()).unwrap_or_default(),
        markdown: source.markdown.clone().unwrap_or_default(),
        dropped: Vec::new(),
    };
    let editing = Editing { id, view, typed, revision: None, error: None };
    viewer.show(editing.page(Some(&stored))).await
}

impl Editing {
    /// Shows a refused edit again. This needs neither the database nor a sign-in, so that no failure loses the text.
    pub async fn again(self, viewer: Option<Viewer>) -> Reply {
        let status = self.error.as_ref().map_or(axum::http::StatusCode::OK, Error::http_status);
        if let Some(viewer) = viewer
            && let Ok(stored) = viewer.gateway().stored(&viewer.member, self.id).await
            && let Ok(reply) = viewer.show(self.page(Some(&stored))).await
        {
            return reply.with_status(status);
        }
        let advice = view! { "Your text is kept below. "<a href="/" target="_blank">"Open Countersign in another tab"</a>", sign in if it asks, then save again." };
        layout::public(
            "Edit",
            view! { <h1>"Edit the email"</h1>{banner(Tone::Caution, "Not saved.", advice)}{self.form(None)} }
                .into_any(),
        )
        .with_status(status)
    }

    fn page(&self, stored: Option<&Stored>) -> Page {
        let case = stored.map(|stored| &stored.case);
        let moved = case
            .and_then(|case| case.proposal.target.as_ref().zip(case.reported_revision.as_ref()))
            .filter(|(target, now)| target.revision != **now);
        let moved = moved.map(|(target, now)| {
            let words = format!(
                "{} has gone from revision {} to {now}. Read it first: your version will be for {now}.",
                target.id, target.revision
            );
            banner(Tone::Caution, "The target has changed.", text::plain(&words))
        });
        let body = view! {
            <h1>"Edit the email"</h1>
            <p class="quiet">"Saving makes a new version, which you then review. Approvals of this one no longer count. Where several people must approve, an editor is not one of them."</p>
            <div data-live="standing" role="status">{case.and_then(|case| self.standing(case))}</div>
            {moved}
            <div class="columns">{self.form(stored)}{stored.map(|stored| brief::brief(&stored.notes.brief, stored.case.requester.as_deref()))}</div>
        };
        let mut page = Page::new("Edit", Section::Review, body);
        page.open = Some(self.id);
        page
    }

    /// Editing stops nothing: the old version stands until the new one is saved.
    fn standing(&self, case: &Case) -> Option<AnyView> {
        let open = |words| view! { <a href=self.view.link_to(self.id) target="_blank">{words}</a> };
        if case.state.status == Status::Approved {
            let start = case.state.due_at.map(time::countdown);
            let advice =
                view! { "It is sent as it was, unless you save first"{start}". "{open("Open it, to undo or reject")} };
            return Some(banner(Tone::Caution, "This version has been approved.", advice));
        }
        let has_moved_on = !case.state.may_be_replaced();
        has_moved_on
            .then(|| banner(Tone::Caution, "This version has been sent or replaced meanwhile.", open("See by whom")))
    }

    fn form(&self, stored: Option<&Stored>) -> AnyView {
        let (typed, form) = (&self.typed, Form::grouped("edit", &self.typed).refused(self.error.clone()));
        let revision = stored.map_or(self.revision.clone(), |stored| stored.case.reported_revision.clone());
        let has_both = !typed.text.is_empty() && !typed.html.is_empty();
        let bodies = [
            (!typed.markdown.is_empty()).then(|| form.area("markdown", "Message", "In Markdown.", 16)),
            (!typed.html.is_empty()).then(|| form.area("html", "HTML", "", 16)),
            (has_both || (typed.html.is_empty() && typed.markdown.is_empty())).then(|| {
                form.area(
                    "text",
                    if has_both { "Text version" } else { "Message" },
                    if has_both { "Empty it to have it made from the HTML." } else { "" },
                    16,
                )
            }),
        ];
        let files: Vec<_> = match stored.and_then(|stored| stored.action.as_ref()?.email()) {
            Some(email) => (email.attachments.iter().enumerate())
                .map(|(at, file)| {
                    tick(
                        format!("edit[dropped][{at}]"),
                        at,
                        view! { "Leave out "{text::plain(&file.filename)} },
                        typed.dropped.contains(&at),
                    )
                })
                .collect(),
            None => typed.dropped.iter().map(|at| hidden(&format!("edit[dropped][{at}]"), at)).collect(),
        };
        view! {
            <form method="post" action=SaveEdit::PATH class="card padded" data-unsaved=form.is_refused().to_string()>
                {hidden("id", self.id)}{hidden("view", self.view.query())}{revision.map(|revision| hidden("revision", revision))}
                {form.problem()}
                {form.input("to", "To", "")}
                <div class="row">{form.input("cc", "Cc", "")}{form.input("bcc", "Bcc", "")}{form.input("reply_to", "Reply to", "")}</div>
                {form.input("subject", "Subject", "")}
                {bodies.into_iter().flatten().collect_view()}
                {files}
                <div class="controls">
                    <button class="primary">"Save and review "<kbd aria-hidden="true">"Ctrl ↵"</kbd></button>
                    <a class="button" data-discards href=self.view.link_to(self.id)>"Discard changes"</a>
                </div>
            </form>
        }
        .into_any()
    }
}
