use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::{
    Timestamp,
    digest::Digest,
    envelope::{Effect, Envelope},
    service::System,
    status::{Reason, Status},
};

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    ToSchema,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
pub enum Kind {
    #[strum(serialize = "email.send")]
    #[serde(rename = "email.send")]
    EmailSend,
    #[strum(serialize = "record.update")]
    #[serde(rename = "record.update")]
    RecordUpdate,
    #[strum(serialize = "records.delete")]
    #[serde(rename = "records.delete")]
    RecordsDelete,
    #[strum(serialize = "records.restore")]
    #[serde(rename = "records.restore")]
    RecordsRestore,
    #[strum(serialize = "access.change")]
    #[serde(rename = "access.change")]
    AccessChange,
    #[strum(serialize = "release.publish")]
    #[serde(rename = "release.publish")]
    ReleasePublish,
    #[strum(serialize = "files.edit")]
    #[serde(rename = "files.edit")]
    FilesEdit,
    #[strum(serialize = "http.request")]
    #[serde(rename = "http.request")]
    HttpRequest,
    #[strum(serialize = "mcp.call")]
    #[serde(rename = "mcp.call")]
    McpCall,
}

impl Kind {
    /// The effect that it has whatever its arguments, where there is one.
    pub fn effect(self) -> Option<Effect> {
        match self {
            Self::EmailSend => Some(Effect::Send),
            Self::RecordUpdate | Self::RecordsRestore | Self::FilesEdit => Some(Effect::Edit),
            Self::RecordsDelete => Some(Effect::Delete),
            Self::AccessChange => Some(Effect::Access),
            Self::ReleasePublish => Some(Effect::Publish),
            Self::HttpRequest | Self::McpCall => None,
        }
    }

    /// `None` for mail, which goes through a sender.
    pub fn system(self) -> Option<System> {
        match self {
            Self::EmailSend => None,
            Self::RecordUpdate | Self::RecordsDelete | Self::RecordsRestore | Self::AccessChange => {
                Some(System::Postgres)
            }
            Self::ReleasePublish | Self::FilesEdit => Some(System::Git),
            Self::HttpRequest => Some(System::Http),
            Self::McpCall => Some(System::Mcp),
        }
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::EmailSend => "An email",
            Self::RecordUpdate => "A record update",
            Self::RecordsDelete => "A deletion of records",
            Self::RecordsRestore => "A restore of deleted records",
            Self::AccessChange => "A change of access",
            Self::ReleasePublish => "A release",
            Self::FilesEdit => "An edit of files",
            Self::HttpRequest => "An HTTP request",
            Self::McpCall => "A tool call",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr, Serialize, Deserialize)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    Agent,
    /// A reviewer changed its predecessor.
    Edit,
    /// Made again from a predecessor that ended or went stale.
    Again,
}

/// The outside record that a proposal answers, at the revision that the agent saw.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Target {
    pub id: String,
    pub revision: String,
}

/// What never changes once a proposal is stored.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Proposal {
    pub tenant: Uuid,
    pub id: Uuid,
    pub kind: Kind,
    pub agent: Uuid,
    pub connection: Uuid,
    pub connection_version: i32,
    pub envelope_sha256: Digest,
    pub payload_sha256: Digest,
    pub target: Option<Target>,
    pub created_at: Timestamp,
    pub expires_at: Timestamp,
    pub digest: Digest,
    pub origin: Origin,
    pub predecessor: Option<Uuid>,
    /// Everyone who edited it or an earlier version.
    pub editors: Vec<Uuid>,
}

impl Proposal {
    /// The value that an approval is bound to, for a given payload.
    pub fn digest_for(&self, payload_sha256: Digest) -> Digest {
        let (target, revision) = self.target.as_ref().map_or(("", ""), |target| (&target.id, &target.revision));
        Digest::of_fields([
            b"countersign.proposal.v1".as_slice(),
            self.tenant.as_bytes(),
            self.id.as_bytes(),
            <&str>::from(self.kind).as_bytes(),
            self.agent.as_bytes(),
            self.connection.as_bytes(),
            &self.connection_version.to_be_bytes(),
            &self.envelope_sha256.0,
            &payload_sha256.0,
            target.as_bytes(),
            revision.as_bytes(),
            &self.expires_at.timestamp_micros().to_be_bytes(),
        ])
    }
}

