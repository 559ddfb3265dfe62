//! What an agent can learn about its own proposals, and cancelling one.

use std::{sync::Arc, time::Duration};

use countersign_domain::{
    Timestamp,
    authority::Scope,
    proposal::{Case, Kind, Target},
    search::Term,
    status::{Reason, ReasonCode, Status},
    verdict,
    warnings::Warning,
};
use serde::Serialize;
use serde_json::Value;
use utoipa::ToSchema;
use uuid::Uuid;

use super::{Gateway, decide::too_late_to_cancel};
use crate::{
    Error, Result,
    auth::Agent,
    event::Actor,
    store::{self, Gate},
    tenant::Tenant,
};

pub const LONGEST_WAIT: Duration = Duration::from_secs(50);
/// A signal from another node can be lost, so a long poll also looks by itself.
const LOOK_AGAIN: Duration = Duration::from_secs(5);

#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = Proposal)]
pub struct ProposalView {
    pub id: Uuid,
    pub kind: Kind,
    pub status: Status,
    pub reason: Option<Reason>,
    /// Why a pending proposal can no longer be approved. Replace it, with `supersedes`.
    pub out_of_date: Option<Reason>,
    /// What an approval is bound to.
    pub digest: String,
    pub payload_sha256: String,
    /// Where a person reviews it. The link grants nothing by itself.
    pub review_url: String,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Timestamp,
    #[schema(value_type = String, format = DateTime)]
    pub expires_at: Timestamp,
    pub target: Option<Target>,
    pub warnings: Vec<Warning>,
    pub supersedes: Option<Uuid>,
    /// Follow this to the version that a reviewer edited or proposed again.
    pub superseded_by: Option<Uuid>,
    /// The provider's or target's answer, once it has run.
    #[schema(value_type = Option<Object>)]
    pub result: Option<Value>,
    #[serde(skip)]
    agent: Uuid,
}

#[derive(Serialize, ToSchema)]
pub struct ProposalPage {
    /// Newest first.
    pub proposals: Vec<ProposalView>,
    /// Pass this as `cursor` for the next page.
    pub next_cursor: Option<Uuid>,
}

impl Gateway {
    pub(super) fn view_of(&self, tenant: &Tenant, case: &Case, warnings: Vec<Warning>) -> ProposalView {
        let (proposal, state) = (&case.proposal, &case.state);
        ProposalView {
            id: proposal.id,
            kind: proposal.kind,
            status: state.status,
            reason: state.reason.clone(),
            out_of_date: verdict::check_grounds(case, tenant).err().filter(|_| state.status == Status::Pending),
            digest: proposal.digest.to_string(),
            payload_sha256: proposal.payload_sha256.to_string(),
            review_url: self.settings.link(&format!("/proposals/{}", proposal.id)),
            created_at: proposal.created_at,
            expires_at: proposal.expires_at,
            target: proposal.target.clone(),
            warnings,
            supersedes: proposal.predecessor,
            superseded_by: state.superseded_by,
            result: state.result.clone(),
            agent: proposal.agent,
        }
    }

    /// Each id comes with the tenant's settings as its caller found them.
    async fn views(&self, asked: Vec<(Arc<Tenant>, Uuid)>) -> Result<Vec<Result<ProposalView>>> {
        let Some((any, _)) = asked.first() else { return Ok(Vec::new()) };
        let (mut db, ids) = (self.store.db().await?, asked.iter().map(|(_, id)| *id).collect::<Vec<_>>());
        let cases = store::cases::load(&mut db, any, &ids).await?;
        let notes = store::proposals::notes(&mut db, any.tenant, &ids).await?;
        let view = |(tenant, id): &(Arc<Tenant>, Uuid)| {
            let warnings = notes.get(id).map(|notes| notes.warnings.clone()).unwrap_or_default();
            Ok(self.view_of(tenant, cases.get(id).ok_or_else(Error::no_proposal)?, warnings))
        };
        Ok(asked.iter().map(view).collect())
    }

