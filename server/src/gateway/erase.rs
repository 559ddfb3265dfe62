//! Erasing content, for one customer or by age. Ids, hashes, states and the audit trail stay.

use std::{
    collections::{BTreeSet, HashSet},
    time::{Duration, SystemTime},
};

use countersign_domain::{
    digest::Digest,
    draft::Action,
    mention::Mention,
    search::{self, Term},
    status::{Reason, ReasonCode, Status},
};
use uuid::Uuid;

use super::Gateway;
use crate::{
    Error, Result,
    auth::Admin,
    store::{self, Gate},
    tenant::Tenant,
};

const BATCH: i64 = 200;
/// Payloads are loaded together up to this many chunks.
const CHUNKS_AT_ONCE: i64 = 200;
const ERASED_AT_ONCE: usize = 8;

#[derive(Default)]
pub struct Erasure {
    pub erased: usize,
    /// They are running just now, so the erasure has to be repeated for them.
    pub running: usize,
    /// The hashes of the files that went, whose uploads must go too.
    files: HashSet<Digest>,
}

impl std::fmt::Display for Erasure {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Erased the content of {}.", countersign_domain::counted(self.erased, "proposal"))?;
        if self.running > 0 {
            write!(formatter, " {} more are running just now: erase again when they have ended.", self.running)
        } else {
            Ok(())
        }
    }
}

impl Gateway {
    /// Erases every proposal that mentions the address anywhere, with its other versions. One that still waits is
    /// cancelled. `progress` hears how many have been searched.
    pub async fn erase_customer(&self, admin: &Admin, address: &str, progress: impl FnMut(usize)) -> Result<Erasure> {
        let (mention, tenant) = (Mention::of(address).map_err(|fix| Error::invalid("address", fix))?, &admin.tenant);
        let is_own = |own: &String| own.eq_ignore_ascii_case(&mention.address);
        let mut senders = tenant.live_connections().filter_map(|connection| connection.sender());
        if senders.any(|sender| {
            let reply_to = sender.reply_to.as_ref().map(|mailbox| &mailbox.address);
            [&sender.mailbox.address].into_iter().chain(&sender.archive).chain(reply_to).any(is_own)
        }) {
            return Err(Error::invalid(
                "address",
                "This is a sender's own address, so all of its mail would be erased.",
            ));
        }
        let (mut ids, mut erasure) = (BTreeSet::new(), Erasure::default());
        for id in self.mentioning(tenant, &mention, progress).await? {
            if !ids.contains(&id) {
                ids.extend(
                    super::bundle::versions_of(&mut *self.store.db().await?, tenant, id)
                        .await?
                        .iter()
                        .map(|case| case.id()),
                );
            }
        }
        self.erase(admin, &Vec::from_iter(ids), true, &mut erasure).await?;
        let mut db = self.store.db().await?;
        for id in store::erasure::uploads(&mut db, tenant.tenant).await? {
            let bytes = store::chunks::load(&mut db, tenant.tenant, &[id]).await?.remove(&id).unwrap_or_default();
            if erasure.files.contains(&Digest::of(&bytes)) || mention.is_in(&bytes) {
                store::erasure::delete_upload(&mut db, tenant.tenant, id).await?;
            }
        }
        drop(db);
        let mut work = self.change(admin).await?;
        store::erasure::forget_correspondent(&mut work.db, Term::address(tenant.tenant, &mention.address)).await?;
        work.record(admin.actor, "customer.erased")
            .with("proposals", erasure.erased)
            .with("left_running", erasure.running);
        work.commit().await.map(|_| erasure)
    }

