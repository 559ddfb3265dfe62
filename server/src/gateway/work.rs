//! One transaction under a tenant's gate. Locks are taken in one order: the gate, proposals, targets.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use countersign_domain::{
    Timestamp,
    draft::Action,
    proposal::{Case, Vote},
    search::Term,
    status::{Reason, Status},
    verdict,
};
use serde_json::json;
use uuid::Uuid;

use super::Gateway;
use crate::{
    Error, Result,
    auth::Admin,
    event::{Actor, Entry, Event},
    signals::Route,
    store::{self, Committed, Db, Gate, Transaction, attempts::Ending, states::StateRow},
    tenant::{Preferences, Tenant},
};

/// Changes gather here, and are written together at the commit.
pub(crate) struct Work<'a> {
    gateway: &'a Gateway,
    pub db: Transaction,
    pub tenant: Arc<Tenant>,
    /// The database's clock, read after every lock was granted.
    pub now: Timestamp,
    pub new_votes: Vec<(Uuid, Vote)>,
    pub new_terms: Vec<(Term, Uuid)>,
    pub endings: Vec<(Uuid, Ending, Uuid)>,
    pub changes_authority: bool,
    states: BTreeMap<Uuid, StateRow>,
    entries: Vec<Entry>,
    outcomes: Vec<(Uuid, String)>,
}

impl Gateway {
    /// Takes the gate and locks `proposals`.
    pub(crate) async fn work(&self, tenant: Uuid, gate: Gate, proposals: &[Uuid]) -> Result<Work<'_>> {
        let mut db = self.store.begin(tenant, gate).await?;
        store::states::lock(&mut db, tenant, proposals).await?;
        let mut work = Work::after_locks(self, db, tenant).await?;
        work.changes_authority = gate == Gate::Exclusive;
        Ok(work)
    }

    /// Begins a change of settings, provided that the admin still is one.
    pub(crate) async fn change(&self, admin: &Admin) -> Result<Work<'_>> {
        let work = self.work(admin.tenant.tenant, Gate::Exclusive, &[]).await?;
        admin.check_against(&work.tenant)?;
        Ok(work)
    }
}

/// Loads cases with all that the tenant's policy needs to rule on them.
pub(crate) async fn load_cases(db: &mut Db, tenant: &Tenant, ids: &[Uuid]) -> Result<HashMap<Uuid, Case>> {
    let mut cases = store::cases::load(db, tenant, ids).await?;
    if tenant.policy.reads_arguments() {
        add_arguments(db, tenant, &mut cases).await?;
    }
    Ok(cases)
}

pub(crate) async fn add_arguments(db: &mut Db, tenant: &Tenant, cases: &mut HashMap<Uuid, Case>) -> Result<()> {
    let ids: Vec<_> = cases.keys().copied().collect();
    // A few at a time, since each can be 25 MB.
    for batch in ids.chunks(8) {
        for (id, payload) in store::chunks::load(db, tenant.tenant, batch).await? {
            if let Some(case) = cases.get_mut(&id) {
                case.arguments =
                    Action::thaw(case.proposal.kind, &case.envelope, &payload).map(|action| action.arguments());
            }
        }
    }
    Ok(())
}

impl<'a> Work<'a> {
    pub async fn after_locks(gateway: &'a Gateway, db: Transaction, tenant: Uuid) -> Result<Self> {
        let (work, is_trusted) = Self::read(gateway, db, tenant).await?;
        if is_trusted { Ok(work) } else { Err(Error::Unavailable) }
    }

    /// The only way to work on a restored database.
    pub async fn for_recovery(gateway: &'a Gateway, tenant: Uuid) -> Result<Self> {
        let (work, _) = Self::read(gateway, gateway.store.begin(tenant, Gate::Exclusive).await?, tenant).await?;
        Ok(Self { changes_authority: true, ..work })
    }

    async fn read(gateway: &'a Gateway, mut db: Transaction, tenant: Uuid) -> Result<(Self, bool)> {
        let pulse = store::tenants::pulses(&mut db, &[tenant]).await?.pop().ok_or(Error::Unauthenticated)?;
        let work = Self {
            tenant: gateway.tenant_at(tenant, pulse.stamp, Some(&mut db)).await?,
            gateway,
            db,
            now: pulse.now,
            new_votes: Vec::new(),
            new_terms: Vec::new(),
            endings: Vec::new(),
            changes_authority: false,
            states: BTreeMap::new(),
            entries: Vec::new(),
            outcomes: Vec::new(),
        };
        Ok((work, pulse.is_trusted))
    }

    pub fn id(&self) -> Uuid {
        self.tenant.tenant
    }

    pub async fn cases(&mut self, ids: &[Uuid]) -> Result<HashMap<Uuid, Case>> {
        load_cases(&mut self.db, &self.tenant, ids).await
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
        self.entries.push_mut(Entry { event, words: None, result: None, is_mute: false })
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
        self.entries.last_mut().expect("an entry was just added")
    }

    pub fn save(&mut self, case: &Case) {
        self.row_for(case);
    }

    fn row_for(&mut self, case: &Case) -> &mut StateRow {
        let mut state = case.state.clone();
        if state.status == Status::Pending {
            state.wanted = verdict::wanted(case, &self.tenant, &self.tenant.ruling_for(case, self.now));
        }
        let (proposal, event) = (&case.proposal, self.states.get(&case.id()).and_then(|row| row.event));
        let row = StateRow {
            id: proposal.id,
            agent: proposal.agent,
            connection: proposal.connection,
            expires_at: proposal.expires_at,
            state,
            event,
        };
        self.states.entry(case.id()).insert_entry(row).into_mut()
    }

    pub fn vote(&mut self, case: &mut Case, member: Option<Uuid>, has_passkey: bool) {
        let vote = Vote { member, digest: case.proposal.digest, at: self.now, has_passkey, is_authentic: true };
        case.votes.push(vote.clone());
        self.new_votes.push((case.id(), vote));
    }

    pub async fn withdraw(&mut self, case: &mut Case, member: Uuid) -> Result<()> {
        case.votes.retain(|vote| vote.member != Some(member));
        self.new_votes.retain(|(proposal, vote)| (*proposal, vote.member) != (case.id(), Some(member)));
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
        let states: Vec<_> = self.states.into_values().collect();
        let webhooks: Vec<_> = self
            .tenant
            .webhooks
            .iter()
            .filter(|hook| !hook.is_disabled && !self.outcomes.is_empty())
            .map(|hook| hook.id)
            .collect();
        store::states::save(&mut self.db, tenant, &states).await?;
        store::approvals::insert(&mut self.db, &self.tenant, &self.new_votes).await?;
        store::attempts::end(&mut self.db, tenant, &self.endings).await?;
        store::search::index(&mut self.db, &self.new_terms).await?;
        store::events::insert(&mut self.db, &self.tenant, &self.entries).await?;
        if !webhooks.is_empty() {
            store::webhooks::enqueue(&mut self.db, tenant, &webhooks, &self.outcomes).await?;
        }
        if self.changes_authority {
            store::tenants::restamp(&mut self.db, tenant).await?;
        }
        let committed = store::commit(self.db).await?;

        for row in &states {
            if row.state.due_at.is_some_and(|due| due <= self.now) {
                signals.due_actions.put(Route { tenant, id: row.connection });
            }
            if row.state.status.is_settled() {
                signals.publish(row.id);
            }
        }
        webhooks.into_iter().for_each(|id| signals.due_deliveries.put(Route { tenant, id }));
        if !self.entries.is_empty() {
            signals.publish(tenant);
        }
        Ok(committed)
    }
}