    pub async fn proposal(&self, agent: &Agent, id: Uuid) -> Result<ProposalView> {
        agent.require(Scope::Propose)?;
        let asked = (agent.tenant.clone(), id);
        let view = self.batched(
            |parts| &parts.readings,
            agent.tenant.tenant,
            asked,
            |gateway, _, batch| async move { gateway.views(batch).await },
        );
        Some(view.await?).filter(|view| view.agent == agent.id).ok_or_else(Error::no_proposal)
    }

    /// Answers once the proposal has an outcome, or the time is up. It holds no connection while it waits.
    pub async fn wait_for(&self, agent: &Agent, id: Uuid, wait: Duration) -> Result<ProposalView> {
        let (deadline, mut changes) =
            (tokio::time::Instant::now() + wait.min(LONGEST_WAIT), self.signals.subscribe(id));
        loop {
            let view = self.proposal(agent, id).await?;
            let left = deadline.saturating_duration_since(tokio::time::Instant::now());
            if view.status.is_settled() || left.is_zero() || self.stopping.is_cancelled() {
                return Ok(view);
            }
            self.stopping.run_until_cancelled(tokio::time::timeout(left.min(LOOK_AGAIN), changes.changed())).await;
        }
    }

    pub async fn own_proposals(
        &self,
        agent: &Agent,
        status: Option<Status>,
        cursor: Option<Uuid>,
        limit: u8,
    ) -> Result<ProposalPage> {
        agent.require(Scope::Propose)?;
        let (tenant, before) = (agent.tenant.tenant, cursor.unwrap_or(Uuid::max()));
        let terms = [Term::agent(tenant, &agent.grant().name)];
        let ids = store::search::find(
            &mut *self.store.db().await?,
            tenant,
            &terms,
            status.map(Into::into),
            before,
            limit.into(),
        )
        .await?;
        // The index goes by name, which a revoked agent may have had before this one.
        let proposals: Vec<_> = self
            .views(ids.into_iter().map(|id| (agent.tenant.clone(), id)).collect())
            .await?
            .into_iter()
            .flatten()
            .filter(|view| view.agent == agent.id)
            .collect();
        let next_cursor = proposals.last().filter(|_| proposals.len() == usize::from(limit)).map(|last| last.id);
        Ok(ProposalPage { proposals, next_cursor })
    }

    pub async fn payload(&self, agent: &Agent, id: Uuid) -> Result<Vec<u8>> {
        self.proposal(agent, id).await?;
        let (case, payload, _) = self.stored_bytes(&agent.tenant, id).await?;
        // Otherwise proposing a deletion, and cancelling it, would be a way to read any table without review.
        if case.envelope.is_bound_to_target {
            return Err(Error::Forbidden(
                "This payload holds what the server read from the target, which only reviewers see. Read /arguments."
                    .to_owned(),
            ));
        }
        Some(payload)
            .filter(|_| !case.is_erased)
            .ok_or_else(|| Error::NotFound("This proposal's content has been erased.".to_owned()))
    }

    /// The action as it is stored, read back from its bytes.
    pub async fn arguments(&self, agent: &Agent, id: Uuid) -> Result<Value> {
        self.proposal(agent, id).await?;
        let action = self.stored_in(&agent.tenant, id).await?.action;
        Ok(action
            .ok_or_else(|| Error::NotFound("This proposal's content has been erased or altered.".to_owned()))?
            .arguments())
    }

    pub async fn cancel(&self, agent: &Agent, id: Uuid) -> Result<ProposalView> {
        agent.require(Scope::Propose)?;
        let (mut work, mut cases) = self.work_on(agent.tenant.tenant, Gate::Shared, &[id]).await?;
        let case = cases.remove(&id).filter(|case| case.proposal.agent == agent.id);
        let mut case = case.ok_or_else(Error::no_proposal)?;
        if case.state.status.is_waiting() {
            work.shift(&mut case, Status::Cancelled, Some(ReasonCode::CancelledByAgent.into()), Actor::Agent(agent.id));
        } else if !case.state.status.ended_without_running() || case.state.superseded_by.is_some() {
            return Err(too_late_to_cancel(&case));
        }
        work.commit().await?;
        self.proposal(agent, id).await
    }
}
