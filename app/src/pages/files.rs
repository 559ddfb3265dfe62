//! A proposal's own bytes. Each response here is sandboxed, so that nothing in it can run on this origin.

use axum::{
    extract::Path,
    http::header::{CONTENT_DISPOSITION, CONTENT_SECURITY_POLICY, CONTENT_TYPE},
    response::IntoResponse,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use countersign_domain::{
    draft::Action,
    email::{Attachment, Email, Outline, Preview, filename_parameter},
    operation::{Change, Operation},
};
use countersign_server::Error;
use uuid::Uuid;

use crate::{
    components::text::badges,
    failure::Failure,
    reply::{Answer, Reply},
    viewer::Viewer,
};

const INERT: &str = "sandbox; default-src 'none'; frame-ancestors 'none'";
/// With no scripts allowed, keeping the origin only lets the review page measure the frame.
const FRAMED: &str = "sandbox allow-same-origin; default-src 'none'; style-src 'unsafe-inline'; img-src data:; \
    form-action 'none'; base-uri 'none'; frame-ancestors 'self'";
const BLANK_IMAGE: &str = "data:image/gif;base64,R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw==";
const TEXT: &str = "text/plain; charset=utf-8";
const PREVIEW_START: &str = concat!(
    "<!DOCTYPE html><html lang=\"en\"><meta charset=\"utf-8\"><title>The message</title><base target=\"_blank\"><style>",
    include_str!("../../../style/preview.css"),
    "</style><body dir=\"auto\">"
);

fn missing() -> Failure {
    Error::NotFound("There is nothing to show here.".to_owned()).into()
}

async fn email(viewer: &Viewer, id: Uuid) -> Result<Email, Failure> {
    match viewer.gateway().stored(&viewer.member, id).await?.action {
        Some(Action::Email(email)) => Ok(email),
        _ => Err(missing()),
    }
}

/// An attachment of a mail, or a file of a commit.
async fn attachment(viewer: &Viewer, (id, position): (Uuid, usize)) -> Result<Attachment, Failure> {
    let found = match viewer.gateway().stored(&viewer.member, id).await?.action {
        Some(Action::Email(email)) => email.attachments.into_iter().nth(position),
        Some(Action::Operation(Operation { change: Change::Commit(commit, _), .. })) => {
            commit.files.get(position).map(|file| Attachment {
                filename: file.path.rsplit('/').next().unwrap_or_default().to_owned(),
                content_type: String::new(),
                content_id: None,
                bytes: file.content.bytes(),
            })
        }
        _ => None,
    };
    found.ok_or_else(missing)
}

fn inert(content_type: &str, disposition: &str, bytes: Vec<u8>) -> Answer {
    Ok(Reply(
        ([(CONTENT_TYPE, content_type), (CONTENT_DISPOSITION, disposition), (CONTENT_SECURITY_POLICY, INERT)], bytes)
            .into_response(),
    ))
}

pub async fn source(viewer: Viewer, Path(id): Path<Uuid>) -> Answer {
    inert(TEXT, "inline", viewer.gateway().source(&viewer.member, id).await?)
}

pub async fn download(viewer: Viewer, Path(place): Path<(Uuid, usize)>) -> Answer {
    let file = attachment(&viewer, place).await?;
    inert("application/octet-stream", &format!("attachment; {}", filename_parameter(&file.filename)), file.bytes)
}

pub async fn preview(viewer: Viewer, Path(place): Path<(Uuid, usize)>) -> Answer {
    let file = attachment(&viewer, place).await?;
    match file.preview() {
        Preview::Image(detected) => inert(detected, "inline", file.bytes),
        Preview::Text(_) => inert(TEXT, "inline", file.bytes),
        Preview::None => Err(missing()),
    }
}

/// The HTML part as it will be sent, with labels added and nothing taken away.
pub async fn html_preview(viewer: Viewer, Path(id): Path<Uuid>) -> Answer {
    let email = email(&viewer, id).await?;
    let html = email.html.as_deref().ok_or_else(missing)?;
    let (mut links, mut page, mut is_in_link) = (Outline::of(html).links.into_iter(), PREVIEW_START.to_owned(), false);
    // The sanitiser escapes < and > everywhere else, so these split the markup exactly at its tags.
    for piece in html.split_inclusive('>') {
        let (words, tag) = piece.split_at(piece.find('<').unwrap_or(piece.len()));
        let mut done = 0;
        for (range, label) in badges(words) {
            page.push_str(&format!("{}<span class=\"label\">{label}</span>", &words[done..range.start]));
            done = range.end;
        }
        page.push_str(&words[done..]);
        // An image can be shown many times, so its bytes stand once, in a style rule.
        let image = email
            .attachments
            .iter()
            .position(|file| file.content_id.as_ref().is_some_and(|id| tag.contains(&format!("src=\"cid:{id}\""))));
        page.push_str(&image.map_or_else(
            || tag.to_owned(),
            |at| tag.replacen(" src=\"cid:", &format!(" class=\"file{at}\" src=\"{BLANK_IMAGE}\" data-cid=\""), 1),
        ));
        is_in_link = if tag.starts_with("<a ") { tag.contains(" href=\"") } else { is_in_link && tag != "<a>" };
        if let Some(link) = (tag == "</a>" && is_in_link).then(|| links.next()).flatten() {
            page.push_str(&format!(
                "<span class=\"label\">opens {}</span>",
                html_escape::encode_text(&link.destination())
            ));
        }
    }
    for (at, file) in email.attachments.iter().enumerate().filter(|(_, file)| file.content_id.is_some()) {
        if let Preview::Image(detected) = file.preview() {
            page.push_str(&format!(
                "<style>.file{at}{{content:url(data:{detected};base64,{})}}</style>",
                BASE64_STANDARD.encode(&file.bytes)
            ));
        }
    }
    Ok(Reply(([(CONTENT_TYPE, "text/html; charset=utf-8"), (CONTENT_SECURITY_POLICY, FRAMED)], page).into_response()))
}
