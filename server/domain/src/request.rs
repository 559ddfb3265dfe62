//! An agent's request for an action, read and normalised.

use std::{collections::HashMap, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::VariantArray;
use uuid::Uuid;

use crate::{
    authority::{Authority, Rights},
    connection::Connection,
    email::{Arguments, Attachment, Email, Mailbox, Source},
    input::{Faults, Field, Object},
    operation::Intent,
    proposal::{Kind, Target},
};

const LONGEST_REMARK: usize = 20_000;
const LONGEST_CONTEXT: usize = 200_000;
const MOST_ENTRIES: usize = 100;
const LONGEST_TARGET: usize = 500;

/// What the agent says about an action. It is shown as unverified, and never sent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Brief {
    pub task: Option<String>,
    pub explanation: Option<String>,
    pub uncertainties: Vec<String>,
    pub context: Vec<Context>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Context {
    pub title: Option<String>,
    pub text: Option<String>,
    /// Always http or https.
    pub url: Option<String>,
}

/// Everything in a request but the action.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Terms {
    pub brief: Brief,
    pub target: Option<Target>,
    pub on_behalf_of: Option<String>,
    pub expires_in: Option<Duration>,
    pub supersedes: Option<Uuid>,
}

#[derive(Debug, PartialEq)]
pub struct Request {
    pub asked: Asked,
    pub terms: Terms,
}

#[derive(Debug, PartialEq)]
pub enum Asked {
    Email { email: Box<Email>, source: Source },
    Operation { connection: Uuid, intent: Intent },
}

enum Unfinished {
    Email(Box<Arguments>),
    Operation(Uuid, Intent),
}

/// In whose name a request is read.
#[derive(Clone, Copy)]
pub struct Proposer<'a> {
    pub authority: &'a Authority,
    pub rights: &'a Rights,
    /// A reviewer is editing the agent's draft.
    pub is_reviewer: bool,
}

impl<'a> Proposer<'a> {
    pub fn connections(self) -> impl Iterator<Item = &'a Connection> {
        self.authority.live_connections().filter(move |connection| self.rights.has_connection(connection))
    }
}

/// A request that has been read, but for the uploads that it names.
pub struct Reading {
    arguments: Option<Unfinished>,
    terms: Terms,
    faults: Faults,
}

impl Reading {
    pub fn of(request: Value, proposer: Proposer<'_>) -> Self {
        let mut faults = Faults::default();
        let Some(mut object) =
            (Field { path: String::new(), value: request }).object("kind and arguments", &mut faults)
        else {
            return Self { arguments: None, terms: Terms::default(), faults };
        };
        let kind = object.require("kind", "For mail it is \"email.send\".", &mut faults).and_then(|field| {
            let granted = Kind::VARIANTS.iter().copied().filter(|&kind| proposer.rights.has_kind(kind));
            let (name, names) =
                (field.line(100, &mut faults)?, || granted.clone().map(<&str>::from).collect::<Vec<_>>().join(", "));
            let kind = granted.clone().find(|&kind| <&str>::from(kind) == name);
            faults.keep(
                "kind",
                kind.ok_or_else(|| format!("Give one of the kinds that this agent may propose: {}.", names())),
            )
        });
        let hint = match kind {
            None | Some(Kind::EmailSend) => "For mail, give to, subject and text.",
            Some(_) => "/docs/api lists them for each kind.",
        };
        let arguments = object.require("arguments", hint, &mut faults);
        let arguments = kind.zip(arguments).and_then(|(kind, field)| {
            match (kind, field.object("the action's fields", &mut faults)?) {
                (Kind::EmailSend, object) => {
                    Some(Unfinished::Email(Box::new(Arguments::read(object, proposer, &mut faults))))
                }
                (_, object) => Intent::read(kind, object, proposer, &mut faults)
                    .map(|(connection, intent)| Unfinished::Operation(connection, intent)),
            }
        });
        let terms = read_terms(&mut object, &mut faults);
        object.finish(&mut faults);
        Self { arguments, terms, faults }
    }

    /// Carries over the attachments of the version that is being edited.
    pub fn keeping(mut self, attachments: Vec<Attachment>) -> Self {
        if let Some(Unfinished::Email(arguments)) = &mut self.arguments {
            arguments.keep(attachments);
        }
        self
    }

    pub fn uploads(&self) -> Vec<Uuid> {
        match &self.arguments {
            Some(Unfinished::Email(arguments)) => arguments.uploads().collect(),
            Some(Unfinished::Operation(_, intent)) => intent.uploads(),
            None => Vec::new(),
        }
    }

    pub fn finish(mut self, uploads: HashMap<Uuid, Vec<u8>>) -> Result<Request, Faults> {
        let asked = match self.arguments {
            Some(Unfinished::Email(arguments)) => {
                let (email, source) = arguments.finish(uploads, &mut self.faults);
                Asked::Email { email: Box::new(email), source }
            }
            Some(Unfinished::Operation(connection, intent)) => {
                Asked::Operation { connection, intent: intent.finish(uploads, &mut self.faults) }
            }
            None => return Err(self.faults),
        };
        self.faults.or(Request { asked, terms: self.terms })
    }
}

