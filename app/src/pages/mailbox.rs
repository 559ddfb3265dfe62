use countersign_domain::{email::Email, envelope::Envelope};
use countersign_server::Error;
use leptos::prelude::*;

use crate::{
    CapturedMail,
    components::{
        card, email, empty,
        layout::{Page, Section},
        text, time,
    },
    reply::Answer,
    viewer::Viewer,
};

pub async fn page(viewer: Viewer) -> Answer {
    let mails = viewer
        .app
        .mailbox
        .as_ref()
        .ok_or_else(|| Error::NotFound("Only the demo has a mailbox.".to_owned()))?
        .newest_first();
    let nothing = mails.is_empty().then(|| view! { <div class="card">{empty("No mail yet", "Approve an email. It arrives here once its undo time has passed.")}</div> });
    let body = view! {
        <h1>"Demo mailbox"</h1>
        <p class="quiet">"What the demo's own SMTP server has received since it started. Nothing leaves this machine."</p>
        <div data-live="mails" data-version=mails.first().map(|mail| mail.at.to_rfc3339())>{nothing}{mails.iter().map(|mail| received(mail)).collect_view()}</div>
    };
    viewer.show(Page::new("Demo mailbox", Section::Mailbox, body)).await
}

fn received(mail: &CapturedMail) -> AnyView {
    let envelope = Envelope { recipients: mail.recipients.clone(), ..Envelope::default() };
    let body = Email::thaw(&envelope, &mail.data).map(|parsed| {
        let files = parsed.attachments.iter().map(|file| view! { <p class="part">{text::plain(&file.filename)}" "<span class="quiet">{text::file_size(file.bytes.len())}</span></p> });
        view! { {email::headers(&parsed, &[], |_| Vec::new())}{email::text_body(&parsed.text, &[])}{files.collect_view()} }
    });
    card("Received over SMTP", time::at(mail.at), body)
}
