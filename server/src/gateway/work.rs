//! One transaction under a tenant's gate. Locks are taken in one order: the gate, proposals, targets.

use std::{collections::HashMap, sync::Arc};

use countersign_domain::{
    Timestamp,
    draft::Action,
    policy::Policy,
    proposal::{Case, Vote},
    status::{Reason, Status},
    verdict,
};
use serde_json::json;
use uuid::Uuid;

use super::Gateway;
use crate::{
    Result,
    auth::Admin,
    event::{Actor, Entry, Event},
    signals::Route,
    store::{
        self, Committed, Db, Gate, Transaction,
        cases::Payloads,
        changes::{Changes, StateRow},
        tenants::Pulse,
    },
    tenant::{Preferences, Tenant},
};

/// Changes gather here, and are written together at the commit.
pub(crate) struct Work<'a> {
    gateway: &'a Gateway,
    pub db: Transaction,
    pub tenant: Arc<Tenant>,
    /// The database's clock, read after every lock was granted.
    pub now: Timestamp,
    pub changes: Changes,
    pub changes_authority: bool,
    /// Those that were read with the cases.
    pub payloads: HashMap<Uuid, Vec<u8>>,
    outcomes: Vec<(Uuid, String)>,
}

impl Gateway {
    /// Takes the gate.
    pub(crate) async fn work(&self, tenant: Uuid, gate: Gate) -> Result<Work<'_>> {
        Ok(self.work_on(tenant, gate, &[]).await?.0)
    }

    /// Takes the gate, locks `proposals`, and reads them.
    pub(crate) async fn work_on(&self, tenant: Uuid, gate: Gate, proposals: &[Uuid]) -> Result<(Work<'_>, Cases)> {
        let db = self.store.begin(tenant, gate, proposals).await?;
        let (work, cases) = Work::after_locks(self, db, tenant, proposals, Payloads::None).await?;
        Ok((Work { changes_authority: gate == Gate::Exclusive, ..work }, cases))
    }

    /// Begins a change of settings, provided that the admin still is one.
    pub(crate) async fn change(&self, admin: &Admin) -> Result<Work<'_>> {
        let work = self.work(admin.tenant.tenant, Gate::Exclusive).await?;
        admin.check_against(&work.tenant)?;
        Ok(work)
    }
}

pub(crate) type Cases = HashMap<Uuid, Case>;

/// Adds what `policy` needs to rule on the cases.
pub(crate) async fn add_arguments(db: &mut Db, tenant: Uuid, policy: &Policy, cases: &mut Cases) -> Result<()> {
    if !policy.reads_arguments() {
        return Ok(());
    }
    let ids: Vec<_> = cases.keys().copied().collect();
    // A few at a time, since each can be 25 MB.
    for batch in ids.chunks(8) {
        for (id, payload) in store::chunks::load(db, tenant, batch).await? {
            if let Some(case) = cases.get_mut(&id) {
                case.arguments =
                    Action::thaw(case.proposal.kind, &case.envelope, &payload).map(|action| action.arguments());
            }
        }
    }
    Ok(())
}

impl<'a> Work<'a> {
    /// Reads the tenant, the clock and `proposals`, in a later statement than the one that waited for their locks.
    pub async fn after_locks(
        gateway: &'a Gateway,
        mut db: Transaction,
        tenant: Uuid,
        proposals: &[Uuid],
        payloads: Payloads,
    ) -> Result<(Self, Cases)> {
        let mut cases = store::cases::read(&mut db, tenant, proposals, payloads).await?;
        let pulse = match cases.pulse.take() {
            Some(pulse) => pulse,
            None => store::tenants::pulse(&mut db, tenant).await?,
        };
        let work =
            Self { payloads: std::mem::take(&mut cases.payloads), ..Self::at(gateway, db, pulse.if_trusted()?).await? };
        let cases = cases.verify(&work.tenant);
        Ok((work, cases))
    }

    /// The only way to work on a restored database.
    pub async fn for_recovery(gateway: &'a Gateway, tenant: Uuid) -> Result<Self> {
        let mut db = gateway.store.begin(tenant, Gate::Exclusive, &[]).await?;
        let pulse = store::tenants::pulse(&mut db, tenant).await?;
        Ok(Self { changes_authority: true, ..Self::at(gateway, db, pulse).await? })
    }

    async fn at(gateway: &'a Gateway, mut db: Transaction, pulse: Pulse) -> Result<Self> {
        Ok(Self {
            tenant: gateway.tenant_at(pulse.id, pulse.stamp, Some(&mut db)).await?,
            gateway,
            db,
            now: pulse.now,
            changes: Changes::default(),
            changes_authority: false,
            payloads: HashMap::new(),
            outcomes: Vec::new(),
        })
    }

    pub fn id(&self) -> Uuid {
        self.tenant.tenant
    }

    /// Call this before the policy rules on `cases`.
    pub async fn add_arguments(&mut self, cases: &mut Cases) -> Result<()> {
        add_arguments(&mut self.db, self.tenant.tenant, &self.tenant.policy, cases).await
    }

