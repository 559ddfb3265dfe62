//! The body of Resend's "send email" request, which is the payload for a Resend sender.

use std::{borrow::Cow, collections::BTreeMap};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};

use super::{Attachment, Email, Mailbox};

pub const MOST_TO: usize = 50;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Body<'a> {
    from: String,
    to: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    cc: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    bcc: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    reply_to: Vec<String>,
    subject: String,
    /// Always present: without it, Resend makes up a text part of its own.
    text: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    html: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    headers: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    attachments: Vec<File>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    filename: String,
    content_type: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    content_id: Option<String>,
    content: String,
}

pub fn write(email: &Email) -> Vec<u8> {
    let written = |mailboxes: &[Mailbox]| mailboxes.iter().map(Mailbox::to_string).collect::<Vec<_>>();
    let headers =
        [("In-Reply-To", email.in_reply_to.clone().unwrap_or_default()), ("References", email.references.join(" "))];
    let file = |file: &Attachment| File {
        filename: file.filename.clone(),
        content_type: file.content_type.clone(),
        content_id: file.content_id.clone(),
        content: BASE64_STANDARD.encode(&file.bytes),
    };
    let body = Body {
        from: email.from.to_string(),
        to: written(&email.to),
        cc: written(&email.cc),
        bcc: [written(&email.bcc), email.archive.iter().cloned().collect()].concat(),
        reply_to: written(&email.reply_to),
        subject: email.subject.clone(),
        text: Cow::Borrowed(&email.text),
        html: email.html.clone(),
        headers: headers
            .into_iter()
            .filter(|(_, value)| !value.is_empty())
            .map(|(name, value)| (name.into(), value))
            .collect(),
        attachments: email.attachments.iter().map(file).collect(),
    };
    serde_json::to_vec(&body).expect("plain data serialises")
}

pub fn read(payload: &[u8]) -> Option<Email> {
    let mut body: Body<'_> = serde_json::from_slice(payload).ok()?;
    let parsed = |list: Vec<String>| list.iter().map(|written| Mailbox::parse(written).ok()).collect::<Option<_>>();
    let attachment = |File { filename, content_type, content_id, content }| {
        Some(Attachment { filename, content_type, content_id, bytes: BASE64_STANDARD.decode(content).ok()? })
    };
    Some(Email {
        from: Mailbox::parse(&body.from).ok()?,
        to: parsed(body.to)?,
        cc: parsed(body.cc)?,
        bcc: parsed(body.bcc)?,
        archive: None,
        reply_to: parsed(body.reply_to)?,
        subject: body.subject,
        text: body.text.into_owned(),
        html: body.html,
        in_reply_to: body.headers.remove("In-Reply-To"),
        references: body
            .headers
            .remove("References")
            .unwrap_or_default()
            .split_whitespace()
            .map(str::to_owned)
            .collect(),
        attachments: body.attachments.into_iter().map(attachment).collect::<Option<_>>()?,
    })
}
