//! An action that has been frozen and is ready to be stored, whatever its kind.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use uuid::Uuid;

use crate::{
    Timestamp,
    authority::Authority,
    connection::Connection,
    digest::Digest,
    email::{Email, Source},
    envelope::Envelope,
    operation::Operation,
    proposal::{Case, Kind, Origin, Proposal, State},
    request::{Brief, Terms},
    search::{self, Term},
    warnings::{self, Warning},
};

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Email(Email),
    Operation(Operation),
}

impl Action {
    /// Reads frozen bytes back.
    pub fn thaw(kind: Kind, envelope: &Envelope, payload: &[u8]) -> Option<Self> {
        match kind {
            Kind::EmailSend => Email::thaw(envelope, payload).map(Self::Email),
            _ => serde_json::from_slice(payload).ok().map(Self::Operation),
        }
    }

    /// The normalised arguments, as rules and agents read them.
    pub fn arguments(&self) -> Value {
        match self {
            Self::Email(email) => email.arguments(),
            Self::Operation(operation) => operation.arguments(),
        }
    }

    /// Equal for duplicates.
    pub fn likeness(&self) -> Digest {
        match self {
            Self::Email(email) => email.likeness(),
            Self::Operation(operation) => operation.likeness(),
        }
    }

    pub fn email(&self) -> Option<&Email> {
        if let Self::Email(email) = self { Some(email) } else { None }
    }
}

/// What is stored beside an action, and is no part of it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Notes {
    pub brief: Brief,
    pub source: Source,
    pub warnings: Vec<Warning>,
}

impl Notes {
    pub fn warning_count(&self) -> i32 {
        self.warnings.iter().map(|warning| i32::from(warning.is_serious())).sum()
    }
}

#[derive(Debug)]
pub struct Draft {
    pub id: Uuid,
    pub kind: Kind,
    pub connection: Uuid,
    pub connection_version: i32,
    pub envelope: Envelope,
    pub payload: Vec<u8>,
    pub payload_sha256: Digest,
    /// Only where the policy reads them.
    pub arguments: Option<Value>,
    /// How lists name it.
    pub title: String,
    pub subtitle: String,
    pub source: Source,
    pub warnings: Vec<Warning>,
    pub terms: Terms,
    pub search_terms: BTreeSet<Term>,
    pub likeness: Term,
    /// Equal for two requests that ask for the same thing, however each was spelled.
    pub fingerprint: Digest,
}

impl Draft {
    /// `None` if the connection is a sender.
    pub fn of_operation(
        id: Uuid,
        operation: &Operation,
        connection: &Connection,
        terms: Terms,
        authority: &Authority,
    ) -> Option<Self> {
        let (envelope, arguments, kind) =
            (operation.envelope(connection.service()?), operation.arguments(), operation.change.kind());
        let payload = serde_json::to_vec(operation).ok()?;
        // Reading the same thing twice is no duplicate, and a later read must not get an earlier answer.
        let is_read = envelope.is_read();
        let line = |text: &str| crate::excerpt(text, 120).replace(char::is_control, " ");
        let alarm = if operation.change.has_failed_check() { "A check has not passed. " } else { "" };
        let (title, subtitle) = (
            line(&format!("{} / {}", connection.name, envelope.resources.join(", "))),
            line(&format!("{alarm}{}", crate::capitalised(&operation.change.effect_in_words()))),
        );
        Some(Self {
            id,
            kind,
            connection: connection.id,
            connection_version: connection.version,
            envelope,
            payload_sha256: Digest::of(&payload),
            payload,
            arguments: authority.policy.reads_arguments().then_some(arguments),
            search_terms: search::terms_of_title(authority.tenant, &title, &subtitle),
            title,
            subtitle,
            source: Source::default(),
            warnings: Vec::new(),
            likeness: Term::likeness(authority.tenant, if is_read { Digest::of(id) } else { operation.likeness() }),
            fingerprint: operation.change.intent().fingerprint(connection.id, &terms),
            terms,
        })
    }

    /// The case that it would be if it were stored now, but for its expiry and digest.
    pub fn open_case(&self, tenant: Uuid, agent: Uuid, now: Timestamp) -> Case {
        Case {
            proposal: Proposal {
                tenant,
                id: self.id,
                kind: self.kind,
                agent,
                connection: self.connection,
                connection_version: self.connection_version,
                envelope_sha256: Digest::default(),
                payload_sha256: self.payload_sha256,
                target: self.terms.target.clone(),
                created_at: now,
                expires_at: Timestamp::MAX_UTC,
                digest: Digest::default(),
                origin: Origin::Agent,
                predecessor: self.terms.supersedes,
                editors: Vec::new(),
            },
            envelope: self.envelope.clone(),
            requester: self.terms.on_behalf_of.clone(),
            state: State::default(),
            votes: Vec::new(),
            reported_revision: None,
            arguments: self.arguments.clone(),
            is_erased: false,
        }
    }

    /// `None` if the mail's sender is not one of the tenant's.
    pub fn of_email(id: Uuid, email: &Email, source: Source, terms: Terms, authority: &Authority) -> Option<Self> {
        let connection: &Connection = authority.connection_named(&email.from.address)?;
        let (envelope, payload) = email.freeze(connection.sender()?.relay.format, id);
        let likeness = email.likeness();
        let fingerprint = email.fingerprint(likeness, &terms);
        let title = match envelope.recipients.as_slice() {
            [first, others @ ..] if !others.is_empty() => format!("{first} +{}", others.len()),
            recipients => recipients.concat(),
        };
        Some(Self {
            id,
            kind: Kind::EmailSend,
            connection: connection.id,
            connection_version: connection.version,
            envelope,
            payload_sha256: Digest::of(&payload),
            payload,
            arguments: authority.policy.reads_arguments().then(|| email.arguments()),
            title,
            subtitle: crate::excerpt(&email.subject, 120),
            warnings: warnings::inspect(email, &source, &authority.own_domains()),
            source,
            terms,
            search_terms: search::terms_of(authority.tenant, email),
            likeness: Term::likeness(authority.tenant, likeness),
            fingerprint,
        })
    }
}
