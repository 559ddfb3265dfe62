//! An agent's request, from JSON to a frozen draft. Nothing here holds a lock.

use countersign_domain::{
    authority::Scope,
    digest::Digest,
    draft::{Action, Draft},
    proposal::Kind,
    request::{Proposer, Reading},
    warnings::Warning,
};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;
use uuid::Uuid;

use super::{
    Gateway, ProposalView,
    intake::{Admitted, Author, Submission},
};
use crate::{Error, Result, auth::Agent, compute};

const LONGEST_KEY: usize = 255;

pub struct Accepted {
    pub proposal: ProposalView,
    /// False when the request repeats an earlier one.
    pub is_new: bool,
}

/// What a request would become. Nothing is stored.
#[derive(Serialize, ToSchema)]
pub struct Validation {
    pub kind: Kind,
    /// The arguments after normalising.
    #[schema(value_type = Object)]
    pub arguments: Value,
    /// All but `duplicate` and `new_recipient`, which depend on other proposals.
    pub warnings: Vec<Warning>,
}

impl Gateway {
    /// `size` is that of the request as it arrived.
    pub async fn propose(
        &self,
        agent: &Agent,
        request: Value,
        size: usize,
        idempotency_key: Option<&str>,
    ) -> Result<Accepted> {
        let key = idempotency_key.map(|key| key.trim().trim_matches('"')).filter(|key| !key.is_empty());
        if key.is_some_and(|key| key.len() > LONGEST_KEY) {
            return Err(Error::invalid("idempotency_key", format!("Keep the key to {LONGEST_KEY} bytes.")));
        }
        let idempotency = key.map(|key| Digest::of_fields([agent.id.as_bytes().as_slice(), key.as_bytes()]));
        let draft = self.prepare(agent, request, size).await?;
        let submission = Submission { draft, agent: agent.id, author: Author::Agent { idempotency } };
        Ok(match self.submit(agent.tenant.tenant, submission).await? {
            Admitted::New(proposal) => Accepted { proposal: *proposal, is_new: true },
            Admitted::Repeat(id) => Accepted { proposal: self.proposal(agent, id).await?, is_new: false },
        })
    }

    pub async fn validate(&self, agent: &Agent, request: Value, size: usize) -> Result<Validation> {
        let draft = self.prepare(agent, request, size).await?;
        compute(draft.payload.len(), move || {
            let arguments =
                Action::thaw(draft.kind, &draft.envelope, &draft.payload).ok_or(Error::Internal)?.arguments();
            Ok(Validation { kind: draft.kind, arguments, warnings: draft.warnings })
        })
        .await?
    }

    async fn prepare(&self, agent: &Agent, request: Value, size: usize) -> Result<Draft> {
        agent.require(Scope::Propose)?;
        // Markup costs far more to read than its size suggests.
        let has_markup = ["html", "markdown"].iter().any(|key| request["arguments"][key].is_string());
        let (caller, weight) = (agent.clone(), if has_markup { size * 8 } else { size });
        let read = move || {
            Reading::of(
                request,
                Proposer { authority: &caller.tenant, rights: &caller.grant().rights, is_reviewer: false },
            )
        };
        let reading = compute(weight, read).await?;
        let uploads = self.load_uploads(agent, &reading.uploads()).await?;
        let (tenant, weight) = (agent.tenant.clone(), weight + uploads.values().map(Vec::len).sum::<usize>());
        compute(weight, move || {
            let request = reading.finish(uploads)?;
            Draft::of_email(Uuid::now_v7(), &request.email, request.source, request.terms, &tenant)
                .ok_or(Error::Internal)
        })
        .await?
    }
}
