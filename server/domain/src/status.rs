use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr, VariantArray};
use utoipa::ToSchema;

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    ToSchema,
    Display,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Pending,
    Approved,
    Executing,
    Held,
    Succeeded,
    Failed,
    /// Reserved for an action in several steps. Each kind so far is atomic.
    Partial,
    Unknown,
    Rejected,
    Denied,
    Cancelled,
    Expired,
    Superseded,
    Invalidated,
}

impl Status {
    /// Not claimed yet, so it can still be stopped.
    pub fn is_waiting(self) -> bool {
        matches!(self, Self::Pending | Self::Approved)
    }

    /// Has reached an outcome, which ends a long poll.
    pub fn is_settled(self) -> bool {
        !matches!(self, Self::Pending | Self::Approved | Self::Executing | Self::Held)
    }

    /// Only evidence or a person's finding can say whether it ran.
    pub fn is_uncertain(self) -> bool {
        matches!(self, Self::Held | Self::Unknown)
    }

    pub fn is_live(self) -> bool {
        !self.is_settled() || self.is_uncertain()
    }

    pub fn ended_without_running(self) -> bool {
        !self.is_live() && !matches!(self, Self::Succeeded | Self::Partial)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, IntoStaticStr, Serialize, ToSchema)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
pub enum ReasonCode {
    DoNotSend,
    ChangesRequested,
    DeniedByPolicy,
    CancelledByAgent,
    CancelledByAdmin,
    TimeRanOut,
    Replaced,
    ApproverRevoked,
    AgentRevoked,
    TargetChanged,
    ConnectionChanged,
    PolicyChanged,
    ApprovalLapsed,
    PayloadMismatch,
    ProviderRefused,
    ProviderUnavailable,
    NoAnswer,
    WorkerLost,
    DatabaseRestored,
    ConfirmedSent,
    ConfirmedNotSent,
}

impl ReasonCode {
    /// What the code means, for when nobody has put it in their own words.
    pub fn meaning(self) -> &'static str {
        match self {
            Self::DoNotSend => "A reviewer decided that this must not go ahead.",
            Self::ChangesRequested => "A reviewer asked for changes.",
            Self::DeniedByPolicy => "The tenant's policy does not permit this.",
            Self::CancelledByAgent => "The agent cancelled it before it started.",
            Self::CancelledByAdmin => "An admin cancelled it before it started.",
            Self::TimeRanOut => "It expired before it started.",
            Self::Replaced => "A newer version replaced it.",
            Self::ApproverRevoked => "Someone who approved it has since lost the right to approve.",
            Self::AgentRevoked => "The agent that proposed it has been revoked, or may no longer do this.",
            Self::TargetChanged => "Its target has changed since it was written.",
            Self::ConnectionChanged => "Its sender or connection has been changed or removed since it was written.",
            Self::PolicyChanged => "The policy has changed since it was proposed.",
            Self::ApprovalLapsed => "Its approval grew too old before it could start, so it needs a new one.",
            Self::PayloadMismatch => "The stored record is not the one that was proposed and approved.",
            Self::ProviderRefused => "The provider refused it.",
            Self::ProviderUnavailable => "The provider did not take it. It will be tried again.",
            Self::NoAnswer => "The provider never answered, so it may have gone through.",
            Self::WorkerLost => "The server stopped in the middle of it, so it may have gone through.",
            Self::DatabaseRestored => "The database was restored from a backup. This may have run since.",
            Self::ConfirmedSent => "A person checked, and found that it went through.",
            Self::ConfirmedNotSent => "A person checked, and found that it did not go through.",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct Reason {
    pub code: ReasonCode,
    pub message: String,
}

impl Reason {
    /// Falls back on the code's meaning when `words` is blank.
    pub fn new(code: ReasonCode, words: impl Into<String>) -> Self {
        let words = words.into();
        Self { code, message: if words.trim().is_empty() { code.meaning().to_owned() } else { words } }
    }
}

impl From<ReasonCode> for Reason {
    fn from(code: ReasonCode) -> Self {
        Self::new(code, "")
    }
}
