use std::collections::BTreeMap;

use chrono::NaiveDate;
use sqlx::{query, query_as};
use uuid::Uuid;

use super::{Db, column};
use crate::Result;

pub struct Tally {
    pub day: NaiveDate,
    pub measure: String,
    pub key: String,
    pub count: i64,
}

/// Counts by day, measure and key.
pub type Counts = BTreeMap<(NaiveDate, &'static str, String), i64>;

pub async fn add(db: &mut Db, tenant: Uuid, counts: Counts) -> Result<()> {
    let rows: Vec<_> = counts.into_iter().collect();
    query!(
        "insert into tallies select $1, * from unnest($2::date[], $3::text[], $4::text[], $5::bigint[])
         on conflict (tenant_id, day, measure, key) do update set count = tallies.count + excluded.count",
        tenant,
        &column(&rows, |row| row.0.0),
        column(&rows, |row| row.0.1) as _,
        column(&rows, |row| &*row.0.2) as _,
        &column(&rows, |row| row.1)
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn since(db: &mut Db, tenant: Uuid, day: NaiveDate) -> Result<Vec<Tally>> {
    Ok(query_as!(Tally, "select day, measure, key, count from tallies where tenant_id = $1 and day >= $2", tenant, day)
        .fetch_all(db)
        .await?)
}
