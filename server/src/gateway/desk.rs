//! The lists that a member works from.

use std::{
    collections::HashMap,
    time::{Duration, SystemTime},
};

use countersign_domain::{
    authority::Role,
    search::{Term, terms_in_query},
    status::Status,
};
use uuid::Uuid;

use super::{Counts, Gateway, QueueFilter, Summary};
use crate::{
    Result,
    auth::Member,
    store::{
        self, Db,
        listings::{self, QueueSlice},
    },
};

const QUEUE_PAGE: usize = 30;
const URGENT: Duration = Duration::from_mins(10);
const LIST_PAGE: usize = 50;
const MOST_TERMS: usize = 12;

/// What every signed-in page shows around its content.
#[derive(Default)]
pub struct Desk {
    pub counts: Counts,
    pub undoable: Vec<Summary>,
    /// The proposal that the member has just left.
    pub last: Option<Summary>,
}

#[derive(Default)]
pub struct Listing {
    pub items: Vec<Summary>,
    /// Where the next page begins.
    pub next: Option<Uuid>,
}

pub struct Queue {
    pub mine: Listing,
    /// Filled only once `mine` has ended.
    pub others: Listing,
    /// The colleagues who have each proposal open.
    pub viewers: HashMap<Uuid, Vec<Uuid>>,
}

#[derive(Default)]
pub struct HistoryFilter<'a> {
    pub words: &'a str,
    pub agent: Option<&'a str>,
    pub reviewer: Option<&'a str>,
    pub status: Option<Status>,
    pub before: Option<Uuid>,
}

/// `ids` holds one more than a page when there is a next page.
async fn page_of(db: &mut Db, tenant: Uuid, mut ids: Vec<Uuid>, size: usize) -> Result<Listing> {
    let next = (ids.len() > size).then(|| ids[size - 1]);
    ids.truncate(size);
    Ok(Listing { items: listings::summaries(db, tenant, &ids).await?, next })
}

fn slice<'a>(member: &'a Member, filter: &'a QueueFilter, after: Option<Uuid>) -> QueueSlice<'a> {
    QueueSlice { member: member.grant(), filter, is_mine: true, after, until: None, limit: QUEUE_PAGE as i64 + 1 }
}

/// What was handed to the member heads their unfiltered queue.
async fn handed_first(db: &mut Db, member: &Member, filter: &QueueFilter, after: Option<Uuid>) -> Result<Vec<Uuid>> {
    if after.is_some() || *filter != QueueFilter::default() {
        return Ok(Vec::new());
    }
    listings::handed_to(db, member.tenant.tenant, member.id, QUEUE_PAGE as i64).await
}

impl Gateway {
    pub async fn desk(&self, member: &Member, last: Option<Uuid>) -> Result<Desk> {
        let (mut db, tenant) = (self.store.db().await?, member.tenant.tenant);
        let undoable = listings::undoable(&mut db, tenant, member.id).await?;
        Ok(Desk {
            counts: listings::counts(&mut db, tenant).await?,
            undoable: listings::summaries(&mut db, tenant, &undoable).await?,
            last: listings::summaries(&mut db, tenant, last.filter(|id| !undoable.contains(id)).as_slice())
                .await?
                .pop(),
        })
    }

    /// `after` continues the member's own list, or the list of the rest if `is_past_mine`.
    pub async fn queue(
        &self,
        member: &Member,
        filter: &QueueFilter,
        after: Option<Uuid>,
        is_past_mine: bool,
    ) -> Result<Queue> {
        let (mut db, tenant) = (self.store.db().await?, member.tenant.tenant);
        let mut queue = Queue { mine: Listing::default(), others: Listing::default(), viewers: HashMap::new() };
        if !is_past_mine {
            let ids = listings::queue(&mut db, tenant, slice(member, filter, after)).await?;
            queue.mine = page_of(&mut db, tenant, ids, QUEUE_PAGE).await?;
            let handed = handed_first(&mut db, member, filter, after).await?;
            queue.mine.items.retain(|item| !handed.contains(&item.id));
            queue.mine.items.splice(..0, listings::summaries(&mut db, tenant, &handed).await?);
        }
        if queue.mine.next.is_none() {
            let ids = listings::queue(
                &mut db,
                tenant,
                QueueSlice { is_mine: false, ..slice(member, filter, after.filter(|_| is_past_mine)) },
            )
            .await?;
            queue.others = page_of(&mut db, tenant, ids, QUEUE_PAGE).await?;
        }
        for (proposal, viewer) in store::presence::others(&mut db, tenant, member.id).await? {
            queue.viewers.entry(proposal).or_default().push(viewer);
        }
        Ok(queue)
    }

