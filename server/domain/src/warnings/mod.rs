//! What could mislead a reviewer or embarrass the sender. Ordinary mail raises no warning.

mod domains;
mod files;
pub mod invisible;
mod links;
mod parts;
#[cfg(test)]
mod tests;
mod wording;

use std::collections::BTreeSet;

pub use links::links_in;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{
    email::{Email, Outline, Source},
    excerpt,
};

/// More of one kind would only bury the rest.
const MOST_OF_A_KIND: usize = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = WarningCode)]
pub enum Code {
    Placeholder,
    LiteralEscape,
    InvisibleCharacters,
    LinkMismatch,
    LookalikeDomain,
    NameIsAddress,
    HiddenText,
    PartsDiffer,
    DoubleExtension,
    Duplicate,
    HtmlInText,
    MarkdownInText,
    NewRecipient,
    ContentRemoved,
    RejectedBefore,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Severity {
    Warning,
    Notice,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    Message,
    Addresses,
    Subject,
    Body,
    Attachments,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Warning {
    pub code: Code,
    pub severity: Severity,
    pub place: Place,
    /// The address, link, file name, text or proposal id that it is about.
    pub about: String,
    pub message: String,
}

impl Code {
    pub fn headline(self) -> &'static str {
        match self {
            Self::Placeholder => "A placeholder was left in.",
            Self::LiteralEscape => "The customer will see escape codes.",
            Self::InvisibleCharacters => "There are invisible characters.",
            Self::LinkMismatch => "A link goes somewhere other than it says.",
            Self::LookalikeDomain => "A domain looks like another.",
            Self::NameIsAddress => "A name poses as another address.",
            Self::HiddenText => "There is hidden text.",
            Self::PartsDiffer => "The text and HTML versions differ.",
            Self::DoubleExtension => "A file is not what its name suggests.",
            Self::Duplicate => "This looks like a duplicate.",
            Self::HtmlInText => "The customer will see HTML tags.",
            Self::MarkdownInText => "Markdown in plain text is not formatted.",
            Self::NewRecipient => "First mail to this address.",
            Self::ContentRemoved => "Some HTML was removed.",
            Self::RejectedBefore => "The same thing has been rejected before.",
        }
    }
}

impl Warning {
    fn new(code: Code, place: Place, about: &str, detail: impl AsRef<str>) -> Self {
        let is_notice =
            matches!(code, Code::MarkdownInText | Code::NewRecipient | Code::ContentRemoved | Code::RejectedBefore);
        let severity = if is_notice { Severity::Notice } else { Severity::Warning };
        let message = format!("{} {}", code.headline(), detail.as_ref());
        Self { code, severity, place, about: excerpt(about, 2000), message }
    }

    pub fn is_serious(&self) -> bool {
        self.severity == Severity::Warning
    }

    /// The message without its headline.
    pub fn detail(&self) -> &str {
        self.message.strip_prefix(self.code.headline()).unwrap_or(&self.message)
    }

    pub fn duplicate(of: Uuid) -> Self {
        let detail = "Another proposal with the same content is under way, or went through within a day.";
        Self::new(Code::Duplicate, Place::Message, &of.to_string(), detail)
    }

    pub fn rejected_before(id: Uuid) -> Self {
        Self::new(
            Code::RejectedBefore,
            Place::Message,
            &id.to_string(),
            "A person has to review it, whatever the rules allow.",
        )
    }

    pub fn new_recipient(address: &str) -> Self {
        Self::new(Code::NewRecipient, Place::Addresses, address, format!("Countersign has sent nothing to {address}."))
    }
}

/// Every warning that the mail itself gives grounds for.
pub fn inspect(email: &Email, source: &Source, own_domains: &BTreeSet<&str>) -> Vec<Warning> {
    let outline = email.html.as_deref().map(Outline::of);
    let mut links = links_in(&email.text).map(|(_, link)| link).collect::<Vec<_>>();
    let mut found = wording::inspect(&email.subject, Place::Subject);
    found.extend(wording::inspect(&email.text, Place::Body));
    if let Some(outline) = outline {
        found.extend(wording::inspect(&outline.text, Place::Body));
        if !outline.hidden.is_empty() {
            let words = excerpt(outline.hidden.join(" … ").trim(), 300);
            found.push(Warning::new(Code::HiddenText, Place::Body, &words, format!("It reads: “{words}”")));
        }
        found.extend(parts::compare(&email.text, &outline.text));
        links.extend(outline.links);
    } else {
        found.extend(wording::html_in(&email.text).into_iter().chain(wording::markdown_in(&email.text)));
    }
    found.extend(links.iter().filter_map(links::mismatch));
    found.extend(domains::inspect(email, &links, own_domains));
    found.extend(email.attachments.iter().filter_map(files::inspect));
    if !source.removed.is_empty() {
        let removed = source.removed.join(", ");
        found.push(Warning::new(
            Code::ContentRemoved,
            Place::Body,
            &removed,
            format!("These will not be sent: {removed}."),
        ));
    }
    let mut kept: Vec<Warning> = Vec::new();
    for warning in found {
        if !kept.contains(&warning) && kept.iter().filter(|other| other.code == warning.code).count() < MOST_OF_A_KIND {
            kept.push(warning);
        }
    }
    kept
}
