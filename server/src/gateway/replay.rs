//! Tries a draft policy on recent proposals, changing nothing.

use std::{collections::BTreeMap, time::SystemTime};

use countersign_domain::policy::Policy;
use uuid::Uuid;

use super::{Gateway, Summary, work::add_arguments};
use crate::{Result, auth::Admin, compute, store};

pub const MOST_REPLAYED: usize = 10_000;
const BATCH: usize = 500;
const EXAMPLES: usize = 3;

#[derive(Default)]
pub struct Replay {
    pub examined: usize,
    /// By the ruling in force, then the draft's.
    pub differences: BTreeMap<(String, String), Difference>,
}

#[derive(Default)]
pub struct Difference {
    pub count: usize,
    pub examples: Vec<Summary>,
}

impl Gateway {
    /// `progress` hears how many have been examined so far.
    pub async fn replay(&self, admin: &Admin, draft: Policy, mut progress: impl FnMut(usize)) -> Result<Replay> {
        let (tenant, draft, now) = (&admin.tenant, std::sync::Arc::new(draft), SystemTime::now().into());
        let (mut replay, mut before) = (Replay::default(), Uuid::max());
        while replay.examined < MOST_REPLAYED {
            let mut db = self.store.db().await?;
            let ids = store::search::find(&mut db, tenant.tenant, &[], None, before, BATCH as i64).await?;
            let Some(&last) = ids.last() else { break };
            let mut cases = store::cases::load(&mut db, tenant, &ids).await?;
            let hungrier = if draft.reads_arguments() { &*draft } else { &tenant.policy };
            add_arguments(&mut db, tenant.tenant, hungrier, &mut cases).await?;
            (before, replay.examined) = (last, replay.examined + ids.len());
            let (authority, draft) = (tenant.clone(), draft.clone());
            let rulings = compute(usize::MAX, move || {
                let cases = ids.iter().filter_map(|id| cases.get(id)).filter(|case| !case.is_erased);
                let both = cases.map(|case| {
                    (
                        case.id(),
                        (authority.ruling_for(case, now).summary(), draft.ruling_for(case, &authority, now).summary()),
                    )
                });
                both.filter(|(_, (in_force, drafted))| in_force != drafted).collect::<Vec<_>>()
            });
            for (id, change) in rulings.await? {
                let difference = replay.differences.entry(change).or_default();
                difference.count += 1;
                if difference.count <= EXAMPLES {
                    difference.examples.extend(store::listings::summaries(&mut db, tenant.tenant, &[id]).await?);
                }
            }
            progress(replay.examined);
        }
        Ok(replay)
    }
}
