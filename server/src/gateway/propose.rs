//! An agent's request, from JSON to a frozen draft. Nothing here holds a lock.

use countersign_domain::{
    Timestamp,
    authority::Scope,
    digest::Digest,
    draft::{Action, Draft},
    proposal::Kind,
    request::{Asked, Proposer, Reading, Request},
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
use crate::{
    Error, Result,
    auth::Agent,
    compute,
    store::{
        self,
        proposals::{Idempotency, Twin},
    },
};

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
    /// All but `duplicate`, `rejected_before` and `new_recipient`, which depend on other proposals.
    pub warnings: Vec<Warning>,
}

enum Prepared {
    Draft(Box<Draft>),
    Repeat(Uuid),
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
        let key = key.map(|key| Digest::of_fields([agent.id.as_bytes().as_slice(), key.as_bytes()]));
        let with_hashes =
            move || (key.map(|key| Idempotency { key, request: Digest::of(request.to_string()) }), request);
        let (idempotency, request) = compute(key.map_or(0, |_| size), with_hashes).await?;
        let prepared = match (self.prepare(agent, request, size, idempotency).await, idempotency) {
            // A repeat must find its proposal even when its upload or its sender has gone since.
            (Err(refusal @ Error::Invalid(_)), Some(request)) => {
                let first = self.first_under(agent, request).await?.filter(|first| first.came_from(request));
                Prepared::Repeat(first.ok_or(refusal)?.id)
            }
            (prepared, _) => prepared?,
        };
        let draft = match prepared {
            Prepared::Draft(draft) => *draft,
            Prepared::Repeat(id) => return Ok(Accepted { proposal: self.proposal(agent, id).await?, is_new: false }),
        };
        let answer = self.read_at_once(agent, &draft).await?;
        let submission = Submission { draft, agent: agent.id, author: Author::Agent { idempotency }, answer };
        Ok(match self.submit(agent.tenant.tenant, submission).await? {
            Admitted::New(proposal) => Accepted { proposal: *proposal, is_new: true },
            Admitted::Repeat(id) => Accepted { proposal: self.proposal(agent, id).await?, is_new: false },
        })
    }

    pub async fn validate(&self, agent: &Agent, request: Value, size: usize) -> Result<Validation> {
        let Prepared::Draft(draft) = self.prepare(agent, request, size, None).await? else {
            return Err(Error::Internal);
        };
        compute(draft.payload.len(), move || {
            let arguments =
                Action::thaw(draft.kind, &draft.envelope, &draft.payload).ok_or(Error::Internal)?.arguments();
            Ok(Validation { kind: draft.kind, arguments, warnings: draft.warnings })
        })
        .await?
    }

    /// The proposal that has this request's key.
    async fn first_under(&self, agent: &Agent, request: Idempotency) -> Result<Option<Twin>> {
        let (mut db, tenant) = (self.store.db().await?, agent.tenant.tenant);
        Ok(store::proposals::twins(&mut db, tenant, &[], &[request.key], Timestamp::UNIX_EPOCH).await?.pop())
    }

    async fn prepare(
        &self,
        agent: &Agent,
        request: Value,
        size: usize,
        idempotency: Option<Idempotency>,
    ) -> Result<Prepared> {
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
        let Request { asked, terms } = compute(weight, move || reading.finish(uploads)).await??;
        let draft = match asked {
            Asked::Email { email, source } => {
                compute(weight, move || Draft::of_email(Uuid::now_v7(), &email, source, terms, &tenant))
                    .await?
                    .ok_or(Error::Internal)
            }
            Asked::Operation { connection, intent } => {
                // Once the first request has run, the target no longer fits it. A repeat must still find its proposal.
                if let Some(request) = idempotency
                    && let Some(first) = self.first_under(agent, request).await?
                {
                    return first.repeated_by(request, intent.fingerprint(connection, &terms)).map(Prepared::Repeat);
                }
                self.count_read(agent)?;
                self.draft_operation(&tenant, connection, intent, terms).await
            }
        };
        draft.map(|draft| Prepared::Draft(Box::new(draft)))
    }
}