    pub fn record(&mut self, actor: Actor, kind: &str) -> &mut Entry {
        let event = Event {
            id: Uuid::now_v7(),
            tenant: self.id(),
            at: self.now,
            kind: kind.to_owned(),
            actor: actor.label(&self.tenant),
            proposal: None,
            digest: None,
            detail: Default::default(),
        };
        self.changes.entries.push_mut(Entry { event, words: None, result: None, is_mute: false })
    }

    pub fn record_on(&mut self, case: &Case, actor: Actor, kind: &str) -> &mut Entry {
        let entry = self.record(actor, kind);
        entry.is_mute = case.is_erased;
        (entry.event.proposal, entry.event.digest) = (Some(case.id()), Some(case.proposal.digest.to_string()));
        entry
    }

    /// Moves a proposal to another status, and records that. Call `save` again after any further change to its state.
    pub fn shift(&mut self, case: &mut Case, status: Status, reason: Option<Reason>, actor: Actor) -> &mut Entry {
        case.move_to(status, reason.clone(), actor.member());
        let (kind, agent) = (format!("proposal.{status}"), self.tenant.agent_name(case.proposal.agent).to_owned());
        let entry = self.record_on(case, actor, &kind).with("agent", agent);
        if let Some(reason) = &reason {
            entry.with("code", reason.code).saying(if reason.message == reason.code.meaning() {
                ""
            } else {
                &reason.message
            });
        }
        let event = entry.event.id;
        self.row_for(case).event = Some(event);
        if !self.tenant.webhooks.is_empty() && (status.is_settled() || status == Status::Held) {
            let data = json!({"id": case.id(), "status": status, "reason_code": reason.map(|reason| reason.code), "superseded_by": case.state.superseded_by});
            self.outcomes.push((event, json!({"type": kind, "timestamp": self.now, "data": data}).to_string()));
        }
        self.changes.entries.last_mut().expect("an entry was just added")
    }

    pub fn save(&mut self, case: &Case) {
        self.row_for(case);
    }

    fn row_for(&mut self, case: &Case) -> &mut StateRow {
        let mut state = case.state.clone();
        if state.status == Status::Pending {
            state.wanted = verdict::wanted(case, &self.tenant, &self.tenant.ruling_for(case, self.now));
        }
        let (proposal, event) = (&case.proposal, self.changes.states.get(&case.id()).and_then(|row| row.event));
        let row = StateRow {
            id: proposal.id,
            agent: proposal.agent,
            connection: proposal.connection,
            expires_at: proposal.expires_at,
            state,
            event,
        };
        self.changes.states.entry(case.id()).insert_entry(row).into_mut()
    }

    pub fn vote(&mut self, case: &mut Case, member: Option<Uuid>, has_passkey: bool) {
        let vote = Vote { member, digest: case.proposal.digest, at: self.now, has_passkey, is_authentic: true };
        case.votes.push(vote.clone());
        self.changes.votes.push((case.id(), vote));
    }

    pub async fn withdraw(&mut self, case: &mut Case, member: Uuid) -> Result<()> {
        case.votes.retain(|vote| vote.member != Some(member));
        self.changes.votes.retain(|(proposal, vote)| (*proposal, vote.member) != (case.id(), Some(member)));
        store::approvals::delete(&mut self.db, self.tenant.tenant, case.id(), Some(member)).await
    }

    pub async fn set_secret(&mut self, owner: Uuid, binding: &[u8], secret: Option<&str>) -> Result<()> {
        let sealed = secret.map(|secret| self.tenant.seal(owner, binding, secret));
        store::tenants::set_secret(&mut self.db, self.tenant.tenant, owner, sealed).await
    }

    pub async fn set_preferences(&mut self, change: impl FnOnce(&mut Preferences)) -> Result<()> {
        let mut preferences = self.tenant.preferences.clone();
        change(&mut preferences);
        store::tenants::set_preferences(&mut self.db, self.tenant.tenant, &preferences).await
    }

    pub async fn commit(mut self) -> Result<Committed> {
        let (tenant, signals) = (self.id(), &self.gateway.signals);

        let webhooks: Vec<_> = self
            .tenant
            .webhooks
            .iter()
            .filter(|hook| !hook.is_disabled && !self.outcomes.is_empty())
            .map(|hook| hook.id)
            .collect();
        store::changes::write(&mut self.db, &self.tenant, self.now, &self.changes).await?;
        if !webhooks.is_empty() {
            store::webhooks::enqueue(&mut self.db, tenant, &webhooks, &self.outcomes).await?;
        }
        if self.changes_authority {
            store::tenants::restamp(&mut self.db, tenant).await?;
        }
        let committed = store::commit(self.db).await?;

        for row in self.changes.states.values() {
            if row.state.due_at.is_some_and(|due| due <= self.now) {
                signals.due_actions.put(Route { tenant, id: row.connection });
            }
            if row.state.status.is_settled() {
                signals.publish(row.id);
            }
        }
        webhooks.into_iter().for_each(|id| signals.due_deliveries.put(Route { tenant, id }));
        if !self.changes.entries.is_empty() {
            signals.publish(tenant);
        }
        Ok(committed)
    }
}
