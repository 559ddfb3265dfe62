//! The `email.send` action: its arguments, its frozen bytes, and reading those bytes back.

mod address;
mod arguments;
mod attachment;
mod body;
mod growth;
mod mime_reader;
mod mime_writer;
mod outline;
mod resend;
mod sanitise;
#[cfg(test)]
mod tests;

pub use address::{Mailbox, domain_of, normalise_domain};
pub(crate) use arguments::Arguments;
pub use attachment::{Attachment, Preview};
pub use body::leaves_text_behind;
pub use mime_writer::filename_parameter;
pub use outline::{Link, Outline};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{
    digest::Digest,
    envelope::{Effect, Envelope},
};

pub const MOST_RECIPIENTS: usize = 100;
/// Bodies and attachments together, before encoding.
pub const LARGEST_MAIL: usize = 25 << 20;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Email {
    pub from: Mailbox,
    pub to: Vec<Mailbox>,
    pub cc: Vec<Mailbox>,
    pub bcc: Vec<Mailbox>,
    /// The sender's archive, which gets a blind copy.
    pub archive: Option<String>,
    pub reply_to: Vec<Mailbox>,
    pub subject: String,
    pub text: String,
    /// Already sanitised.
    pub html: Option<String>,
    pub in_reply_to: Option<String>,
    pub references: Vec<String>,
    pub attachments: Vec<Attachment>,
}

/// How the body was written, so that a reviewer can edit it in the same form.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    pub markdown: Option<String>,
    /// The text part was made from the HTML.
    pub is_text_derived: bool,
    /// What sanitising took out.
    pub removed: Vec<String>,
}

/// The form in which a provider takes a message.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    #[default]
    Mime,
    Resend,
}

impl Email {
    pub fn recipients(&self) -> impl Iterator<Item = &Mailbox> {
        self.to.iter().chain(&self.cc).chain(&self.bcc)
    }

    pub fn size(&self) -> usize {
        let files = self.attachments.iter().map(|attachment| attachment.bytes.len());
        self.text.len() + self.html.as_ref().map_or(0, String::len) + files.sum::<usize>()
    }

    /// Equal for two mails with the same recipients, subject and body.
    pub fn likeness(&self) -> Digest {
        let mut addresses: Vec<_> = self.recipients().map(|mailbox| mailbox.address.to_lowercase()).collect();
        addresses.sort();
        Digest::of_fields([&addresses.join(","), &self.subject, &self.text, self.html.as_deref().unwrap_or_default()])
    }

    /// Equal for two mails that are the same in every part. `likeness` spares it a copy of the bodies.
    pub fn fingerprint(&self, likeness: Digest, terms: &impl Serialize) -> Digest {
        let Self {
            from,
            to,
            cc,
            bcc,
            archive,
            reply_to,
            in_reply_to,
            references,
            attachments,
            subject: _,
            text: _,
            html: _,
        } = self;
        let rest = (from, to, cc, bcc, archive, reply_to, in_reply_to, references, attachments, terms);
        let rest = serde_json::to_vec(&rest).expect("plain data serialises");
        Digest::of_fields(attachments.iter().map(|file| file.bytes.as_slice()).chain([&rest, likeness.as_ref()]))
    }

    /// The normalised arguments, as rules and agents read them. A file appears as its size and hash.
    pub fn arguments(&self) -> Value {
        let file = |file: &Attachment| {
            let sha256 = Digest::of(&file.bytes);
            json!({"filename": file.filename, "content_type": file.content_type, "size": file.bytes.len(), "sha256": sha256})
        };
        let mut arguments = json!(self);
        arguments["attachments"] = self.attachments.iter().map(file).collect();
        arguments
    }

    /// Builds the bytes that will be sent.
    pub fn freeze(&self, format: Format, id: Uuid) -> (Envelope, Vec<u8>) {
        let message_id = (format == Format::Mime).then(|| format!("<{id}@{}>", domain_of(&self.from.address)));
        let payload = match &message_id {
            Some(message_id) => mime_writer::write(self, message_id, id),
            None => resend::write(self),
        };
        let recipients = self.recipients().map(|mailbox| mailbox.address.clone()).collect();
        let envelope = Envelope {
            effects: [Effect::Send].into(),
            format,
            from: self.from.address.clone(),
            recipients,
            archive: self.archive.clone(),
            message_id,
            has_attachments: !self.attachments.is_empty(),
            ..Envelope::default()
        };
        (envelope, payload)
    }

    /// Reads frozen bytes back. Whoever the envelope names and the message does not is a Bcc recipient.
    pub fn thaw(envelope: &Envelope, payload: &[u8]) -> Option<Self> {
        let mut email = match envelope.format {
            Format::Mime => mime_reader::read(payload)?,
            Format::Resend => resend::read(payload)?,
        };
        email.archive = envelope.archive.clone();
        email.bcc.retain(|mailbox| Some(&mailbox.address) != envelope.archive.as_ref());
        let is_unnamed = |address: &&String| email.recipients().all(|named| named.address != **address);
        let unnamed: Vec<_> =
            envelope.recipients.iter().filter(is_unnamed).map(|address| Mailbox::bare(address)).collect();
        email.bcc.extend(unnamed);
        Some(email)
    }
}
