//! Figures for the operator, over all tenants.

use countersign_domain::Timestamp;
use sqlx::query_as;

use super::Db;
use crate::Result;

pub struct Health {
    pub now: Timestamp,
    pub version: String,
    pub oldest_pending: Option<Timestamp>,
    pub oldest_due: Option<Timestamp>,
    pub oldest_unsealed: Option<Timestamp>,
    pub unknown: i64,
    pub held: i64,
}

pub async fn read(db: &mut Db) -> Result<Health> {
    let health = query_as!(
        Health,
        r#"select clock_timestamp() as "now!", current_setting('server_version') as "version!",
               (select min((select created_at from proposals where tenant_id = t.id and id = (
                    select id from states where status = 'pending' and tenant_id = t.id order by id limit 1))) from tenants t) as oldest_pending,
               (select min((select due_at from states where tenant_id = c.tenant_id and connection_id = c.id and due_at <= now()
                            order by due_at limit 1)) from connections c) as oldest_due,
               (select min((select (body::json ->> 'at')::timestamptz from events where tenant_id = t.id and id = (
                    select id from unsealed where tenant_id = t.id order by id limit 1))) from tenants t) as oldest_unsealed,
               (select count(*) from states where status = 'unknown') as "unknown!",
               (select count(*) from states where status = 'held') as "held!""#
    );
    Ok(health.fetch_one(db).await?)
}
