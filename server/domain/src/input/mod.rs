//! Reads JSON as models and people write it, and names every fault.

mod field;
mod json;

use std::fmt;

pub use field::{Field, Object};
pub use json::parse_json;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

const MOST_FAULTS: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Fault {
    /// The path of the field, such as `arguments.to`.
    pub field: String,
    /// What is wrong, and how to put it right.
    pub message: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Faults(pub Vec<Fault>);

const NO_SUCH_FIELD: &str = "There is no such field.";

impl Fault {
    pub fn is_unknown_field(&self) -> bool {
        self.message.starts_with(NO_SUCH_FIELD)
    }
}

impl Faults {
    pub fn one(field: &str, message: impl Into<String>) -> Self {
        let mut faults = Self::default();
        faults.add(field, message);
        faults
    }

    pub fn add(&mut self, field: &str, message: impl Into<String>) {
        if self.0.len() < MOST_FAULTS {
            self.0.push(Fault { field: field.to_owned(), message: message.into() });
        }
    }

    /// Keeps the value, or else notes its fault.
    pub fn keep<T>(&mut self, field: &str, result: Result<T, String>) -> Option<T> {
        result.map_err(|message| self.add(field, message)).ok()
    }

    /// The faults in `field` and in anything inside it.
    pub fn within(&self, field: &str) -> impl Iterator<Item = &Fault> {
        self.0.iter().filter(move |fault| {
            fault.field.strip_prefix(field).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        })
    }

    pub fn or<T>(self, value: T) -> Result<T, Self> {
        if self.0.is_empty() { Ok(value) } else { Err(self) }
    }
}

impl fmt::Display for Faults {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<_> = self.0.iter().map(|fault| format!("{}: {}", fault.field, fault.message)).collect();
        formatter.write_str(&lines.join("\n"))
    }
}
