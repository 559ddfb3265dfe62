//! The outside systems that a tenant acts on. Their secrets are kept elsewhere.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use url::Url;
use uuid::Uuid;

use crate::{
    email::{Format, Mailbox},
    service::{Allowance, Service, System},
};

#[derive(Clone, Debug)]
pub struct Connection {
    pub id: Uuid,
    /// A sender's name is its address.
    pub name: String,
    /// Rises when what it reaches, or with whose rights, changes. That invalidates earlier approvals.
    pub version: i32,
    pub settings: Settings,
    pub removed: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[expect(clippy::large_enum_variant, reason = "a tenant has few, and they are never moved about")]
pub enum Settings {
    Sender(Sender),
    Service(Service),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sender {
    pub mailbox: Mailbox,
    pub relay: Relay,
    pub limits: Limits,
    pub signature: Option<String>,
    pub reply_to: Option<Mailbox>,
    /// An address that gets a blind copy of everything.
    pub archive: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// For each node.
    pub connections: u16,
    /// For all nodes together.
    pub per_minute: Option<u32>,
}

impl Default for Limits {
    fn default() -> Self {
        Self { connections: 8, per_minute: None }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Relay {
    pub format: Format,
    pub host: String,
    pub port: u16,
    pub tls: Tls,
    /// Where there is none, the sender's address is the login.
    pub username: Option<String>,
    pub oauth: Option<OAuth>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Tls {
    None,
    Starttls,
    Implicit,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OAuth {
    pub token_url: String,
    pub client_id: String,
    pub scope: Option<String>,
}

/// How an attempt whose outcome is uncertain can be settled without a person.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recovery {
    None,
    /// Repeat the request under its idempotency key.
    Replay,
    /// Ask the target whether it happened.
    Evidence,
}

/// How long after an attempt began it is settled without a person.
///
/// Providers keep a key for 24 hours. The hour to spare covers clocks that differ and a request on its way.
pub const RECOVERY_WINDOW: Duration = Duration::from_secs(23 * 3600);

impl Connection {
    pub fn sender(&self) -> Option<&Sender> {
        if let Settings::Sender(sender) = &self.settings { Some(sender) } else { None }
    }

    pub fn service(&self) -> Option<&Service> {
        if let Settings::Service(service) = &self.settings { Some(service) } else { None }
    }

    pub fn tools(&self) -> impl Iterator<Item = &Allowance> {
        self.service().filter(|service| service.system == System::Mcp).into_iter().flat_map(|service| &service.allowed)
    }

    pub fn limits(&self) -> Limits {
        self.sender().map(|sender| sender.limits).unwrap_or_default()
    }

    pub fn recovery(&self) -> Recovery {
        match &self.settings {
            Settings::Sender(sender) if sender.relay.format == Format::Resend => Recovery::Replay,
            Settings::Service(service) if matches!(service.system, System::Postgres | System::Git) => {
                Recovery::Evidence
            }
            Settings::Service(service) if service.system == System::Http && service.honours_idempotency => {
                Recovery::Replay
            }
            _ => Recovery::None,
        }
    }
}

impl Settings {
    /// Whether both can do the same things, so that an approval given under one holds under the other.
    pub fn has_reach_of(&self, other: &Self) -> bool {
        if let Self::Service(_) = self { self == other } else { self.binding() == other.binding() }
    }

    /// Where a stored secret may be sent.
    pub fn binding(&self) -> Vec<u8> {
        match self {
            Self::Sender(sender) => serde_json::to_vec(&sender.relay).expect("plain data serialises"),
            Self::Service(service) => format!("{} {}", service.system, service.url).into_bytes(),
        }
    }
}

impl Sender {
    /// The archive, unless the mail goes there anyway.
    pub fn archive_beside<'a>(&self, mut recipients: impl Iterator<Item = &'a Mailbox>) -> Option<String> {
        self.archive.clone().filter(|archive| !recipients.any(|named| named.address.eq_ignore_ascii_case(archive)))
    }
}

impl Relay {
    pub fn parse(written: &str) -> Result<Self, String> {
        let usage =
            "Write smtp://HOST:587 (STARTTLS), smtps://HOST:465 or resend://api.resend.com. Add ?tls=none for no TLS.";
        let url = Url::parse(written.trim()).map_err(|_| usage)?;
        if url.password().is_some() {
            return Err("Leave the password out of the URL, and give it separately.".to_owned());
        }
        let (format, tls, port) = match (url.scheme(), url.query(), url.port()) {
            ("smtp", None, Some(465)) | ("smtps", None, _) => (Format::Mime, Tls::Implicit, 465),
            ("smtp", None, _) => (Format::Mime, Tls::Starttls, 587),
            ("smtp", Some("tls=none"), _) => (Format::Mime, Tls::None, 25),
            ("resend", None, _) => (Format::Resend, Tls::Implicit, 443),
            ("resend", Some("tls=none"), _) => (Format::Resend, Tls::None, 80),
            _ => return Err(usage.to_owned()),
        };
        let host = url.host_str().filter(|_| url.path().len() <= 1).ok_or(usage)?.to_lowercase();
        let username = percent_encoding::percent_decode_str(url.username()).decode_utf8_lossy().into_owned();
        let username = Some(username).filter(|name| !name.is_empty());
        Ok(Self { format, host, port: url.port().unwrap_or(port), tls, username, oauth: None })
    }

    /// The form that `parse` reads back.
    pub fn url(&self) -> String {
        let scheme = match (self.format, self.tls) {
            (Format::Resend, _) => "resend",
            (_, Tls::Implicit) => "smtps",
            _ => "smtp",
        };
        let encoded = |name| percent_encoding::utf8_percent_encode(name, percent_encoding::NON_ALPHANUMERIC);
        let user = self.username.as_deref().map(|name| format!("{}@", encoded(name))).unwrap_or_default();
        format!("{scheme}://{user}{}:{}{}", self.host, self.port, if self.tls == Tls::None { "?tls=none" } else { "" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tls_is_required_unless_switched_off_by_name() {
        for (url, tls, port) in [
            ("smtp://mail.example", Tls::Starttls, 587),
            ("smtp://jo%40acme.example@mail.example:465", Tls::Implicit, 465),
            ("smtp://[::1]:2525?tls=none", Tls::None, 2525),
            ("resend://api.resend.com", Tls::Implicit, 443),
        ] {
            let relay = Relay::parse(url).unwrap();
            assert_eq!((relay.tls, relay.port), (tls, port));
            assert_eq!(Relay::parse(&relay.url()), Ok(relay));
        }
        for url in ["mail.example:25", "smtp://mail.example?tls=maybe", "smtp://jo:secret@mail.example"] {
            assert!(!Relay::parse(url).unwrap_err().contains("secret"));
        }
    }
}
