use std::collections::BTreeSet;

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, VariantArray};

use crate::email::Format;

/// What an action does to the world. Policy follows this, whatever the kind.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, EnumString, VariantArray, Serialize, Deserialize,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", ascii_case_insensitive)]
pub enum Effect {
    Read,
    Edit,
    Send,
    Publish,
    Access,
    Delete,
    Spend,
}

impl Effect {
    pub fn always_needs_a_person(self) -> bool {
        matches!(self, Self::Publish | Self::Access | Self::Delete)
    }
}

/// What is approved beside the payload: who really receives it, and the facts that policy tests.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Envelope {
    pub effects: BTreeSet<Effect>,
    #[serde(skip_serializing_if = "is_default")]
    pub format: Format,
    #[serde(skip_serializing_if = "is_default")]
    pub from: String,
    #[serde(skip_serializing_if = "is_default")]
    pub recipients: Vec<String>,
    /// The sender's archive. It gets the mail too, and counts for no rule.
    #[serde(skip_serializing_if = "is_default")]
    pub archive: Option<String>,
    /// `None` where the provider assigns it.
    #[serde(skip_serializing_if = "is_default")]
    pub message_id: Option<String>,
    /// The tables, paths or tool that it touches.
    #[serde(skip_serializing_if = "is_default")]
    pub resources: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub rows: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub amount: Option<Decimal>,
    #[serde(skip_serializing_if = "is_default")]
    pub currency: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub has_unclear_amount: bool,
    /// The server read the target's state, and the action runs only against that state.
    #[serde(skip_serializing_if = "is_default")]
    pub is_bound_to_target: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub has_attachments: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub has_warnings: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub has_new_recipient: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub is_duplicate: bool,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Envelope {
    pub fn is_read(&self) -> bool {
        self.effects.iter().eq([&Effect::Read])
    }

    pub fn all_recipients(&self) -> impl Iterator<Item = &String> {
        self.recipients.iter().chain(&self.archive)
    }
}
