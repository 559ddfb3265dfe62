//! What senders and other connections have in common.

use countersign_domain::connection::{Connection, Settings};
use secrecy::ExposeSecret;
use uuid::Uuid;

use super::{Gateway, work::Work};
use crate::{Error, Result, auth::Admin, store, tenant::Tenant};

impl Gateway {
    pub async fn remove_connection(&self, admin: &Admin, name: &str) -> Result<()> {
        let mut work = self.change(admin).await?;
        let connection = Connection { removed: true, ..connection_named(&work.tenant, name)?.clone() };
        store::connections::save(&mut work.db, admin.tenant.tenant, &connection).await?;
        work.set_secret(connection.id, &[], None).await?;
        work.record(admin.actor, "connection.removed").with("name", &connection.name).with("id", connection.id);
        work.commit().await.map(drop)
    }

    /// Goes as far as a send would without sending, and says which step failed.
    pub async fn test_connection(&self, admin: &Admin, name: &str) -> Result<String> {
        let connection = connection_named(&admin.tenant, name)?;
        let secret = admin.tenant.secret_of(connection)?;
        self.connectors.test(admin.tenant.tenant, connection, secret.as_ref()).await.map_err(Error::Upstream)
    }
}

fn connection_named<'a>(tenant: &'a Tenant, name: &str) -> Result<&'a Connection> {
    tenant
        .connection_named(name.trim())
        .ok_or_else(|| Error::NotFound(format!("{} has nothing named {name}. Check the name.", tenant.slug)))
}

pub const VOIDED: &str = "This replaced the earlier settings. What was proposed under those has to be proposed again.";

/// What saving a connection did.
pub struct Saved {
    pub id: Uuid,
    pub voids_approvals: bool,
}

impl Work<'_> {
    pub(super) async fn save_connection(
        &mut self,
        admin: &Admin,
        name: String,
        settings: Settings,
        secret: Option<String>,
        needs_secret: bool,
    ) -> Result<Saved> {
        let tenant = self.tenant.clone();
        let (old, binding) = (tenant.connection_named(&name), settings.binding());
        let kept = tenant.secret_kept_for(&name, &settings).map(|kept| kept.expose_secret().to_owned());
        let voids_approvals =
            old.is_some_and(|old| !old.settings.has_reach_of(&settings) || (secret.is_some() && secret != kept));
        let secret = secret.or(kept);
        if needs_secret && secret.is_none() {
            return Err(Error::invalid(
                "secret",
                "This needs its password, key or token. A stored one is not carried over to another address.",
            ));
        }
        if secret.is_none() && old.is_some_and(|old| tenant.has_secret(old.id)) {
            let fix = "The stored secret is not carried over to another address. Give it again. To go without one, \
                remove this first, and add it anew.";
            return Err(Error::invalid("secret", fix));
        }
        let (id, version) = old.map_or((Uuid::now_v7(), 1), |old| (old.id, old.version + i32::from(voids_approvals)));
        let connection =
            Connection { id, name: old.map_or(name, |old| old.name.clone()), version, settings, removed: false };
        store::connections::save(&mut self.db, tenant.tenant, &connection).await?;
        self.set_secret(id, &binding, secret.as_deref()).await?;
        self.record(admin.actor, if old.is_some() { "connection.changed" } else { "connection.added" })
            .with("name", &connection.name)
            .with("id", id)
            .with("version", version)
            .with("settings_sha256", countersign_domain::digest::Digest::of(crate::to_json(&connection.settings)))
            .with(
                "reaches",
                connection
                    .service()
                    .map(|service| service.url.clone())
                    .or(connection.sender().map(|sender| sender.relay.url())),
            )
            .with(
                "allows",
                connection.service().map(|service| service.allowed.iter().map(ToString::to_string).collect::<Vec<_>>()),
            );
        Ok(Saved { id, voids_approvals })
    }
}
