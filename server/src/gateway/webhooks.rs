//! Setting webhooks up.

use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use countersign_domain::{Timestamp, network::Purpose};
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Delivery, Gateway};
use crate::{
    Error, Result,
    auth::Admin,
    signals::Route,
    store,
    tenant::{Tenant, Webhook},
    to_json,
};

const MOST_WEBHOOKS: usize = 20;
const OLD_SECRET_LASTS: Duration = Duration::from_secs(24 * 3600);

#[derive(Serialize, Deserialize)]
pub(super) struct Secrets {
    pub current: String,
    /// Still signs, beside the new one, until this time.
    pub previous: Option<(String, Timestamp)>,
}

impl Secrets {
    fn new(previous: Option<(String, Timestamp)>) -> Self {
        Self { current: format!("whsec_{}", BASE64_STANDARD.encode(rand::random::<[u8; 32]>())), previous }
    }

    pub fn of(tenant: &Tenant, webhook: &Webhook) -> Result<Self> {
        let stored = tenant.secret(webhook.id, webhook.url.as_bytes())?;
        stored.and_then(|stored| serde_json::from_str(stored.expose_secret()).ok()).ok_or(Error::Internal)
    }
}

pub(super) fn webhook_of(tenant: &Tenant, id: Uuid) -> Result<Webhook> {
    tenant
        .webhooks
        .iter()
        .find(|webhook| webhook.id == id)
        .cloned()
        .ok_or_else(|| Error::NotFound("There is no such webhook.".to_owned()))
}

impl Gateway {
    /// The last answer of each webhook whose deliveries are being retried.
    pub async fn failing_webhooks(&self, admin: &Admin) -> Result<std::collections::HashMap<Uuid, String>> {
        store::webhooks::failing(&mut *self.store.db().await?, admin.tenant.tenant).await
    }

    /// Returns the signing secret.
    pub async fn add_webhook(&self, admin: &Admin, url: &str) -> Result<String> {
        let url =
            self.connectors.guard.check_url(Purpose::Webhook, url).await.map_err(|fix| Error::invalid("url", fix))?;
        let mut work = self.change(admin).await?;
        if work.tenant.webhooks.iter().any(|webhook| webhook.url == url.as_str()) {
            return Err(Error::invalid("url", "This is a webhook already. For a new secret, rotate it in Settings."));
        }
        if work.tenant.webhooks.len() >= MOST_WEBHOOKS {
            return Err(Error::invalid(
                "url",
                format!("A tenant has at most {MOST_WEBHOOKS} webhooks. Remove one first."),
            ));
        }
        let (webhook, secrets) =
            (Webhook { id: Uuid::now_v7(), url: url.to_string(), is_disabled: false }, Secrets::new(None));
        store::webhooks::save(&mut work.db, admin.tenant.tenant, &webhook).await?;
        work.set_secret(webhook.id, webhook.url.as_bytes(), Some(&to_json(&secrets))).await?;
        // The path and query of a webhook's URL often hold a token.
        work.record(admin.actor, "webhook.added").with("id", webhook.id).with("host", url.host_str());
        work.commit().await.map(|_| secrets.current)
    }

    pub async fn rotate_webhook_secret(&self, admin: &Admin, id: Uuid) -> Result<String> {
        let mut work = self.change(admin).await?;
        let webhook = webhook_of(&work.tenant, id)?;
        let secrets = Secrets::new(
            Secrets::of(&work.tenant, &webhook).ok().map(|old| (old.current, work.now + OLD_SECRET_LASTS)),
        );
        work.set_secret(id, webhook.url.as_bytes(), Some(&to_json(&secrets))).await?;
        work.record(admin.actor, "webhook.secret_rotated").with("id", id);
        work.commit().await.map(|_| secrets.current)
    }

    pub async fn set_webhook_disabled(&self, admin: &Admin, id: Uuid, is_disabled: bool) -> Result<()> {
        let mut work = self.change(admin).await?;
        store::webhooks::save(
            &mut work.db,
            admin.tenant.tenant,
            &Webhook { is_disabled, ..webhook_of(&work.tenant, id)? },
        )
        .await?;
        work.record(admin.actor, if is_disabled { "webhook.disabled" } else { "webhook.enabled" }).with("id", id);
        work.commit().await.map(drop)
    }

    pub async fn remove_webhook(&self, admin: &Admin, id: Uuid) -> Result<()> {
        let mut work = self.change(admin).await?;
        webhook_of(&work.tenant, id)?;
        store::webhooks::delete(&mut work.db, Route { tenant: admin.tenant.tenant, id }).await?;
        work.set_secret(id, &[], None).await?;
        work.record(admin.actor, "webhook.removed").with("id", id);
        work.commit().await.map(drop)
    }

    pub async fn deliveries(&self, admin: &Admin, id: Uuid, before: Option<Uuid>, limit: i64) -> Result<Vec<Delivery>> {
        webhook_of(&admin.tenant, id)?;
        store::webhooks::log(
            &mut *self.store.db().await?,
            Route { tenant: admin.tenant.tenant, id },
            before.unwrap_or(Uuid::max()),
            limit,
        )
        .await
    }

    pub async fn replay_delivery(&self, admin: &Admin, id: Uuid, delivery: Uuid) -> Result<()> {
        let mut work = self.change(admin).await?;
        if !store::webhooks::replay(&mut work.db, Route { tenant: admin.tenant.tenant, id }, delivery).await? {
            return Err(Error::NotFound("There is no such delivery.".to_owned()));
        }
        work.record(admin.actor, "webhook.replayed").with("id", id).with("delivery", delivery);
        work.commit().await.map(drop)
    }
}