    /// The next proposal that the member may decide and that nobody else has open, going round to the start. After
    /// a decision, one that is about to expire comes first, wherever it stands.
    pub async fn next_up(
        &self,
        member: &Member,
        filter: &QueueFilter,
        after: Option<Uuid>,
        has_decided: bool,
    ) -> Result<Option<Uuid>> {
        if !member.grant().has(Role::Reviewer) {
            return Ok(None);
        }
        let (mut db, tenant) = (self.store.db().await?, member.tenant.tenant);
        let open = store::presence::others(&mut db, tenant, member.id).await?;
        let is_free = |id: &Uuid| Some(*id) != after && open.iter().all(|(taken, _)| taken != id);
        let mut next = handed_first(&mut db, member, filter, after).await?.into_iter().find(is_free);
        let urgent = QueueSlice { until: Some((SystemTime::now() + URGENT).into()), ..slice(member, filter, None) };
        let usual = [slice(member, filter, after), slice(member, filter, None)];
        for slice in has_decided.then_some(urgent).into_iter().chain(usual) {
            if next.is_none() {
                next = listings::queue(&mut db, tenant, slice).await?.into_iter().find(is_free);
            }
        }
        Ok(next)
    }

    pub async fn to_check(&self, member: &Member, before: Option<Uuid>) -> Result<Listing> {
        let (mut db, tenant) = (self.store.db().await?, member.tenant.tenant);
        let ids = listings::to_check(&mut db, tenant, before.unwrap_or(Uuid::max()), LIST_PAGE as i64 + 1).await?;
        page_of(&mut db, tenant, ids, LIST_PAGE).await
    }

    pub async fn history(&self, member: &Member, filter: HistoryFilter<'_>) -> Result<Listing> {
        let (mut db, tenant) = (self.store.db().await?, member.tenant.tenant);
        let named = [
            filter.agent.map(|name| Term::agent(tenant, name)),
            filter.reviewer.map(|email| Term::reviewer(tenant, email)),
        ];
        let terms: Vec<_> = terms_in_query(tenant, filter.words)
            .into_iter()
            .take(MOST_TERMS)
            .chain(named.into_iter().flatten())
            .collect();
        let before = filter.before.unwrap_or(Uuid::max());
        let ids = match filter.words.trim().parse::<Uuid>() {
            Ok(id) => vec![id],
            Err(_) => {
                store::search::find(
                    &mut db,
                    tenant,
                    &terms,
                    filter.status.map(Into::into),
                    before,
                    LIST_PAGE as i64 + 1,
                )
                .await?
            }
        };
        page_of(&mut db, tenant, ids, LIST_PAGE).await
    }

    /// Tells colleagues which proposal the member has open, if any.
    pub async fn look_at(&self, member: &Member, proposal: Option<Uuid>) -> Result<()> {
        let tenant = member.tenant.tenant;
        if store::presence::set(&mut *self.store.db().await?, tenant, member.id, proposal.unwrap_or_default()).await? {
            self.signals.publish(tenant);
        }
        Ok(())
    }

    /// Ticks whenever the tenant's lists may have changed, at most twice a second, until the node stops.
    pub fn changes(&self, member: &Member) -> tokio::sync::mpsc::Receiver<()> {
        let ((ticks, receiver), gateway, tenant) = (tokio::sync::mpsc::channel(1), self.clone(), member.tenant.tenant);
        let watch = async move {
            let mut changes = gateway.signals.subscribe(tenant);
            while ticks.send(()).await.is_ok() {
                tokio::time::sleep(Duration::from_millis(500)).await;
                let _ = tokio::time::timeout(Duration::from_secs(20), changes.changed()).await;
            }
        };
        tokio::spawn(self.stopping.clone().run_until_cancelled_owned(watch));
        receiver
    }
}