fn read_terms(object: &mut Object, faults: &mut Faults) -> Terms {
    let remark = |field: Field, faults: &mut Faults| field.short_text(LONGEST_REMARK, faults);
    let mut items =
        |key, faults: &mut Faults| object.take(key).map_or(Vec::new(), |list| list.items(MOST_ENTRIES, faults));
    let uncertainties = items("uncertainties", faults).into_iter().filter_map(|item| remark(item, faults)).collect();
    let context = items("context", faults).into_iter().filter_map(|item| read_context(item, faults)).collect();
    let task = object.take("task").and_then(|field| remark(field, faults));
    let explanation = object.take("explanation").and_then(|field| remark(field, faults));
    Terms {
        brief: Brief { task, explanation, uncertainties, context },
        target: object.take("target").and_then(|field| read_target(field, faults)),
        on_behalf_of: object.take("on_behalf_of").and_then(|field| {
            let mailbox = Mailbox::parse(&field.line(500, faults)?);
            Some(faults.keep("on_behalf_of", mailbox)?.address.to_lowercase())
        }),
        expires_in: object.take("expires_in").and_then(|field| {
            let seconds = field.value.as_f64().or_else(|| field.value.as_str()?.trim().parse().ok());
            let span = seconds.filter(|&seconds| seconds >= 1.0).map(|seconds| Duration::from_secs(seconds as u64));
            faults.keep("expires_in", span.ok_or_else(|| "Give a number of seconds, 1 or more.".to_owned()))
        }),
        supersedes: object.take("supersedes").and_then(|field| {
            let id = field.line(100, faults)?.parse().map_err(|_| "Give the id of one of your proposals.".to_owned());
            faults.keep("supersedes", id)
        }),
    }
}

fn read_context(field: Field, faults: &mut Faults) -> Option<Context> {
    if field.value.is_string() {
        return Some(Context { text: field.short_text(LONGEST_CONTEXT, faults), ..Context::default() });
    }
    let mut object = field.object("title and text", faults)?;
    let context = Context {
        title: object.take("title").and_then(|field| field.line(500, faults)),
        text: object.take("text").and_then(|field| field.short_text(LONGEST_CONTEXT, faults)),
        url: object.take("url").and_then(|field| field.web_address(faults)),
    };
    object.finish(faults);
    Some(context)
}

fn read_target(field: Field, faults: &mut Faults) -> Option<Target> {
    let mut object = field.object("id and revision", faults)?;
    let mut part = |key, fix| object.require(key, fix, faults)?.line(LONGEST_TARGET, faults);
    let id = part("id", "Name the record, such as \"ticket:4471\".");
    let revision = part("revision", "Give the revision that you read.");
    object.finish(faults);
    Some(Target { id: id?, revision: revision? })
}

/// Reads a report of a target's revision, by the same rules as a proposal's target.
pub fn read_report(id: String, body: Value) -> Result<Target, Faults> {
    let mut faults = Faults::default();
    let id = Field { path: "id".into(), value: id.into() }.line(LONGEST_TARGET, &mut faults);
    let revision = Field { path: String::new(), value: body }.object("revision", &mut faults).and_then(|mut object| {
        let field = object.require("revision", "Give the target's present revision.", &mut faults);
        object.finish(&mut faults);
        field?.line(LONGEST_TARGET, &mut faults)
    });
    match id.zip(revision) {
        Some((id, revision)) => faults.or(Target { id, revision }),
        None => Err(faults),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;
    use crate::fixtures::{self, read};

    #[test]
    fn every_fault_is_listed_under_its_field() {
        let request = json!({
            "kind": "email.send", "approved": true, "expires_in": 0, "target": {"id": "ticket:1"},
            "context": [{"url": "javascript:alert(1)"}],
            "arguments": {"to": "nobody", "bbc": "a@example.com", "text": "Hi"},
        });
        let mut fields: Vec<_> = read(request).unwrap_err().0.into_iter().map(|fault| fault.field).collect();
        fields.sort();
        let arguments = ["arguments.bbc", "arguments.subject", "arguments.to"];
        assert_eq!(
            fields,
            [&["approved"][..], &arguments, &["context[0].url", "expires_in", "target.revision"]].concat()
        );
    }

    #[test]
    fn loose_and_clean_spellings_are_one_request() {
        let clean = json!({
            "kind": "email.send", "expires_in": 60, "uncertainties": ["The date"],
            "target": {"id": "ticket:1", "revision": "81"},
            "arguments": {"to": ["Jo <jo@example.com>"], "subject": "Hi", "text": "a\nb"},
        });
        let loose = json!({
            "kind": "email.send ", "expires_in": "60", "uncertainties": "The date", "task": null, "context": [{}],
            "target": r#"{"id": "ticket:1", "revision": 81}"#,
            "arguments": r#"{"to": {"name": "Jo", "email": "jo@EXAMPLE.com"}, "cc": [""], "subject": " Hi\n", "text": "a\r\nb\n"}"#,
        });
        assert_eq!(read(loose).unwrap(), read(clean).unwrap());
    }

    fn any_json() -> impl Strategy<Value = Value> {
        let keys = "to|cc|from|subject|text|html|markdown|attachments|filename|content_base64|references|name|email";
        let leaf = prop_oneof![Just(Value::Null), any::<i64>().prop_map(Value::from), ".{0,20}".prop_map(Value::from)];
        leaf.prop_recursive(3, 20, 5, move |inner| {
            let object = prop::collection::btree_map(keys, inner.clone(), 0..5).prop_map(Value::from_iter);
            prop_oneof![prop::collection::vec(inner, 0..3).prop_map(Value::from), object]
        })
    }

    proptest! {
        #![proptest_config(fixtures::seeded())]

        #[test]
        fn a_refusal_always_names_a_fault(arguments in any_json()) {
            if let Err(faults) = read(json!({"kind": "email.send", "arguments": arguments})) {
                prop_assert!(faults.within("arguments").next().is_some());
            }
        }
    }
}
