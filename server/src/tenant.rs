//! A node's copy of one tenant's settings. It is used only while its stamp is the database's.

use std::{collections::HashMap, ops::Deref, sync::Arc};

use countersign_domain::{
    Timestamp,
    authority::{Authority, Grant},
    connection::{Connection, Settings},
    digest::Digest,
    proposal::Vote,
};
use secrecy::SecretString;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{Error, Result, keys::Keys};

pub struct Tenant {
    pub authority: Authority,
    pub restored_at: Option<Timestamp>,
    pub preferences: Preferences,
    pub webhooks: Vec<Webhook>,
    pub(crate) stamp: Uuid,
    pub(crate) keys: Arc<Keys>,
    pub(crate) secrets: HashMap<Uuid, Vec<u8>>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Preferences {
    pub notices: Notices,
    /// How long the content of a finished proposal is kept. `None` is for ever.
    pub retention_days: Option<u32>,
    pub single_sign_on: Option<SingleSignOn>,
}

/// An OpenID Connect provider. Its client secret is owned by the tenant's own id.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct SingleSignOn {
    pub issuer: String,
    pub client_id: String,
    /// Takes an address as verified when the provider does not say, as Microsoft Entra does not.
    pub trusts_addresses: bool,
}

/// How reviewers hear that work waits. Nothing is sent until an admin chooses a way.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notices {
    pub sender: Option<Uuid>,
    /// The owner of the secret that holds Slack's URL.
    pub slack: Option<Uuid>,
    pub every_minutes: u32,
}

impl Default for Notices {
    fn default() -> Self {
        Self { sender: None, slack: None, every_minutes: 15 }
    }
}

#[derive(Clone, Debug)]
pub struct Webhook {
    pub id: Uuid,
    pub url: String,
    pub is_disabled: bool,
}

impl Deref for Tenant {
    type Target = Authority;

    fn deref(&self) -> &Authority {
        &self.authority
    }
}

impl Tenant {
    /// The membership, if a sign-in or link made at `epoch` still holds.
    pub(crate) fn seated(&self, member: Uuid, epoch: i32) -> Option<&Grant> {
        self.grants.get(&member).filter(|grant| !grant.removed && grant.epoch == epoch)
    }

    pub(crate) fn has_secret(&self, owner: Uuid) -> bool {
        self.secrets.contains_key(&owner)
    }

    pub(crate) fn secret_place(&self, owner: Uuid) -> Vec<u8> {
        [*self.tenant.as_bytes(), *owner.as_bytes()].concat()
    }

    /// Seals a secret together with where it may be sent, so that editing that in the database cannot redirect it.
    pub(crate) fn seal(&self, owner: Uuid, binding: &[u8], secret: &str) -> Vec<u8> {
        self.keys.seal(&self.secret_place(owner), &[Digest::of(binding).as_ref(), secret.as_bytes()].concat())
    }

    pub(crate) fn secret(&self, owner: Uuid, binding: &[u8]) -> Result<Option<SecretString>> {
        let open = |sealed: &Vec<u8>| {
            let opened = self.keys.open(&self.secret_place(owner), sealed)?;
            Some(str::from_utf8(opened.strip_prefix(Digest::of(binding).as_ref())?).ok()?.into())
        };
        let altered = || Error::conflict("The stored secret does not belong to these settings. Enter it again.");
        self.secrets.get(&owner).map(|sealed| open(sealed).ok_or_else(altered)).transpose()
    }

    pub(crate) fn secret_of(&self, connection: &Connection) -> Result<Option<SecretString>> {
        self.secret(connection.id, &connection.settings.binding())
    }

    /// The stored secret of the connection called `name`, if it may also be sent where `settings` lead.
    pub(crate) fn secret_kept_for(&self, name: &str, settings: &Settings) -> Option<SecretString> {
        self.secret(self.connection_named(name)?.id, &settings.binding()).ok()?
    }

    pub(crate) fn vote_subject(&self, proposal: Uuid, vote: &Vote) -> Digest {
        Digest::of_fields([
            b"countersign.approval.v1".as_slice(),
            self.tenant.as_bytes(),
            proposal.as_bytes(),
            &vote.digest.0,
            vote.member.unwrap_or_default().as_bytes(),
            &vote.at.timestamp_micros().to_be_bytes(),
            &[vote.has_passkey.into()],
        ])
    }
}
