use serde_json::{Map, Value};

use super::{Faults, NO_SUCH_FIELD, parse_json};
use crate::excerpt;

/// A value that is present, and where it stood.
pub struct Field {
    pub path: String,
    pub value: Value,
}

/// An object whose keys are taken one by one, so that those left over can be named.
pub struct Object {
    path: String,
    entries: Map<String, Value>,
    known: Vec<&'static str>,
}

/// Models fill optional fields with `null` or an empty value, and mean "none".
fn is_absent(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::String(text) => text.trim().is_empty(),
        Value::Array(items) => items.iter().all(is_absent),
        Value::Object(entries) => entries.values().all(is_absent),
        Value::Bool(_) | Value::Number(_) => false,
    }
}

impl Field {
    /// Text of any length, with `\n` for every line end.
    pub fn text(self, faults: &mut Faults) -> Option<String> {
        let path = self.path.clone();
        let text = self.verbatim(faults)?;
        if text.contains('\0') {
            faults.add(&path, "Remove the NUL character.");
            return None;
        }
        Some(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n") } else { text })
    }

    pub fn verbatim(self, faults: &mut Faults) -> Option<String> {
        match self.value {
            Value::String(text) => return Some(text),
            Value::Number(number) => return Some(number.to_string()),
            _ => faults.add(&self.path, "Give this as a string."),
        }
        None
    }

    /// Trimmed text of at most `longest` characters.
    pub fn short_text(self, longest: usize, faults: &mut Faults) -> Option<String> {
        let path = self.path.clone();
        let text = self.text(faults)?;
        let fits = text.trim().chars().nth(longest).is_none();
        faults.keep(&path, fits.then(|| text.trim().to_owned()).ok_or(format!("Keep this to {longest} characters.")))
    }

    pub fn line(self, longest: usize, faults: &mut Faults) -> Option<String> {
        let path = self.path.clone();
        let line = self.short_text(longest, faults)?.replace('\t', " ");
        let is_one_line = !line.contains(|c: char| c.is_control() || matches!(c, '\u{2028}' | '\u{2029}'));
        let fault = "Write this on one line, without line breaks or control characters.";
        faults.keep(&path, is_one_line.then_some(line).ok_or_else(|| fault.to_owned()))
    }

    /// Models often send an array or an object as JSON inside a string.
    fn unwrapped(mut self) -> Self {
        if let Value::String(text) = &self.value
            && text.trim_start().starts_with(['[', '{'])
            && let Ok(inner) = parse_json(text.as_bytes())
        {
            self.value = inner;
        }
        self
    }

    /// Any JSON, unchanged.
    pub fn json(self) -> Value {
        self.unwrapped().value
    }

    pub fn web_address(self, faults: &mut Faults) -> Option<String> {
        let path = self.path.clone();
        let url =
            url::Url::parse(&self.line(4000, faults)?).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        faults.keep(&path, url.map(String::from).ok_or_else(|| "Give a full http:// or https:// address.".to_owned()))
    }

    /// The items of a list. A lone value is a list of one, and keeps the list's path.
    pub fn items(self, most: usize, faults: &mut Faults) -> Vec<Self> {
        let Self { path, value } = self.unwrapped();
        match value {
            Value::Array(items) if items.len() > most => {
                faults.add(&path, format!("Give at most {most} entries, not {}.", items.len()));
                Vec::new()
            }
            Value::Array(items) => {
                let present = items.into_iter().enumerate().filter(|(_, value)| !is_absent(value));
                present.map(|(index, value)| Self { path: format!("{path}[{index}]"), value }).collect()
            }
            value => vec![Self { path, value }],
        }
    }

    /// `keys` names the main ones, for whoever gave something else.
    pub fn object(self, keys: &str, faults: &mut Faults) -> Option<Object> {
        let Self { path, value } = self.unwrapped();
        let Value::Object(entries) = value else {
            faults.add(&path, format!("Give this as a JSON object, with {keys}."));
            return None;
        };
        Some(Object { path, entries, known: Vec::new() })
    }
}

impl Object {
    pub fn path_of(&self, key: &str) -> String {
        if self.path.is_empty() { key.to_owned() } else { format!("{}.{key}", self.path) }
    }

    pub fn take(&mut self, key: &'static str) -> Option<Field> {
        self.take_exact(key).filter(|field| !is_absent(&field.value))
    }

    /// For where an empty value means something.
    pub fn take_exact(&mut self, key: &'static str) -> Option<Field> {
        self.known.push(key);
        let value = self.entries.remove(key).filter(|value| !value.is_null())?;
        Some(Field { path: self.path_of(key), value })
    }

    pub fn require(&mut self, key: &'static str, fix: &str, faults: &mut Faults) -> Option<Field> {
        let field = self.take(key);
        if field.is_none() {
            faults.add(&self.path_of(key), format!("This is required. {fix}"));
        }
        field
    }

    /// Refuses every key that nobody took.
    pub fn finish(self, faults: &mut Faults) {
        for key in self.entries.keys() {
            let fix = format!("{NO_SUCH_FIELD} The fields here are: {}.", self.known.join(", "));
            faults.add(&self.path_of(&excerpt(key, 60)), fix);
        }
    }
}
