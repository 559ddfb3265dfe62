//! Values that the unit tests start from.

use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{
    Timestamp,
    authority::{AgentGrant, Authority, Grant, Role, Scope},
    connection::{Connection, Limits, Relay, Sender, Settings},
    digest::Digest,
    email::{Email, Mailbox, Source},
    envelope::Envelope,
    input::Faults,
    proposal::{Case, Kind, Origin, Proposal, State, Target, Vote},
    request::{Asked, Proposer, Reading, Request},
    status::Status,
};

pub const AGENT: Uuid = Uuid::from_u128(3);
pub const SENDER: Uuid = Uuid::from_u128(4);
pub const ANA: Uuid = Uuid::from_u128(5);
pub const BEN: Uuid = Uuid::from_u128(6);
pub const COUNSEL: Uuid = Uuid::from_u128(7);

pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(4471), failure_persistence: None, ..Config::default() }
}

pub fn now() -> Timestamp {
    Timestamp::from_timestamp(1_800_000_000, 0).unwrap()
}

pub fn authority() -> Authority {
    let grant = |id, name: &str, groups: &[&str]| {
        let groups = groups.iter().map(ToString::to_string).collect();
        (
            id,
            Grant {
                id,
                email: format!("{name}@acme.example"),
                roles: vec![Role::Reviewer],
                groups,
                epoch: 0,
                removed: false,
            },
        )
    };
    let mailbox = Mailbox::parse("Acme Support <support@acme.example>").unwrap();
    let (name, relay) = (mailbox.address.clone(), Relay::parse("smtp://mail.example").unwrap());
    let sender = Sender { mailbox, relay, limits: Limits::default(), signature: None, reply_to: None, archive: None };
    Authority {
        grants: [grant(ANA, "ana", &[]), grant(BEN, "ben", &[]), grant(COUNSEL, "counsel", &["legal"])].into(),
        agents: [(
            AGENT,
            AgentGrant {
                id: AGENT,
                name: "writer".into(),
                scope: Scope::Propose,
                rights: Default::default(),
                paused: false,
                revoked: false,
            },
        )]
        .into(),
        connections: [(
            SENDER,
            Connection { id: SENDER, name, version: 1, settings: Settings::Sender(sender), removed: false },
        )]
        .into(),
        ..Authority::default()
    }
}

pub fn case() -> Case {
    let mut proposal = Proposal {
        tenant: Uuid::from_u128(1),
        id: Uuid::from_u128(2),
        kind: Kind::EmailSend,
        agent: AGENT,
        connection: SENDER,
        connection_version: 1,
        envelope_sha256: Digest::of("envelope"),
        payload_sha256: Digest::of("payload"),
        target: Some(Target { id: "ticket:1".into(), revision: "81".into() }),
        created_at: now(),
        expires_at: now() + std::time::Duration::from_secs(3600),
        digest: Digest::default(),
        origin: Origin::Agent,
        predecessor: None,
        editors: vec![],
    };
    proposal.digest = proposal.digest_for(proposal.payload_sha256);
    let envelope = Envelope { recipients: vec!["jo@example.com".into()], ..Envelope::default() };
    Case {
        proposal,
        envelope,
        requester: None,
        state: State::default(),
        votes: vec![],
        reported_revision: Some("81".into()),
        arguments: None,
        is_erased: false,
    }
}

pub fn approved_by(members: &[Uuid]) -> Case {
    let mut case = case();
    let digest = case.proposal.digest;
    case.votes = members
        .iter()
        .map(|&id| Vote { member: Some(id), digest, at: now(), has_passkey: false, is_authentic: true })
        .collect();
    case.state.status = Status::Approved;
    case
}

pub fn read(request: Value) -> Result<Request, Faults> {
    let authority = authority();
    let proposer = Proposer { authority: &authority, rights: &authority.agents[&AGENT].rights, is_reviewer: false };
    Reading::of(request, proposer).finish(Default::default())
}

#[derive(Debug)]
pub struct Mail {
    pub email: Email,
    pub source: Source,
}

/// Reads a plain draft with `overrides` laid over its arguments.
pub fn draft(overrides: Value) -> Result<Mail, Faults> {
    let mut arguments = json!({"to": "jo@example.com", "subject": "Your order"});
    if overrides.get("html").or(overrides.get("markdown")).is_none() {
        arguments["text"] = json!("Hello");
    }
    arguments.as_object_mut().unwrap().extend(overrides.as_object().unwrap().clone());
    let Asked::Email { email, source } = read(json!({"kind": "email.send", "arguments": arguments}))?.asked else {
        panic!()
    };
    Ok(Mail { email: *email, source })
}
