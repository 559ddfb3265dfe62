//! Access tokens for XOAUTH2, from a refresh token or else from client credentials (RFC 6749).

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use countersign_domain::{connection::OAuth, excerpt, network::Purpose, outcome::Outcome};
use parking_lot::Mutex;
use reqwest::{Method, StatusCode};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use uuid::Uuid;

use super::{
    Account, Connectors,
    guard::{CONNECT_TIMEOUT, body_of, describe},
};
use crate::{signals::Route, to_json};

/// A token is replaced this long before its end.
const MARGIN: Duration = Duration::from_secs(60);

#[derive(Default, Serialize, Deserialize)]
pub struct OAuthSecret {
    pub client_secret: Option<String>,
    pub refresh_token: Option<String>,
}

/// An access token, and when to stop using it. Its lock lets one connection refresh while the others wait.
type Slot = Arc<tokio::sync::Mutex<Option<(SecretString, Instant)>>>;

#[derive(Default)]
pub struct Tokens {
    access: Mutex<HashMap<(Uuid, i32), Slot>>,
    /// Secrets whose refresh token the provider has replaced, until they are stored.
    renewed: Mutex<HashMap<Uuid, (Route, i32, SecretString)>>,
}

impl Connectors {
    /// Says too whether the token has been used before.
    pub(super) async fn access_token(
        &self,
        account: Account<'_>,
        oauth: &OAuth,
        stored: &SecretString,
    ) -> Result<(SecretString, bool), Outcome> {
        let slot = self.tokens.access.lock().entry((account.route.id, account.version)).or_default().clone();
        let mut slot = slot.lock().await;
        if let Some((token, _)) = slot.as_ref().filter(|(_, until)| Instant::now() < *until) {
            return Ok((token.clone(), true));
        }
        let newer = self
            .tokens
            .renewed
            .lock()
            .get(&account.route.id)
            .filter(|(_, version, _)| *version == account.version)
            .cloned();
        let secret = serde_json::from_str(newer.as_ref().map_or(stored, |(_, _, secret)| secret).expose_secret());
        let secret: OAuthSecret = secret
            .map_err(|_| Outcome::Refused("The sender's OAuth secret is unreadable. Enter it again.".to_owned()))?;
        let answer = self.ask_for_token(oauth, &secret).await?;
        let token = answer["access_token"]
            .as_str()
            .ok_or_else(|| Outcome::not_now("The token service gave no access token."))?;
        if let Some(renewed) = answer["refresh_token"]
            .as_str()
            .filter(|renewed| secret.refresh_token.as_ref().is_some_and(|old| old != renewed))
        {
            let secret = to_json(&OAuthSecret { refresh_token: Some(renewed.to_owned()), ..secret }).into();
            self.tokens.renewed.lock().insert(account.route.id, (account.route, account.version, secret));
        }
        let lifetime = Duration::from_secs(answer["expires_in"].as_u64().unwrap_or(600).min(86_400));
        Ok((slot.insert((token.into(), Instant::now() + lifetime.saturating_sub(MARGIN))).0.clone(), false))
    }

    async fn ask_for_token(&self, oauth: &OAuth, secret: &OAuthSecret) -> Result<Value, Outcome> {
        let form = [
            ("grant_type", Some(if secret.refresh_token.is_some() { "refresh_token" } else { "client_credentials" })),
            ("client_id", Some(oauth.client_id.as_str())),
            ("client_secret", secret.client_secret.as_deref()),
            ("refresh_token", secret.refresh_token.as_deref()),
            ("scope", oauth.scope.as_deref()),
        ];
        let failed = |why: String| format!("Getting an OAuth token failed: {why}");
        let request = self
            .guard
            .request(Purpose::Sender, Method::POST, &oauth.token_url)
            .map_err(|why| Outcome::Refused(failed(why)))?;
        let response = request
            .form(&form)
            .timeout(CONNECT_TIMEOUT)
            .send()
            .await
            .map_err(|error| Outcome::not_now(failed(describe(error))))?;
        let status = response.status();
        let answer: Value =
            serde_json::from_slice(&body_of(response, 1 << 20).await.unwrap_or_default()).unwrap_or_default();
        let words = || failed(format!("{status} {}", excerpt(answer["error"].as_str().unwrap_or_default(), 100)));
        match status {
            StatusCode::OK => Ok(answer),
            StatusCode::BAD_REQUEST | StatusCode::UNAUTHORIZED => Err(Outcome::Refused(words())),
            _ => Err(Outcome::not_now(words())),
        }
    }

    pub(super) fn forget_token(&self, account: Account<'_>) {
        self.tokens.access.lock().remove(&(account.route.id, account.version));
    }

    pub fn renewed_secrets(&self) -> Vec<(Route, i32, SecretString)> {
        self.tokens.renewed.lock().values().cloned().collect()
    }

    pub fn confirm_stored(&self, connection: Uuid, stored: &SecretString) {
        self.tokens
            .renewed
            .lock()
            .retain(|id, (_, _, secret)| *id != connection || secret.expose_secret() != stored.expose_secret());
    }
}
