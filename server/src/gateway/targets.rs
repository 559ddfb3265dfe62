use countersign_domain::{authority::Scope, digest::Digest, request::read_report};
use serde_json::Value;

use super::Gateway;
use crate::{
    Error, Result,
    auth::Agent,
    event::Actor,
    store::{self, Gate},
};

impl Gateway {
    /// Once this returns, no proposal written for another revision can be claimed.
    pub async fn report_target(&self, agent: &Agent, id: String, body: Value) -> Result<()> {
        agent.require(Scope::ReportTargets)?;
        let target = read_report(id, body)?;
        let mut work = self.work(agent.tenant.tenant, Gate::Shared).await?;
        work.tenant.live_agent(agent.id).ok_or(Error::Unauthenticated)?;
        if store::targets::report(&mut work.db, agent.tenant.tenant, &target).await? {
            work.record(Actor::Agent(agent.id), "target.reported")
                .with("target_sha256", store::targets::key(&target.id))
                .with("revision_sha256", Digest::of(&target.revision));
        }
        work.commit().await.map(drop)
    }
}
