//! Moves every tenant to a new generation of keys, while the nodes run.

use std::sync::Arc;

use countersign_domain::audit::Signed;
use uuid::Uuid;

use super::{Gateway, seal};
use crate::{
    Error, Result,
    event::Actor,
    store::{self, Gate},
};

const BATCH: i64 = 1000;

impl Gateway {
    /// Makes the next generation's file, and returns its number. Every node needs that file before `rotate_keys`.
    pub async fn prepare_keys(&self) -> Result<i32> {
        let next = self.latest_generation().await? + 1;
        self.keyring.create(next).map_err(|error| Error::conflict(error.to_string()))?;
        Ok(next)
    }

    /// Afterwards the old keys open no secret, and vouch for no approval and no new event.
    pub async fn rotate_keys(&self) -> Result<i32> {
        // A rotation that was interrupted is finished, since the other nodes have only its file.
        if store::tenants::on_older_keys(&mut *self.store.db().await?).await?.is_empty() {
            let next = self.prepare_keys().await?;
            let fingerprint = self.keyring.create(next).map_err(Error::internal)?.fingerprint;
            store::installation::add_key_generation(&mut *self.store.db().await?, next, fingerprint).await?;
        }
        let (generation, tenants) =
            (self.latest_generation().await?, store::tenants::on_older_keys(&mut *self.store.db().await?).await?);
        for tenant in tenants {
            // Sealing first keeps the gate closed only briefly. A chain that has been tampered with stays as it is.
            let _ = self.seal(tenant).await;
            self.rotate_tenant(tenant, generation).await?;
        }
        Ok(generation)
    }

    async fn latest_generation(&self) -> Result<i32> {
        let generations = store::installation::key_generations(&mut *self.store.db().await?).await?;
        Ok(generations.last().map_or(0, |(latest, _)| *latest))
    }

    async fn rotate_tenant(&self, id: Uuid, generation: i32) -> Result<()> {
        let mut work = self.work(id, Gate::Exclusive).await?;
        let (old, mut refused) = (work.tenant.clone(), Vec::new());
        store::take_turn(&mut work.db, seal::chain_lock(id)).await?;
        let is_trusted = seal::trusted_head(&mut work.db, &old).await.is_ok();
        while is_trusted
            && let round = seal::seal_some(&mut work.db, &old).await?
            && round.latest.is_some()
        {
            refused.extend(round.refused);
        }
        store::tenants::set_key_generation(&mut work.db, id, generation).await?;
        let new = Arc::new(store::tenants::load(&mut work.db, id, &self.keyring).await?);
        if is_trusted && let Some(head) = seal::trusted_head(&mut work.db, &old).await? {
            store::seals::sign_again(&mut work.db, id, head.seq, &head.sign(&new.keys.signing)).await?;
        }
        for (&owner, sealed) in &old.secrets {
            let place = old.secret_place(owner);
            store::tenants::set_secret(
                &mut work.db,
                id,
                owner,
                old.keys.open(&place, sealed).map(|secret| new.keys.seal(&place, &secret)),
            )
            .await?;
        }
        let mut after = Uuid::nil();
        while let ids =
            store::states::ids_with(&mut work.db, id, &["pending", "approved", "executing", "unknown"], after, BATCH)
                .await?
            && let Some(&last) = ids.last()
        {
            for (proposal, case) in store::cases::load(&mut work.db, &old, &ids).await? {
                for vote in case.votes.into_iter().filter(|vote| vote.is_authentic) {
                    store::approvals::delete(&mut work.db, id, proposal, vote.member).await?;
                    work.changes.votes.push((proposal, vote));
                }
            }
            after = last;
        }
        work.tenant = new.clone();
        work.record(Actor::Operator, "keys.rotated")
            .with("generation", generation)
            .with("public_key", hex::encode(new.keys.signing.verifying_key()))
            .with("refused_events", Some(refused).filter(|ids| !ids.is_empty()));
        work.commit().await.map(drop)
    }
}
