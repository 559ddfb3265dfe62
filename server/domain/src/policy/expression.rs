//! A rule's CEL condition over an action's normalised arguments.

use std::{
    collections::HashMap,
    fmt,
    str::FromStr,
    sync::{
        Arc, LazyLock,
        atomic::{AtomicU32, Ordering},
    },
};

use cel::{Context, Program};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error as _};
use serde_json::Value;

const LONGEST: usize = 1000;
const MOST_BRACKETS: usize = 40;
const MOST_STEPS: u32 = 100_000;
const VARIABLE: &str = "arguments";

#[derive(Clone, Debug)]
pub struct Expression {
    source: String,
    program: Arc<Program>,
}

/// Stops nested loops over long lists.
struct Budget(AtomicU32);

impl cel::Interrupt for Budget {
    fn is_interrupted(&self) -> bool {
        self.0.fetch_add(1, Ordering::Relaxed) > MOST_STEPS
    }
}

impl Expression {
    /// The names that follow `arguments.`, but for those of functions.
    pub fn fields(&self) -> impl Iterator<Item = &str> {
        self.source.split(VARIABLE).skip(1).filter_map(|after| {
            let after = after.strip_prefix('.')?;
            let (name, rest) =
                after.split_at(after.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(after.len()));
            (!rest.starts_with('(')).then_some(name)
        })
    }

    /// `None` when it fails, or gives anything but true or false.
    pub fn evaluate(&self, arguments: &cel::Value) -> Option<bool> {
        static STANDARD: LazyLock<Arc<cel::Env>> = LazyLock::new(|| Arc::new(cel::Env::stdlib()));
        let budget = Budget(AtomicU32::new(0));
        let mut context = Context::with_env(STANDARD.clone());
        context.set_interrupt(&budget);
        context.add_variable_from_value(VARIABLE, arguments.clone());
        if let Ok(cel::Value::Bool(answer)) = self.program.execute(&context) { Some(answer) } else { None }
    }
}

pub fn to_cel(value: &Value) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(truth) => cel::Value::Bool(*truth),
        Value::Number(number) => {
            number.as_i64().map(cel::Value::Int).or(number.as_f64().map(cel::Value::Float)).unwrap_or(cel::Value::Null)
        }
        Value::String(text) => text.as_str().into(),
        Value::Array(items) => items.iter().map(to_cel).collect::<Vec<_>>().into(),
        Value::Object(entries) => {
            entries.iter().map(|(key, value)| (key.clone(), to_cel(value))).collect::<HashMap<_, _>>().into()
        }
    }
}

impl FromStr for Expression {
    type Err = String;

    fn from_str(source: &str) -> Result<Self, String> {
        if source.len() > LONGEST || source.matches(['(', '[', '{']).count() > MOST_BRACKETS {
            return Err(format!("Keep an expression to {LONGEST} characters and {MOST_BRACKETS} brackets."));
        }
        let program = Program::compile(source).map_err(|errors| format!("This is not valid CEL. {errors}"))?;
        if !program.references().has_variable(VARIABLE) {
            return Err(format!("Test something in {VARIABLE}, as in {VARIABLE}.subject.contains(\"refund\")."));
        }
        Ok(Self { source: source.trim().to_owned(), program: Arc::new(program) })
    }
}

impl PartialEq for Expression {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}

impl fmt::Display for Expression {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.source)
    }
}

impl Serialize for Expression {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Expression {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(D::Error::custom)
    }
}
