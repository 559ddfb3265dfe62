use countersign_domain::{policy::Policy, verdict};
use uuid::Uuid;

use super::{Gateway, PolicyVersion};
use crate::{
    Error, Result,
    auth::Admin,
    store::{self, Gate},
};

const BATCH: i64 = 500;

impl Gateway {
    /// Saves a new version, and returns what today's members cannot meet. `based_on` is the version that the admin
    /// began from, where that is known.
    pub async fn apply_policy(&self, admin: &Admin, source: &str, based_on: Option<i32>) -> Result<Vec<String>> {
        let (policy, mut work) = (Policy::parse(source)?, self.change(admin).await?);
        let (tenant, version) = (work.tenant.clone(), work.tenant.policy_version + 1);
        if based_on.is_some_and(|base| base != tenant.policy_version) {
            return Err(Error::conflict(format!(
                "Someone saved version {} while you were editing. Nothing of yours was saved.",
                tenant.policy_version
            )));
        }
        store::tenants::add_policy(&mut work.db, tenant.tenant, version, source, &admin.actor.label(&tenant)).await?;
        work.record(admin.actor, "policy.applied")
            .with("version", version)
            .with("source_sha256", countersign_domain::digest::Digest::of(source));
        work.commit().await?;
        self.sort_queue_again(tenant.tenant).await?;
        Ok(policy.shortfalls(&tenant))
    }

    /// The policy in force, as it was written.
    pub async fn policy_source(&self, admin: &Admin) -> Result<String> {
        let latest = self.policy_versions(admin, admin.tenant.policy_version, 1).await?.pop();
        Ok(latest.map_or_else(|| Policy::default().to_toml(), |latest| latest.source))
    }

    pub async fn policy_versions(&self, admin: &Admin, from: i32, limit: i64) -> Result<Vec<PolicyVersion>> {
        store::tenants::policies(&mut *self.store.db().await?, admin.tenant.tenant, from, limit).await
    }

    /// Works out anew whom each pending proposal waits for.
    pub(super) async fn sort_queue_again(&self, tenant: Uuid) -> Result<()> {
        let mut after = Uuid::nil();
        loop {
            let ids = store::states::ids_with(&mut *self.store.db().await?, tenant, &["pending"], after, BATCH).await?;
            let Some(&last) = ids.last() else { return Ok(()) };
            let (mut work, mut cases) = self.work_on(tenant, Gate::Shared, &ids).await?;
            work.add_arguments(&mut cases).await?;
            for mut case in cases.into_values() {
                let (authority, ruling) = (&work.tenant, work.tenant.ruling_for(&case, work.now));
                let is_stranded =
                    case.state.assignee.is_some_and(|id| !verdict::may_take(&case, authority, &ruling, id));
                if is_stranded || verdict::wanted(&case, authority, &ruling) != case.state.wanted {
                    case.state.assignee.take_if(|_| is_stranded);
                    work.save(&case);
                }
            }
            work.commit().await?;
            after = last;
        }
    }
}
