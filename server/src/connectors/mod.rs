//! What talks to the outside. A connector knows nothing of approvals or storage, and never retries by itself.

mod git;
mod guard;
mod http;
mod mcp;
mod oauth;
mod postgres;
mod resend;
mod services;
mod smtp;

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, SystemTime},
};

use countersign_domain::{
    Timestamp,
    connection::{Connection, Relay, Sender, Tls},
    email::{Email, Format},
    envelope::Envelope,
    input::Faults,
    network::Purpose,
    outcome::Outcome,
};
pub use guard::{Guard, body_of, describe};
pub use oauth::OAuthSecret;
pub use postgres::split_url as split_database_url;
use secrecy::SecretString;
use services::LARGEST_ANSWER;
pub use services::{Reach, Trouble, Witness};
use tokio::sync::Semaphore;
use uuid::Uuid;

use crate::{
    claimed::{Claimed, Lease},
    signals::Route,
};

pub struct Connectors {
    pub guard: Guard,
    /// The longest wait for any one reply.
    timeout: Duration,
    idle_relays: smtp::Idle,
    tokens: oauth::Tokens,
    sessions: mcp::Sessions,
    target_turns: parking_lot::Mutex<HashMap<Uuid, Arc<Semaphore>>>,
}

/// A sender with its secret.
#[derive(Clone, Copy)]
struct Account<'a> {
    route: Route,
    version: i32,
    sender: &'a Sender,
    secret: Option<&'a SecretString>,
}

struct Mail<'a> {
    envelope: &'a Envelope,
    payload: &'a [u8],
    date: Timestamp,
    idempotency_key: String,
    lease: Option<Lease>,
}

impl<'a> Account<'a> {
    fn of(tenant: Uuid, connection: &'a Connection, sender: &'a Sender, secret: Option<&'a SecretString>) -> Self {
        Self { route: Route { tenant, id: connection.id }, version: connection.version, sender, secret }
    }
}

impl Mail<'_> {
    fn check_lease(&self) -> Result<(), Outcome> {
        self.lease.as_ref().map_or(Ok(()), Lease::check)
    }
}

impl Connectors {
    pub fn new(settings: &crate::Settings) -> Self {
        crate::use_ring_for_tls();
        let guard = Guard::new(settings.allowed_networks.clone());
        Self {
            guard,
            timeout: settings.send_timeout,
            idle_relays: smtp::Idle::default(),
            tokens: oauth::Tokens::default(),
            sessions: mcp::Sessions::default(),
            target_turns: Default::default(),
        }
    }

    pub async fn execute(&self, claimed: Claimed, witness: Witness<'_>) -> Outcome {
        let Some(sender) = claimed.connection.sender() else {
            return Box::pin(self.run(&claimed, witness)).await.map_or_else(|outcome| outcome, Outcome::Done);
        };
        let mail = Mail {
            envelope: &claimed.envelope,
            payload: &claimed.payload,
            date: claimed.started_at,
            idempotency_key: claimed.idempotency_key(),
            lease: Some(claimed.lease()),
        };
        self.send(Account::of(claimed.tenant, &claimed.connection, sender, claimed.secret.as_ref()), mail).await
    }

    /// Sends a mail that Countersign wrote itself, to one of the tenant's members.
    pub async fn send_notice(
        &self,
        tenant: Uuid,
        connection: &Connection,
        secret: Option<&SecretString>,
        email: &Email,
    ) -> Result<(), String> {
        let (sender, id) = (connection.sender().ok_or("This is not a sender.")?, Uuid::now_v7());
        let (envelope, payload) = email.freeze(sender.relay.format, id);
        let mail = Mail {
            envelope: &envelope,
            payload: &payload,
            date: SystemTime::now().into(),
            idempotency_key: id.to_string(),
            lease: None,
        };
        self.send(Account::of(tenant, connection, sender, secret), mail).await.problem().map_or(Ok(()), Err)
    }

    async fn send(&self, account: Account<'_>, mail: Mail<'_>) -> Outcome {
        let sent = match account.sender.relay.format {
            Format::Mime => self.send_by_smtp(account, &mail).await,
            Format::Resend => self.send_by_resend(account, &mail).await,
        };
        sent.map_or_else(|outcome| outcome, Outcome::Done)
    }

    pub async fn test(
        &self,
        tenant: Uuid,
        connection: &Connection,
        secret: Option<&SecretString>,
    ) -> Result<String, String> {
        let test = async {
            let Some(sender) = connection.sender() else {
                return Ok(self.test_service(Reach::of(connection, secret)?).await?);
            };
            let account = Account::of(tenant, connection, sender, secret);
            match sender.relay.format {
                Format::Mime => self.test_smtp(account).await,
                Format::Resend => self.test_resend(account).await,
            }
        };
        let tested = tokio::time::timeout(Duration::from_secs(45), test)
            .await
            .map_err(|_| "There was no answer within 45 seconds.")?;
        tested.map_err(|outcome| outcome.problem().unwrap_or_default())
    }

    pub fn close_idle(&self) {
        self.idle_relays.close_old();
        self.sessions.close_old();
    }

    /// Refuses, as it is set up, a relay that the guard would refuse at every send.
    pub async fn check_relay(&self, relay: &Relay) -> Result<(), Faults> {
        let mut faults = Faults::default();
        faults.keep("url", self.guard.check_host(Purpose::Sender, &relay.host, relay.tls != Tls::None).await);
        if let Some(oauth) = &relay.oauth {
            faults.keep("oauth_token_url", self.guard.check_url(Purpose::Sender, &oauth.token_url).await);
        }
        faults.or(())
    }
}
