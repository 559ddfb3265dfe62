//! Usage counts. The caller holds the lock that covers the names it touches.

use std::collections::HashMap;

use countersign_domain::quota::Quota;
use sqlx::query;
use uuid::Uuid;

use super::{Db, from_json};
use crate::{Result, to_json};

/// The quotas that one transaction has read.
#[derive(Default)]
pub struct Quotas(HashMap<String, Quota>);

impl Quotas {
    pub async fn get(&mut self, db: &mut Db, tenant: Uuid, name: &str) -> Result<&mut Quota> {
        if !self.0.contains_key(name) {
            let row = query!("select usage from quotas where tenant_id = $1 and name = $2", tenant, name)
                .fetch_optional(db)
                .await?;
            self.0.insert(name.to_owned(), row.map(|row| from_json(row.usage)).transpose()?.unwrap_or_default());
        }
        Ok(self.0.entry(name.to_owned()).or_default())
    }

    pub async fn save(&self, db: &mut Db, tenant: Uuid) -> Result<()> {
        for (name, quota) in &self.0 {
            query!(
                "insert into quotas values ($1, $2, $3) on conflict (tenant_id, name) do update set usage = $3",
                tenant,
                name,
                to_json(quota)
            )
            .execute(&mut *db)
            .await?;
        }
        Ok(())
    }
}
