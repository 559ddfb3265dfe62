//! All the evidence on one proposal and its other versions.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use uuid::Uuid;

use super::Signed;
use crate::{Timestamp, digest::Digest, proposal::Proposal, status::Status};

#[derive(Serialize, Deserialize)]
pub struct Bundle {
    pub proposal: Uuid,
    pub made_at: Timestamp,
    /// Oldest first.
    pub versions: Vec<Version>,
    /// The source of each policy version that an event names.
    pub policies: BTreeMap<i32, String>,
}

#[derive(Serialize, Deserialize)]
pub struct Version {
    pub proposal: Proposal,
    pub status: Status,
    /// These two are left out once the content is erased.
    pub envelope: Option<String>,
    pub payload_base64: Option<String>,
    /// As in the audit trail. Each approval names its approver, with their roles and groups at the time.
    pub events: Vec<Value>,
    pub attempts: Value,
    pub result: Option<Value>,
}

impl Signed for Bundle {
    const NAME: &str = "bundle";
}

impl Bundle {
    /// Works each digest out again from the bytes, and says who approved them and how often they ran.
    pub(super) fn check(&self) -> Result<String, String> {
        for event in self.versions.iter().flat_map(|version| &version.events) {
            let source = event["policy_version"]
                .as_i64()
                .map(|number| number.try_into().ok().and_then(|number| self.policies.get(&number)));
            if source.is_some_and(|source| {
                source.is_none_or(|source| event["policy_sha256"] != Digest::of(source).to_string())
            }) {
                return Err(format!(
                    "holds a policy version {} that is not the one its events name",
                    event["policy_version"]
                ));
            }
        }
        self.versions.iter().map(Version::check).collect::<Result<Vec<_>, _>>().map(|lines| lines.join("\n"))
    }
}

impl Version {
    fn check(&self) -> Result<String, String> {
        let (proposal, digest) = (&self.proposal, self.proposal.digest.to_string());
        let content = self.envelope.as_ref().zip(self.payload_base64.as_ref());
        let is_intact = content.is_none_or(|(envelope, payload)| {
            let payload = BASE64_STANDARD.decode(payload).unwrap_or_default();
            Digest::of(envelope) == proposal.envelope_sha256
                && proposal.digest_for(Digest::of(payload)) == proposal.digest
        });
        if !is_intact || self.events.is_empty() || self.events.iter().any(|event| event["digest"] != digest) {
            return Err(format!("holds bytes for proposal {} that are not the ones its events are about", proposal.id));
        }
        let mut statuses =
            self.events.iter().filter_map(|event| event["type"].as_str()?.strip_prefix("proposal.")?.parse().ok());
        if statuses.next_back().unwrap_or(Status::Pending) != self.status {
            return Err(format!("gives proposal {} a status that its events do not", proposal.id));
        }
        let (mut approvers, mut successes) = (Vec::new(), 0);
        for event in &self.events {
            let actor = event["actor"].as_str().unwrap_or_default();
            match event["type"].as_str().unwrap_or_default() {
                "proposal.approved" | "approval.added" if actor != "system" && !approvers.contains(&actor) => {
                    approvers.push(actor)
                }
                "approval.withdrawn" => approvers.retain(|approver| *approver != actor),
                "proposal.succeeded" => successes += 1,
                _ => {}
            }
        }
        let bytes = if content.is_some() { "Its bytes match" } else { "Its content was erased. It had" };
        let by = if approvers.is_empty() { "nobody".to_owned() } else { approvers.join(" and ") };
        Ok(format!(
            "Proposal {} is {}. {bytes} digest {digest}, approved by {by}. It succeeded {}.",
            proposal.id,
            self.status,
            crate::counted(successes, "time")
        ))
    }
}
