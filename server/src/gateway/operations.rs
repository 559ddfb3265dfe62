//! From an intent to a draft, by reading the target. A read that policy allows is made there and then.

use std::time::SystemTime;

use countersign_domain::{
    draft::{Action, Draft},
    operation::{Change, Intent, Operation, records::Rows},
    policy::Decision,
    quota::MINUTE,
    request::Terms,
    status::Status,
};
use serde_json::Value;
use uuid::Uuid;

use super::Gateway;
use crate::{Error, Result, auth::Agent, connectors::Reach, tenant::Tenant};

impl Gateway {
    /// Every request that may make the server read a target counts, whether or not it is then stored.
    pub(super) fn count_read(&self, agent: &Agent) -> Result<()> {
        let rate = agent.tenant.policy.reads_per_minute;
        let taken = self.read_quotas.lock().entry(agent.id).or_default().take(rate, MINUTE, SystemTime::now().into());
        taken.map_err(|retry_after| Error::TooMany {
            message: format!("This agent has used its requests to connections for this minute. The limit is {rate}."),
            retry_after,
        })
    }

    pub(super) async fn draft_operation(
        &self,
        tenant: &Tenant,
        connection: Uuid,
        intent: Intent,
        terms: Terms,
    ) -> Result<Draft> {
        let connection = tenant
            .connections
            .get(&connection)
            .filter(|found| !found.removed)
            .ok_or_else(|| Error::conflict("Its connection has been removed."))?;
        let secret = tenant.secret_of(connection)?;
        let deleted = match &intent {
            Intent::Restore(restore) => self.rows_deleted_by(tenant, connection.id, restore.deletion).await?,
            _ => Vec::new(),
        };
        let reach = Reach::of(connection, secret.as_ref())?;
        let operation =
            Operation::new(&connection.name, reach.service, self.connectors.prepare(reach, intent, deleted).await?);
        // The allow-list may have narrowed since an intent that is proposed again was first read.
        operation
            .change
            .resources()
            .iter()
            .try_for_each(|resource| reach.service.check_allows(resource))
            .map_err(|fix| Error::invalid("arguments", fix))?;
        Draft::of_operation(Uuid::now_v7(), &operation, connection, terms, tenant).ok_or(Error::Internal)
    }

    async fn rows_deleted_by(&self, tenant: &Tenant, connection: Uuid, id: Uuid) -> Result<Vec<Rows>> {
        let stored = match self.stored_in(tenant, id).await {
            Err(Error::NotFound(_)) => None,
            found => Some(found?),
        };
        let stored = stored.filter(|stored| {
            stored.case.state.status == Status::Succeeded && stored.case.proposal.connection == connection
        });
        match stored.and_then(|stored| stored.action) {
            Some(Action::Operation(Operation { change: Change::Delete(_, groups), .. })) => Ok(groups),
            _ => Err(Error::invalid(
                "arguments.deletion",
                "Give the id of a deletion that succeeded on this connection, and has not been erased.",
            )),
        }
    }

    /// `None` if the draft is no read, or has to go the usual way: through a rule, a cap, a target or a pause.
    pub(super) async fn read_at_once(&self, agent: &Agent, draft: &Draft) -> Result<Option<Result<Value, String>>> {
        let (tenant, now) = (&agent.tenant, SystemTime::now().into());
        if !draft.envelope.is_read()
            || tenant.paused
            || agent.grant().paused
            || draft.terms.target.is_some()
            || draft.terms.supersedes.is_some()
        {
            return Ok(None);
        }
        let ruling = tenant.ruling_for(&draft.open_case(tenant.tenant, agent.id, now), now);
        if ruling.decision != Decision::Allow || !ruling.caps.is_empty() {
            return Ok(None);
        }
        let (Some(Action::Operation(operation)), Some(connection)) =
            (Action::thaw(draft.kind, &draft.envelope, &draft.payload), tenant.connections.get(&draft.connection))
        else {
            return Err(Error::Internal);
        };
        let secret = tenant.secret_of(connection)?;
        Ok(Some(self.connectors.read(Reach::of(connection, secret.as_ref())?, &operation.change).await))
    }
}
