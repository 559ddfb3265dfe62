//! Gathers and signs the evidence on one proposal.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use countersign_domain::{
    audit::{
        Signed,
        bundle::{Bundle, Version},
    },
    proposal::Case,
};
use serde_json::json;
use uuid::Uuid;

use super::Gateway;
use crate::{
    Error, Result,
    auth::Auditor,
    compute,
    store::{self, Db, Gate},
    tenant::Tenant,
    to_json,
};

impl Gateway {
    /// One line of JSON.
    pub async fn bundle(&self, auditor: &Auditor, id: Uuid) -> Result<String> {
        let (tenant, keys) = (auditor.tenant.clone(), self.all_keys().await?);
        let (mut work, cases) = self.work_on(tenant.tenant, Gate::Shared, &[id]).await?;
        work.record_on(cases.get(&id).ok_or_else(Error::no_proposal)?, auditor.actor, "evidence.exported");
        let made_at = work.now;
        work.commit().await?;
        // A status and its events must agree, even while the proposal moves.
        let mut db = self.store.snapshot().await?;
        let (chain, mut versions, mut policies) =
            (versions_of(&mut db, &tenant, id).await?, Vec::new(), BTreeMap::new());
        for case in chain {
            let rows = store::events::of_proposal(&mut db, tenant.tenant, case.id()).await?;
            let events: Option<Vec<_>> = rows.iter().map(|row| row.authentic(tenant.tenant, &keys)).collect();
            let mut events = events.ok_or_else(|| {
                Error::conflict(
                    "An event of this proposal was forged or edited, so no bundle is signed. Verify an audit export.",
                )
            })?;
            events.sort_by_key(|event| (event.at, event.id));
            for version in
                events.iter().filter_map(|event| event.detail.get("policy_version")?.as_i64()?.try_into().ok())
            {
                let source = store::tenants::policies(&mut db, tenant.tenant, version, 1)
                    .await?
                    .pop()
                    .map(|stored| stored.source);
                policies.insert(version, source.unwrap_or_default());
            }
            let payload = store::chunks::load(&mut db, tenant.tenant, &[case.id()]).await?.remove(&case.id());
            versions.push(Version {
                status: case.state.status,
                envelope: (!case.is_erased).then(|| to_json(&case.envelope)),
                payload_base64: payload.map(|payload| BASE64_STANDARD.encode(payload)),
                events: events.iter().map(|event| json!(event)).collect(),
                attempts: json!(store::attempts::of(&mut db, tenant.tenant, case.id()).await?),
                result: case.state.result,
                proposal: case.proposal,
            });
        }
        drop(db);
        let bundle = Bundle { proposal: id, made_at, versions, policies };
        compute(usize::MAX, move || bundle.line(&bundle.sign(&tenant.keys.signing)) + "\n").await
    }
}

/// The proposal with all its earlier and later versions, oldest first.
pub(super) async fn versions_of(db: &mut Db, tenant: &Tenant, id: Uuid) -> Result<Vec<Case>> {
    let (mut found, mut wanted) = (BTreeMap::new(), vec![id]);
    while let Some(next) = wanted.pop() {
        let case = store::cases::load(db, tenant, &[next]).await?.remove(&next).ok_or_else(Error::no_proposal)?;
        let linked = [case.proposal.predecessor, case.state.superseded_by];
        found.insert(next, case);
        wanted.extend(linked.into_iter().flatten().filter(|id| !found.contains_key(id)));
    }
    let mut versions: Vec<_> = found.into_values().collect();
    versions.sort_by_key(|case| case.proposal.created_at);
    Ok(versions)
}