    async fn mentioning(
        &self,
        tenant: &Tenant,
        mention: &Mention,
        mut progress: impl FnMut(usize),
    ) -> Result<Vec<Uuid>> {
        let (mut found, mut after, mut searched) = (Vec::new(), Uuid::nil(), 0);
        loop {
            let mut db = self.store.db().await?;
            let ids = store::erasure::with_content(&mut db, tenant.tenant, after, Uuid::max(), BATCH).await?;
            let Some(&last) = ids.last() else { return Ok(found) };
            let cases = store::cases::load(&mut db, tenant, &ids).await?;
            let (named, mut rest): (Vec<_>, Vec<_>) = store::erasure::texts(&mut db, tenant.tenant, &ids)
                .await?
                .into_iter()
                .partition(|(_, text, _)| mention.is_in(text));
            found.extend(named.into_iter().map(|(id, ..)| id));
            while !rest.is_empty() {
                let mut room = CHUNKS_AT_ONCE;
                let count = rest
                    .iter()
                    .take_while(|(.., chunks)| {
                        room -= chunks;
                        room + chunks > 0
                    })
                    .count();
                let some: Vec<_> = rest.drain(..count).map(|(id, ..)| id).collect();
                for (id, payload) in store::chunks::load(&mut db, tenant.tenant, &some).await? {
                    let action =
                        cases.get(&id).and_then(|case| Action::thaw(case.proposal.kind, &case.envelope, &payload));
                    found.extend(
                        action
                            .map_or_else(|| mention.is_in(&payload), |action| mention.is_in_action(&action))
                            .then_some(id),
                    );
                }
            }
            (after, searched) = (last, searched + ids.len());
            progress(searched);
        }
    }

    async fn erase(&self, admin: &Admin, ids: &[Uuid], live_too: bool, erasure: &mut Erasure) -> Result<()> {
        let tenant = admin.tenant.tenant;
        for batch in ids.chunks(ERASED_AT_ONCE) {
            let (mut work, mut cases) = self.work_on(tenant, Gate::Shared, batch).await?;
            admin.check_against(&work.tenant)?;
            let payloads = store::chunks::load(&mut work.db, tenant, batch).await?;
            let summaries = store::listings::summaries(&mut work.db, tenant, batch).await?;
            let (mut gone, mut terms) = (Vec::new(), Vec::new());
            for summary in summaries {
                let Some(case) = cases
                    .get_mut(&summary.id)
                    .filter(|case| !case.is_erased && (live_too || !case.state.status.is_live()))
                else {
                    continue;
                };
                if case.state.status == Status::Executing {
                    erasure.running += 1;
                    continue;
                }
                if case.state.status.is_waiting() {
                    work.shift(case, Status::Cancelled, Some(Reason::from(ReasonCode::CancelledByAdmin)), admin.actor);
                }
                let action =
                    payloads.get(&summary.id).and_then(|payload| Action::thaw(summary.kind, &case.envelope, payload));
                erasure.files.extend(action.iter().flat_map(Action::files).map(Digest::of));
                let words = action.as_ref().and_then(Action::email).map_or_else(
                    || search::terms_of_title(tenant, &summary.title, &summary.subtitle),
                    |email| search::terms_of(tenant, email),
                );
                terms.extend(words.into_iter().map(|term| (term, summary.id)));
                case.state.due_at = None;
                work.save(case);
                work.record_on(case, admin.actor, "proposal.erased");
                gone.push(summary.id);
            }
            store::erasure::erase(&mut work.db, tenant, &gone, &terms).await?;
            work.commit().await?;
            erasure.erased += gone.len();
        }
        Ok(())
    }

    /// `None` keeps everything, which is the default.
    pub async fn set_retention(&self, admin: &Admin, days: Option<u32>) -> Result<()> {
        if days.is_some_and(|days| !(1..=36_500).contains(&days)) {
            return Err(Error::invalid("days", "Give a number of days from 1 to 36500, or none to keep everything."));
        }
        let mut work = self.change(admin).await?;
        work.set_preferences(|preferences| preferences.retention_days = days).await?;
        work.record(admin.actor, "retention.changed").with("days", days);
        work.commit().await.map(drop)
    }

    pub(crate) async fn apply_retention(&self) -> Result<()> {
        let (tenants, mut outcome) = (store::tenants::with_retention(&mut *self.store.db().await?).await?, Ok(()));
        for tenant in tenants {
            outcome = outcome.and(self.erase_old(tenant).await);
        }
        outcome
    }

    async fn erase_old(&self, tenant: Uuid) -> Result<()> {
        let mut after = Uuid::nil();
        // Read again for each batch, so that an admin who lengthens the time stops the erasing.
        while let admin = Admin::system(self.tenant(tenant).await?)
            && let Some(days) = admin.tenant.preferences.retention_days
        {
            let before = store::first_id_at((SystemTime::now() - Duration::from_hours(24) * days).into());
            let ids = store::erasure::with_content(&mut *self.store.db().await?, tenant, after, before, BATCH).await?;
            let Some(&last) = ids.last() else { break };
            self.erase(&admin, &ids, false, &mut Erasure::default()).await?;
            after = last;
        }
        Ok(())
    }
}
