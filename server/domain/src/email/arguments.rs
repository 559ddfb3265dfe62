use std::collections::{HashMap, HashSet};

use uuid::Uuid;

use super::{
    Attachment, Email, Format, LARGEST_MAIL, MOST_RECIPIENTS, Mailbox, Source, attachment::File, body, resend,
};
use crate::{
    authority::Authority,
    excerpt,
    input::{Faults, Field, Object},
    request::Proposer,
};

const LONGEST_SUBJECT: usize = 900;
const MOST_ATTACHMENTS: usize = 100;
const MOST_REFERENCES: usize = 500;

/// The arguments of `email.send`, read but for their uploads.
pub struct Arguments {
    email: Email,
    source: Source,
    files: Vec<File>,
}

impl Arguments {
    pub fn read(mut object: Object, proposer: Proposer<'_>, faults: &mut Faults) -> Self {
        let authority = proposer.authority;
        let from = read_sender(object.take("from"), proposer, faults);
        let sender = authority.sender_with(&from.address);
        // A reviewer's text already holds the signature and Reply-To, as far as they want them.
        let defaults = sender.filter(|_| !proposer.is_reviewer);
        let to = object.require("to", "Give at least one address.", faults);
        let [to, cc, mut bcc] =
            each_once([to, object.take("cc"), object.take("bcc")].map(|list| read_mailboxes(list, faults)));
        // No header carries a Bcc recipient, so a name would go nowhere.
        bcc.iter_mut().for_each(|mailbox| mailbox.name.clear());
        let archive = sender.and_then(|sender| sender.archive_beside(to.iter().chain(&cc).chain(&bcc)));
        let mut reply_to = read_mailboxes(object.take("reply_to"), faults);
        reply_to.extend(defaults.and_then(|sender| sender.reply_to.clone()).filter(|_| reply_to.is_empty()));
        let subject = object.require("subject", "Give a subject line.", faults);
        let subject = subject.and_then(|field| field.line(LONGEST_SUBJECT, faults)).unwrap_or_default();
        let (text, html, source) = body::read(
            &mut object,
            defaults.and_then(|sender| sender.signature.as_deref()),
            &authority.policy.remote_image_hosts,
            faults,
        );
        let (in_reply_to, references) = read_thread(&mut object, faults);
        let files = object.take("attachments").map_or(Vec::new(), |list| list.items(MOST_ATTACHMENTS, faults));
        let files = files.into_iter().filter_map(|field| File::read(field, faults)).collect();
        object.finish(faults);
        let email = Email {
            from,
            to,
            cc,
            bcc,
            archive,
            reply_to,
            subject,
            text,
            html,
            in_reply_to,
            references,
            attachments: vec![],
        };
        check_recipient_count(&email, authority, faults);
        Self { email, source, files }
    }

    pub fn keep(&mut self, attachments: Vec<Attachment>) {
        self.email.attachments = attachments;
    }

    pub fn uploads(&self) -> impl Iterator<Item = Uuid> {
        self.files.iter().filter_map(File::upload)
    }

    pub fn finish(self, mut uploads: HashMap<Uuid, Vec<u8>>, faults: &mut Faults) -> (Email, Source) {
        let Self { mut email, source, files } = self;
        email.attachments.extend(files.into_iter().filter_map(|file| file.finish(&mut uploads, faults)));
        if faults.within("arguments.attachments").next().is_none() {
            body::place_images(&mut email, faults);
        }
        if email.size() > LARGEST_MAIL {
            let field = if email.attachments.is_empty() { "arguments.text" } else { "arguments.attachments" };
            faults
                .add(field, format!("The mail holds {} bytes. Keep it to 25 MB ({LARGEST_MAIL} bytes).", email.size()));
        }
        (email, source)
    }
}

fn check_recipient_count(email: &Email, authority: &Authority, faults: &mut Faults) {
    let count = email.recipients().count();
    let uses_resend =
        authority.sender_with(&email.from.address).is_some_and(|sender| sender.relay.format == Format::Resend);
    if count > MOST_RECIPIENTS {
        faults
            .add("arguments.to", format!("Give at most {MOST_RECIPIENTS} recipients in to, cc and bcc, not {count}."));
    } else if uses_resend && email.to.len() > resend::MOST_TO {
        faults.add("arguments.to", format!("This sender's provider takes at most {} addresses here.", resend::MOST_TO));
    } else if email.to.is_empty() && faults.within("arguments.to").next().is_none() {
        faults.add("arguments.to", "Give at least one address.");
    }
}

