//! Everything that the review page shows, read from the stored bytes.

use std::collections::HashMap;

use countersign_domain::{
    Timestamp,
    digest::Digest,
    draft::{Action, Notes},
    policy::Ruling,
    proposal::Case,
    search::Term,
    status::{Reason, Status},
    verdict,
};
use uuid::Uuid;

use super::{Attempt, Gateway, work::add_arguments};
use crate::{Error, Result, auth::Member, compute, event::Entry, store, tenant::Tenant};

pub struct Stored {
    pub case: Case,
    /// `None` if the content was erased, or no longer matches the digest.
    pub action: Option<Action>,
    pub notes: Notes,
}

pub struct Review {
    pub stored: Stored,
    pub predecessor: Option<Stored>,
    pub now: Timestamp,
    pub ruling: Ruling,
    /// Why no approval could make it run.
    pub staleness: Option<Reason>,
    pub timeline: Vec<Entry>,
    /// What colleagues wrote on earlier versions.
    pub earlier_notes: Vec<Entry>,
    /// A later proposal of the same action that has been approved while this one waited.
    pub overtaken_by: Option<(Uuid, Status)>,
    pub attempts: Vec<Attempt>,
    /// How often each recipient has been mailed.
    pub mail_counts: HashMap<String, i32>,
}

impl Gateway {
    pub async fn stored(&self, member: &Member, id: Uuid) -> Result<Stored> {
        self.stored_in(&member.tenant, id).await
    }

    /// The frozen bytes, provided that they still match the digest.
    pub async fn source(&self, member: &Member, id: Uuid) -> Result<Vec<u8>> {
        let (case, payload, _) = self.stored_bytes(&member.tenant, id).await?;
        verdict::check_digest(&case, Digest::of(&payload))
            .map(|()| payload)
            .map_err(|_| Error::NotFound("Its content has been erased or altered.".to_owned()))
    }

    pub(super) async fn stored_in(&self, tenant: &Tenant, id: Uuid) -> Result<Stored> {
        let (case, payload, notes) = self.stored_bytes(tenant, id).await?;
        compute(payload.len(), move || {
            let is_intact = verdict::check_digest(&case, Digest::of(&payload)).is_ok();
            let action = is_intact.then(|| Action::thaw(case.proposal.kind, &case.envelope, &payload)).flatten();
            Stored { case, action, notes }
        })
        .await
    }

    pub(super) async fn stored_bytes(&self, tenant: &Tenant, id: Uuid) -> Result<(Case, Vec<u8>, Notes)> {
        let mut db = self.store.db().await?;
        let mut cases = store::cases::load(&mut db, tenant, &[id]).await?;
        add_arguments(&mut db, tenant.tenant, &tenant.policy, &mut cases).await?;
        let case = cases.remove(&id).ok_or_else(Error::no_proposal)?;
        let payload = store::chunks::load(&mut db, tenant.tenant, &[id]).await?.remove(&id).unwrap_or_default();
        let notes = store::proposals::notes(&mut db, tenant.tenant, &[id]).await?.remove(&id).unwrap_or_default();
        Ok((case, payload, notes))
    }

    pub async fn review(&self, member: &Member, id: Uuid) -> Result<Review> {
        let (stored, tenant) = (self.stored(member, id).await?, &member.tenant);
        let case = &stored.case;
        let predecessor = match case.proposal.predecessor {
            Some(id) => Some(self.stored(member, id).await?),
            None => None,
        };
        let (mut db, now) = (self.store.db().await?, Timestamp::from(std::time::SystemTime::now()));
        let terms: Vec<_> =
            case.envelope.recipients.iter().map(|address| Term::address(tenant.tenant, address)).collect();
        let counts = store::search::mail_counts(&mut db, &terms).await?;
        let count_of = |(address, term): (&String, &Term)| (address.clone(), counts.get(term).copied().unwrap_or(0));
        let ruling = tenant.ruling_for(case, now);
        Ok(Review {
            predecessor,
            now,
            staleness: verdict::check_fresh(case, tenant, &ruling).err(),
            ruling,
            timeline: store::events::timeline(&mut db, tenant.tenant, id).await?,
            earlier_notes: match case.proposal.predecessor {
                Some(earlier) => store::events::notes_up_to(&mut db, tenant.tenant, earlier).await?,
                None => Vec::new(),
            },
            overtaken_by: overtaken_by(&mut db, &stored).await?,
            attempts: if case.state.claims > 0 {
                store::attempts::of(&mut db, tenant.tenant, id).await?
            } else {
                Vec::new()
            },
            mail_counts: case.envelope.recipients.iter().zip(&terms).map(count_of).collect(),
            stored,
        })
    }
}

/// A proposal's own warnings tell only of what came before it.
async fn overtaken_by(db: &mut store::Db, stored: &Stored) -> Result<Option<(Uuid, Status)>> {
    let (proposal, is_waiting) = (&stored.case.proposal, stored.case.state.status.is_waiting());
    let Some(action) = stored.action.as_ref().filter(|_| is_waiting) else { return Ok(None) };
    let alike = [Term::likeness(proposal.tenant, action.likeness())];
    let twins = store::proposals::twins(db, proposal.tenant, &alike, &[], proposal.created_at).await?;
    let has_gone_ahead = |status: Status| status != Status::Pending && !status.ended_without_running();
    let later = twins.into_iter().find(|twin| twin.id > proposal.id && has_gone_ahead(twin.status));
    Ok(later.map(|twin| (twin.id, twin.status)))
}
