//! Writes the MIME message: 7-bit, with CRLF line ends, and without `Date` or `Bcc`.

use std::fmt::{self, Write};

use base64::{Engine, prelude::BASE64_STANDARD};
use email_encoding::headers::{rfc2047, writer::EmailWriter};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use uuid::Uuid;

use super::{Attachment, Email, Mailbox};

enum Part<'a> {
    Body { subtype: &'static str, content: &'a str },
    File(&'a Attachment),
    Multi { subtype: &'static str, parts: Vec<Part<'a>> },
}

impl<'a> Part<'a> {
    /// Wraps this part and `others` in a multipart, unless there are no others.
    fn with(self, subtype: &'static str, others: impl IntoIterator<Item = Self>) -> Self {
        let mut parts: Vec<_> = others.into_iter().collect();
        if parts.is_empty() {
            return self;
        }
        parts.insert(0, self);
        Self::Multi { subtype, parts }
    }
}

pub fn write(email: &Email, message_id: &str, id: Uuid) -> Vec<u8> {
    let files =
        |inline| email.attachments.iter().filter(move |file| file.content_id.is_some() == inline).map(Part::File);
    let html = email.html.as_ref().map(|content| Part::Body { subtype: "html", content }.with("related", files(true)));
    let root =
        Part::Body { subtype: "plain", content: &email.text }.with("alternative", html).with("mixed", files(false));
    let mut out = String::with_capacity(email.size() / 57 * 78 + 2048);
    write_headers(email, message_id, &mut out)
        .and_then(|()| write_part(&root, id, &mut out))
        .expect("a String takes any text");
    out.into_bytes()
}

fn write_headers(email: &Email, message_id: &str, out: &mut String) -> fmt::Result {
    write!(out, "Message-ID: {message_id}\r\n")?;
    let from = std::slice::from_ref(&email.from);
    for (name, mailboxes) in [("From", from), ("To", &email.to), ("Cc", &email.cc), ("Reply-To", &email.reply_to)] {
        if !mailboxes.is_empty() {
            write!(out, "{name}: {}\r\n", mailboxes.iter().map(encode_mailbox).collect::<Vec<_>>().join(",\r\n "))?;
        }
    }
    out.push_str("Subject: ");
    if is_plain(&email.subject) {
        out.push_str(&email.subject);
    } else {
        rfc2047::encode(&email.subject, &mut EmailWriter::new(out, "Subject: ".len(), 0, false))?;
    }
    if let Some(parent) = &email.in_reply_to {
        write!(out, "\r\nIn-Reply-To: {parent}")?;
    }
    if !email.references.is_empty() {
        write!(out, "\r\nReferences: {}", email.references.join("\r\n "))?;
    }
    out.write_str("\r\nMIME-Version: 1.0\r\n")
}

/// Text that only looks like an encoded word must be encoded too, or a reader would decode it.
fn is_plain(text: &str) -> bool {
    text.is_ascii() && !text.contains("=?")
}

fn encode_mailbox(mailbox: &Mailbox) -> String {
    if is_plain(&mailbox.name) {
        return mailbox.to_string();
    }
    // One encoded word, even past RFC 2047's 75 characters: common parsers put a space between two words of a name.
    format!("=?utf-8?b?{}?= <{}>", BASE64_STANDARD.encode(&mailbox.name), mailbox.address)
}

fn write_part(part: &Part<'_>, id: Uuid, out: &mut String) -> fmt::Result {
    match part {
        Part::Body { subtype, content } => {
            write!(
                out,
                "Content-Type: text/{subtype}; charset=utf-8\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n"
            )?;
            content.split('\n').try_for_each(|line| write!(out, "{}\r\n", quoted_printable::encode_to_str(line)))
        }
        Part::File(file) => {
            write!(out, "Content-Type: {}\r\n", file.content_type)?;
            if let Some(content_id) = &file.content_id {
                write!(out, "Content-ID: <{content_id}>\r\n")?;
            }
            let disposition = if file.content_id.is_some() { "inline" } else { "attachment" };
            write!(out, "Content-Disposition: {disposition};\r\n {}\r\n", filename_parameter(&file.filename))?;
            out.push_str("Content-Transfer-Encoding: base64\r\n\r\n");
            for line in file.bytes.chunks(57) {
                BASE64_STANDARD.encode_string(line, out);
                out.push_str("\r\n");
            }
            Ok(())
        }
        Part::Multi { subtype, parts } => {
            // "=_" can occur in neither base64 nor quoted-printable.
            let boundary = format!("=_{subtype}_{}", id.simple());
            let root_type = if *subtype == "related" { " type=\"text/html\";" } else { "" };
            write!(out, "Content-Type: multipart/{subtype};{root_type}\r\n boundary=\"{boundary}\"\r\n\r\n")?;
            for part in parts {
                write!(out, "--{boundary}\r\n")?;
                write_part(part, id, out)?;
            }
            write!(out, "--{boundary}--\r\n")
        }
    }
}

/// The `filename` parameter of `Content-Disposition`, which mail and HTTP spell alike.
pub fn filename_parameter(filename: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'.').remove(b'-').remove(b'_');
    if filename.chars().all(|c| c.is_ascii_alphanumeric() || " ._-()+".contains(c)) {
        format!("filename=\"{filename}\"")
    } else {
        format!("filename*=utf-8''{}", utf8_percent_encode(filename, ESCAPED))
    }
}
