use serde::{Deserialize, Serialize};

use crate::email::Format;

/// What is approved beside the payload: who really receives it, and the facts that policy tests.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Envelope {
    pub format: Format,
    pub from: String,
    pub recipients: Vec<String>,
    /// The sender's archive. It gets the mail too, and counts for no rule.
    pub archive: Option<String>,
    /// `None` where the provider assigns it.
    pub message_id: Option<String>,
}

impl Envelope {
    pub fn all_recipients(&self) -> impl Iterator<Item = &String> {
        self.recipients.iter().chain(&self.archive)
    }
}
