//! Delivers webhooks, at least once each, to the Standard Webhooks specification.

use std::time::{Duration, SystemTime};

use countersign_domain::{Timestamp, network::Purpose, verdict::back_off};
use reqwest::{Method, StatusCode};

use super::{
    Delivery, Gateway,
    webhooks::{Secrets, webhook_of},
};
use crate::{Error, Result, auth::Admin, connectors::describe, signals::Route, store, tenant::Webhook};

const AT_ONCE: usize = 16;
const TIMEOUT: Duration = Duration::from_secs(20);
/// With these two, the tries span about three days.
const MOST_TRIES: i32 = 24;
const LONGEST_WAIT: Duration = Duration::from_secs(6 * 3600);

impl Gateway {
    /// Sends some of what one endpoint is owed. Returns true if more may be due.
    pub(crate) async fn deliver(&self, route: Route) -> Result<bool> {
        let tenant = self.tenant(route.tenant).await?;
        let Some(webhook) = webhook_of(&tenant, route.id).ok().filter(|webhook| !webhook.is_disabled) else {
            return Ok(false);
        };
        let secrets = Secrets::of(&tenant, &webhook)?;
        let due = store::webhooks::lease(&mut *self.store.db().await?, route, AT_ONCE as i64).await?;
        let answers =
            futures_util::future::join_all(due.iter().map(|delivery| self.post(&webhook, &secrets, delivery))).await;
        let mut db = self.store.begin_alone(route.id).await?;
        for (delivery, answer) in due.iter().zip(&answers) {
            let is_delivered = answer.as_ref().is_ok_and(StatusCode::is_success);
            let retry_in = (!is_delivered && delivery.tries < MOST_TRIES)
                .then(|| back_off(delivery.tries, LONGEST_WAIT).as_secs_f64());
            let words = answer.as_ref().map_or_else(String::clone, StatusCode::to_string);
            store::webhooks::record(&mut db, route, delivery.id, is_delivered, &words, retry_in).await?;
        }
        store::commit(db).await?;
        if answers.contains(&Ok(StatusCode::GONE)) {
            self.set_webhook_disabled(&Admin::system(tenant), route.id, true).await?;
        }
        Ok(due.len() == AT_ONCE)
    }

    async fn post(&self, webhook: &Webhook, secrets: &Secrets, delivery: &Delivery) -> Result<StatusCode, String> {
        let (id, now) = (format!("msg_{}", delivery.id.simple()), Timestamp::from(SystemTime::now()));
        let previous = secrets.previous.iter().filter(|(_, until)| now < *until).map(|(secret, _)| secret);
        let sign = |secret: &String| {
            standardwebhooks::Webhook::new(secret)?.sign(&id, now.timestamp(), delivery.body.as_bytes())
        };
        let signatures: Result<Vec<_>, _> = [&secrets.current].into_iter().chain(previous).map(sign).collect();
        let request = self.connectors.guard.request(Purpose::Webhook, Method::POST, &webhook.url)?;
        let request = request
            .header("content-type", "application/json")
            .header("webhook-signature", signatures.map_err(|error| Error::internal(error).to_string())?.join(" "))
            .header("webhook-timestamp", now.timestamp())
            .header("webhook-id", id);
        Ok(request.body(delivery.body.clone()).timeout(TIMEOUT).send().await.map_err(describe)?.status())
    }
}
