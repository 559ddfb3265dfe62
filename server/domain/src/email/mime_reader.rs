//! Reads a frozen MIME message with a parser that had no part in writing it.

use mail_parser::{Address, MessageParser, MessagePart, MimeHeaders, PartType, decoders::base64::base64_decode};

use super::{Attachment, Email, Mailbox};

pub fn read(payload: &[u8]) -> Option<Email> {
    let message = MessageParser::default().parse(payload)?;
    let ids = |name| message.header_raw(name).unwrap_or_default().split_whitespace().map(str::to_owned);
    let mut email = Email {
        from: mailboxes(message.from()).pop()?,
        to: mailboxes(message.to()),
        cc: mailboxes(message.cc()),
        reply_to: mailboxes(message.reply_to()),
        subject: message.subject()?.to_owned(),
        in_reply_to: ids("In-Reply-To").next(),
        references: ids("References").collect(),
        ..Email::default()
    };
    for part in message.parts {
        match part.body {
            _ if part.content_disposition().is_some() => email.attachments.push(attachment(part, payload)?),
            PartType::Text(text) => email.text = with_plain_line_ends(text.into_owned())?,
            PartType::Html(html) => email.html = Some(with_plain_line_ends(html.into_owned())?),
            PartType::Multipart(_) => {}
            _ => return None,
        }
    }
    Some(email)
}

/// In place, since a body can be 25 MB.
fn with_plain_line_ends(body: String) -> Option<String> {
    let mut bytes = body.into_bytes();
    bytes.dedup_by(|next, kept| ([*kept, *next] == *b"\r\n").then(|| *kept = b'\n').is_some());
    let mut body = String::from_utf8(bytes).ok()?;
    body.truncate(body.trim_end_matches('\n').len());
    Some(body)
}

fn mailboxes(header: Option<&Address<'_>>) -> Vec<Mailbox> {
    let owned = |text: Option<&str>| text.unwrap_or_default().to_owned();
    let entries = header.into_iter().flat_map(Address::iter);
    entries.map(|entry| Mailbox { address: owned(entry.address()), name: owned(entry.name()) }).collect()
}

fn attachment(part: MessagePart<'_>, payload: &[u8]) -> Option<Attachment> {
    let header = part.headers.iter().find(|header| header.name() == "Content-Type")?;
    let content_type = str::from_utf8(payload.get(header.offset_start as usize..header.offset_end as usize)?).ok()?;
    Some(Attachment {
        filename: part.attachment_name()?.to_owned(),
        content_type: content_type.trim().to_owned(),
        content_id: part.content_id().map(str::to_owned),
        bytes: match part.body {
            PartType::Binary(bytes) | PartType::InlineBinary(bytes) => bytes.into_owned(),
            // The parser has converted this part's character set, and the bytes as sent are wanted.
            _ => base64_decode(payload.get(part.offset_body as usize..part.offset_end as usize)?)?,
        },
    })
}
