use countersign_domain::{
    connection::{Limits, OAuth, Relay, Sender, Settings},
    email::{Format, Mailbox},
    input::Faults,
};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};

use super::Gateway;
use crate::{Result, auth::Admin, connectors::OAuthSecret, signals::Route, store, to_json};

const MOST_CONNECTIONS: u16 = 500;
const LONGEST_SIGNATURE: usize = 5000;

/// A sender as it was typed. Blank means "none" or the default.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct NewSender {
    pub address: String,
    pub url: String,
    pub connections: String,
    pub per_minute: String,
    pub signature: String,
    pub reply_to: String,
    pub archive: String,
    pub oauth_token_url: String,
    pub oauth_client_id: String,
    pub oauth_scope: String,
}

fn filled(text: &str) -> Option<&str> {
    Some(text.trim()).filter(|text| !text.is_empty())
}

impl NewSender {
    pub fn of(sender: &Sender) -> Self {
        let oauth = sender.relay.oauth.as_ref();
        Self {
            address: sender.mailbox.to_string(),
            url: sender.relay.url(),
            connections: sender.limits.connections.to_string(),
            per_minute: sender.limits.per_minute.map(|rate| rate.to_string()).unwrap_or_default(),
            signature: sender.signature.clone().unwrap_or_default(),
            reply_to: sender.reply_to.as_ref().map(Mailbox::to_string).unwrap_or_default(),
            archive: sender.archive.clone().unwrap_or_default(),
            oauth_token_url: oauth.map(|oauth| oauth.token_url.clone()).unwrap_or_default(),
            oauth_client_id: oauth.map(|oauth| oauth.client_id.clone()).unwrap_or_default(),
            oauth_scope: oauth.and_then(|oauth| oauth.scope.clone()).unwrap_or_default(),
        }
    }

    fn read(&self) -> Result<Sender, Faults> {
        let mut faults = Faults::default();
        let mut count = |field, typed: &str, most: u32| {
            let count = filled(typed)?.parse().ok().filter(|count| (1..=most).contains(count));
            faults.keep(field, count.ok_or(format!("Give a whole number from 1 to {most}.")))
        };
        let connections =
            count("connections", &self.connections, MOST_CONNECTIONS.into()).and_then(|count| count.try_into().ok());
        let limits = Limits {
            connections: connections.unwrap_or(Limits::default().connections),
            per_minute: count("per_minute", &self.per_minute, 1_000_000),
        };
        let mailbox = faults.keep("address", Mailbox::parse(&self.address));
        let relay = faults.keep("url", Relay::parse(&self.url));
        let reply_to = filled(&self.reply_to).and_then(|typed| faults.keep("reply_to", Mailbox::parse(typed)));
        let archive = filled(&self.archive)
            .and_then(|typed| faults.keep("archive", Mailbox::parse(typed)))
            .map(|mailbox| mailbox.address);
        if self.signature.len() > LONGEST_SIGNATURE || self.signature.contains('\0') {
            faults.add("signature", format!("Keep this to {LONGEST_SIGNATURE} bytes of text."));
        }
        let oauth = match (filled(&self.oauth_token_url), filled(&self.oauth_client_id)) {
            (Some(url), Some(id)) => Some(OAuth {
                token_url: url.to_owned(),
                client_id: id.to_owned(),
                scope: filled(&self.oauth_scope).map(str::to_owned),
            }),
            (None, None) => None,
            _ => faults.keep("oauth_client_id", Err("OAuth needs both the token URL and the client id.".to_owned())),
        };
        let signature = filled(&self.signature).map(|signature| signature.lines().collect::<Vec<_>>().join("\n"));
        match mailbox.zip(relay) {
            Some((mailbox, relay)) => {
                faults.or(Sender { mailbox, relay: Relay { oauth, ..relay }, limits, signature, reply_to, archive })
            }
            None => Err(faults),
        }
    }
}

impl Gateway {
    /// Adds a sender, or replaces the one with its address. Returns true if that voids approvals given under the old one.
    ///
    /// `secret` is the password, Resend's API key, or OAuth's client secret. Without one, the stored secret is kept for
    /// as long as the relay stays the same.
    pub async fn save_sender(
        &self,
        admin: &Admin,
        typed: &NewSender,
        secret: Option<SecretString>,
        refresh_token: Option<SecretString>,
    ) -> Result<bool> {
        let sender = typed.read()?;
        self.connectors.check_relay(&sender.relay).await?;
        let expose = |secret: SecretString| secret.expose_secret().to_owned();
        let (secret, refresh_token) = (secret.map(expose), refresh_token.map(expose));
        let needs_secret =
            sender.relay.format == Format::Resend || sender.relay.oauth.is_some() || sender.relay.username.is_some();
        let (name, uses_oauth, settings) =
            (sender.mailbox.address.clone(), sender.relay.oauth.is_some(), Settings::Sender(sender));
        let mut work = self.change(admin).await?;
        let secret = if uses_oauth && (secret.is_some() || refresh_token.is_some()) {
            let kept = work.tenant.secret_kept_for(&name, &settings);
            let kept: OAuthSecret =
                kept.and_then(|kept| serde_json::from_str(kept.expose_secret()).ok()).unwrap_or_default();
            Some(to_json(&OAuthSecret {
                client_secret: secret.or(kept.client_secret),
                refresh_token: refresh_token.or(kept.refresh_token),
            }))
        } else {
            secret
        };
        let is_voiding = work.save_connection(admin, name, settings, secret, needs_secret).await?.voids_approvals;
        work.commit().await.map(|_| is_voiding)
    }

    /// Stores the refresh tokens that providers have replaced. That changes no authority, so no version rises.
    pub(crate) async fn keep_renewed_secrets(&self) -> Result<()> {
        for (Route { tenant, id }, version, secret) in self.connectors.renewed_secrets() {
            let mut work = self.work(tenant, store::Gate::Exclusive).await?;
            if let Some(connection) =
                work.tenant.clone().connections.get(&id).filter(|now| now.version == version && !now.removed)
            {
                work.set_secret(id, &connection.settings.binding(), Some(secret.expose_secret())).await?;
            }
            work.commit().await?;
            self.connectors.confirm_stored(id, &secret);
        }
        Ok(())
    }
}
