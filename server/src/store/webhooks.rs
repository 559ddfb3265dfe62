//! Webhook endpoints, and the outbox of what each is owed.

use countersign_domain::Timestamp;
use sqlx::{query, query_as};
use uuid::Uuid;

use super::{Db, column};
use crate::{Result, signals::Route, tenant::Webhook};

#[derive(Clone, Debug)]
pub struct Delivery {
    pub id: Uuid,
    pub body: String,
    pub tries: i32,
    /// When it is next tried; none once it is delivered or given up.
    pub due_at: Option<Timestamp>,
    pub is_delivered: bool,
    pub last_answer: Option<String>,
}

pub async fn all(db: &mut Db, tenant: Uuid) -> Result<Vec<Webhook>> {
    Ok(query_as!(Webhook, "select id, url, is_disabled from webhooks where tenant_id = $1 order by id", tenant)
        .fetch_all(db)
        .await?)
}

/// The last answer of each webhook that is owed a message which it has failed to take.
pub async fn failing(db: &mut Db, tenant: Uuid) -> Result<std::collections::HashMap<Uuid, String>> {
    let rows = query!(
        r#"select w.id, d.last_answer as "answer!" from webhooks w,
           lateral (select last_answer from deliveries where tenant_id = $1 and webhook_id = w.id and due_at is not null
                    order by due_at desc limit 1) d
           where w.tenant_id = $1 and d.last_answer is not null"#,
        tenant
    );
    Ok(rows.fetch_all(db).await?.into_iter().map(|row| (row.id, row.answer)).collect())
}

pub async fn save(db: &mut Db, tenant: Uuid, webhook: &Webhook) -> Result<()> {
    query!(
        "insert into webhooks values ($1, $2, $3, $4) on conflict (tenant_id, id) do update set is_disabled = $4",
        tenant,
        webhook.id,
        webhook.url,
        webhook.is_disabled
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn delete(db: &mut Db, route: Route) -> Result<()> {
    query!(
        "with owed as (delete from deliveries where tenant_id = $1 and webhook_id = $2)
         delete from webhooks where tenant_id = $1 and id = $2",
        route.tenant,
        route.id
    )
    .execute(db)
    .await?;
    Ok(())
}

/// Owes each message, given as its id and body, to each of `webhooks`.
pub async fn enqueue(db: &mut Db, tenant: Uuid, webhooks: &[Uuid], messages: &[(Uuid, String)]) -> Result<()> {
    query!(
        "insert into deliveries (tenant_id, webhook_id, id, body, due_at)
         select $1, webhook, message.*, now() from unnest($2::uuid[]) webhook, unnest($3::uuid[], $4::text[]) message",
        tenant,
        webhooks,
        &column(messages, |message| message.0),
        column(messages, |message| &*message.1) as _
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn due_routes(db: &mut Db) -> Result<Vec<Route>> {
    let rows = query_as!(
        Route,
        "select w.tenant_id as tenant, w.id from webhooks w,
         lateral (select from deliveries where tenant_id = w.tenant_id and webhook_id = w.id and due_at <= now()
                  order by due_at limit 1) due
         where not w.is_disabled"
    );
    Ok(rows.fetch_all(db).await?)
}

/// Takes due deliveries by putting them off for a minute: if this node dies, another sends them then.
pub async fn lease(db: &mut Db, route: Route, limit: i64) -> Result<Vec<Delivery>> {
    let rows = query_as!(
        Delivery,
        "update deliveries set due_at = now() + interval '1 minute', tries = tries + 1
         from (select tenant_id, webhook_id, id from deliveries where tenant_id = $1 and webhook_id = $2 and due_at <= now()
               order by due_at limit $3 for no key update skip locked) due (tenant, webhook, delivery)
         where tenant_id = due.tenant and webhook_id = due.webhook and id = due.delivery
         returning id, body, tries, due_at, is_delivered, last_answer",
        route.tenant,
        route.id,
        limit
    );
    Ok(rows.fetch_all(db).await?)
}

pub async fn record(
    db: &mut Db,
    route: Route,
    id: Uuid,
    is_delivered: bool,
    answer: &str,
    retry_in: Option<f64>,
) -> Result<()> {
    query!(
        "update deliveries set is_delivered = $4, last_answer = $5, due_at = now() + make_interval(secs => $6)
         where tenant_id = $1 and webhook_id = $2 and id = $3",
        route.tenant,
        route.id,
        id,
        is_delivered,
        answer,
        retry_in
    )
    .execute(db)
    .await?;
    Ok(())
}

pub async fn replay(db: &mut Db, route: Route, id: Uuid) -> Result<bool> {
    let done = query!(
        "update deliveries set due_at = now(), tries = 0, is_delivered = false where tenant_id = $1 and webhook_id = $2 and id = $3",
        route.tenant,
        route.id,
        id
    );
    Ok(done.execute(db).await?.rows_affected() == 1)
}

/// Newest first.
pub async fn log(db: &mut Db, route: Route, before: Uuid, limit: i64) -> Result<Vec<Delivery>> {
    let rows = query_as!(
        Delivery,
        "select id, body, tries, due_at, is_delivered, last_answer from deliveries
         where tenant_id = $1 and webhook_id = $2 and id < $3 order by id desc limit $4",
        route.tenant,
        route.id,
        before,
        limit
    );
    Ok(rows.fetch_all(db).await?)
}

/// Ids grow with time, so this forgets what is older than `before`.
pub async fn forget(db: &mut Db, before: Uuid) -> Result<()> {
    query!("delete from deliveries d using webhooks w where d.tenant_id = w.tenant_id and d.webhook_id = w.id and d.id < $1", before)
        .execute(db)
        .await?;
    Ok(())
}