/// An approval that has not been withdrawn.
#[derive(Clone, Debug)]
pub struct Vote {
    /// The grant it was made under; `None` when the policy decided.
    pub member: Option<Uuid>,
    pub digest: Digest,
    pub at: Timestamp,
    pub has_passkey: bool,
    /// Whether its MAC verified.
    pub is_authentic: bool,
}

/// The part of a proposal that moves.
#[derive(Clone, Debug, Default)]
pub struct State {
    pub status: Status,
    pub reason: Option<Reason>,
    /// What the provider or target answered, once it has run.
    pub result: Option<serde_json::Value>,
    /// When a worker may next take it.
    pub due_at: Option<Timestamp>,
    /// How many times it has been claimed.
    pub claims: i32,
    /// Names the latest claim. A count would not do: a claim that is rolled back leaves its number to the next.
    pub claim: Uuid,
    pub superseded_by: Option<Uuid>,
    pub needs_checking: bool,
    pub assignee: Option<Uuid>,
    pub wanted: Wanted,
}

/// Whom a pending proposal waits for. This only sorts the queue: verdicts ask the policy.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Wanted {
    /// Empty for any reviewer.
    pub groups: Vec<String>,
    pub barred: Vec<Uuid>,
    pub given: i32,
    pub needed: i32,
}

/// A proposal with every stored fact that a verdict on it needs.
#[derive(Clone, Debug)]
pub struct Case {
    pub proposal: Proposal,
    pub envelope: Envelope,
    /// `on_behalf_of`, in lowercase.
    pub requester: Option<String>,
    pub state: State,
    pub votes: Vec<Vote>,
    /// The target's revision as last reported, if it ever was.
    pub reported_revision: Option<String>,
    /// Loaded only where the policy reads them.
    pub arguments: Option<serde_json::Value>,
    /// Its content is gone, and with it the envelope, the target and the requester.
    pub is_erased: bool,
}

impl State {
    pub fn may_be_replaced(&self) -> bool {
        self.superseded_by.is_none() && (self.status.is_waiting() || self.status.ended_without_running())
    }
}

impl Case {
    pub fn id(&self) -> Uuid {
        self.proposal.id
    }

    pub fn has_vote_of(&self, member: Uuid) -> bool {
        self.votes.iter().any(|vote| vote.member == Some(member))
    }

    /// Whether a change to its target would be noticed.
    pub fn has_verified_target(&self) -> bool {
        self.reported_revision.is_some() || self.envelope.is_bound_to_target
    }

    pub fn is_overdue(&self, now: Timestamp) -> bool {
        self.state.status.is_waiting() && now >= self.proposal.expires_at
    }

    /// Changes the status. `mover` is the member who does it, if one does.
    pub fn move_to(&mut self, status: Status, reason: Option<Reason>, mover: Option<Uuid>) {
        let was = self.state.status;
        let surprises_an_approver = matches!(was, Status::Approved | Status::Executing | Status::Unknown)
            && status.ended_without_running()
            && self.votes.iter().any(|vote| vote.member != mover || mover.is_none());
        let overturns_a_finding = was == Status::Failed;
        self.state.needs_checking = surprises_an_approver
            || overturns_a_finding
            || status.is_uncertain()
            || matches!(status, Status::Failed | Status::Partial);
        self.state =
            State { status, reason, result: None, due_at: None, assignee: None, ..std::mem::take(&mut self.state) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fixtures;

    #[test]
    fn the_digest_matches_its_pinned_vector() {
        let proposal = fixtures::case().proposal;
        assert_eq!(
            proposal.digest_for(proposal.payload_sha256).to_string(),
            "d00c571b2528814e83d0a316c22f0914a41c967424d12a1da0085b03542560a8"
        );
    }

    #[test]
    fn every_bound_field_changes_the_digest() {
        let changes: [fn(&mut Proposal); 10] = [
            |p| p.tenant = Uuid::max(),
            |p| p.id = Uuid::max(),
            |p| p.agent = Uuid::max(),
            |p| p.connection = Uuid::max(),
            |p| p.connection_version += 1,
            |p| p.envelope_sha256 = Digest::of("other"),
            |p| p.payload_sha256 = Digest::of("other"),
            |p| p.target = None,
            |p| p.target = Some(Target { id: "ticket:18".into(), revision: "1".into() }),
            |p| p.expires_at += std::time::Duration::from_micros(1),
        ];
        for (index, change) in changes.iter().enumerate() {
            let mut proposal = fixtures::case().proposal;
            change(&mut proposal);
            assert_ne!(proposal.digest_for(proposal.payload_sha256), proposal.digest, "change {index}");
        }
    }
}