fn read_sender(field: Option<Field>, proposer: Proposer<'_>, faults: &mut Faults) -> Mailbox {
    let is_named = field.is_some();
    let senders: Vec<_> = proposer.connections().filter_map(|connection| Some(&connection.sender()?.mailbox)).collect();
    let chosen = match (read_mailboxes(field, faults).as_slice(), senders.as_slice()) {
        ([], _) if is_named => return Mailbox::default(),
        ([], [only]) => Some((*only).clone()),
        ([asked], _) => {
            senders.iter().find(|sender| sender.address.eq_ignore_ascii_case(&asked.address)).map(|sender| Mailbox {
                address: sender.address.clone(),
                name: if asked.name.is_empty() { &sender.name } else { &asked.name }.clone(),
            })
        }
        _ => None,
    };
    chosen.unwrap_or_else(|| {
        let addresses: Vec<_> = senders.iter().map(|mailbox| mailbox.address.as_str()).collect();
        let fix = match addresses.join(", ").as_str() {
            "" => {
                "This agent has no sender. An admin adds one in Settings, or with `countersign sender add`.".to_owned()
            }
            list => format!("Name one of this agent's senders: {list}."),
        };
        faults.add("arguments.from", fix);
        Mailbox::default()
    })
}

fn read_mailboxes(field: Option<Field>, faults: &mut Faults) -> Vec<Mailbox> {
    let Some(field) = field else { return Vec::new() };
    let (path, mut mailboxes) = (field.path.clone(), Vec::new());
    for item in field.items(MOST_RECIPIENTS, faults) {
        let is_entry = item.path != path;
        let found: Vec<_> = if item.value.is_object() {
            read_mailbox_object(item, faults).into_iter().collect()
        } else {
            match item.short_text(100_000, faults) {
                // As one entry of a list, `Li, Jo <jo@example.com>` can only be one person.
                Some(text)
                    if is_entry && text.matches('@').count() == 1 && text.ends_with('>') && !text.contains('\n') =>
                {
                    vec![Mailbox::parse(&text)]
                }
                Some(text) => Mailbox::parse_list(&text).collect(),
                None => Vec::new(),
            }
        };
        mailboxes.extend(found.into_iter().filter_map(|mailbox| faults.keep(&path, mailbox)));
        if mailboxes.len() > MOST_RECIPIENTS {
            faults.add(&path, format!("Give at most {MOST_RECIPIENTS} addresses."));
            return Vec::new();
        }
    }
    mailboxes
}

fn read_mailbox_object(field: Field, faults: &mut Faults) -> Option<Result<Mailbox, String>> {
    let mut object = field.object("name and email", faults)?;
    let name = object.take("name").and_then(|field| field.line(1000, faults)).unwrap_or_default();
    let address = object.take("address").or_else(|| object.require("email", "Give the address.", faults));
    object.finish(faults);
    Some(Mailbox::new(&name, &address?.line(1000, faults)?))
}

/// Keeps each address in the most visible list that names it.
fn each_once(mut lists: [Vec<Mailbox>; 3]) -> [Vec<Mailbox>; 3] {
    let mut seen = HashSet::new();
    lists.iter_mut().for_each(|list| list.retain(|mailbox| seen.insert(mailbox.address.to_lowercase())));
    lists
}

fn read_thread(object: &mut Object, faults: &mut Faults) -> (Option<String>, Vec<String>) {
    let mut parents = read_message_ids(object.take("in_reply_to"), faults);
    if parents.len() > 1 {
        faults.add("arguments.in_reply_to", "Give one Message-ID here, and the rest in references.");
    }
    let mut references = read_message_ids(object.take("references"), faults);
    let parent = parents.pop();
    // Mail programs thread by References, whose last entry is the parent (RFC 5322, 3.6.4).
    references.extend(parent.clone().filter(|parent| !references.contains(parent)));
    (parent, references)
}

fn read_message_ids(field: Option<Field>, faults: &mut Faults) -> Vec<String> {
    let Some(field) = field else { return Vec::new() };
    let (path, mut ids) = (field.path.clone(), Vec::new());
    for item in field.items(MOST_REFERENCES, faults) {
        let text = item.short_text(100_000, faults).unwrap_or_default().replace("&lt;", "<").replace("&gt;", ">");
        let written =
            text.split(|c: char| c.is_whitespace() || matches!(c, ',' | '<' | '>')).filter(|id| !id.is_empty());
        ids.extend(written.filter_map(|id| faults.keep(&path, message_id(id))));
    }
    if ids.len() > MOST_REFERENCES {
        faults.add(&path, format!("Give at most {MOST_REFERENCES} ids."));
    }
    ids
}

fn message_id(id: &str) -> Result<String, String> {
    let has_both_sides = id.split_once('@').is_some_and(|(left, right)| !left.is_empty() && !right.is_empty());
    if has_both_sides && id.len() <= 900 && id.bytes().all(|byte| byte.is_ascii_graphic()) {
        return Ok(format!("<{id}>"));
    }
    Err(format!(
        "\"{}\" is not a Message-ID. Give the original mail's Message-ID header, such as <abc@example.com>, \
         and not a provider's or helpdesk's own id.",
        excerpt(id, 80)
    ))
}
