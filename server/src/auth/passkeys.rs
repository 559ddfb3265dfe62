//! Passkeys, for signing in and as a step in approving. Each ceremony's challenge can be answered once.

use std::time::Duration;

use countersign_domain::digest::Digest;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use uuid::Uuid;
use webauthn_rs::prelude::*;

use super::{Member, SignIn};
use crate::{
    Error, Gateway, Result,
    event::Actor,
    store::{self, Gate, passkeys::StoredPasskey, tokens::Meaning},
};

const MOST_PASSKEYS: usize = 20;
const FRESH_SIGN_IN: Duration = Duration::from_secs(600);

#[derive(Serialize, Deserialize)]
enum Ceremony {
    Adding { member: Uuid, state: PasskeyRegistration },
    SigningIn(DiscoverableAuthentication),
    Approving { member: Uuid, digest: String, state: PasskeyAuthentication },
}

impl Meaning for Ceremony {
    const PREFIX: &str = "passkey";
    const LIFETIME: Duration = Duration::from_secs(300);
}

/// What the browser needs to ask its authenticator.
#[derive(Serialize)]
pub struct Challenge {
    ticket: String,
    options: Value,
}

/// What the browser sends back.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct PasskeyAnswer {
    pub ticket: String,
    pub credential: String,
}

fn refused<E>(_: E) -> Error {
    Error::Forbidden("The passkey was not accepted, or the request for it ran out. Go back and try again.".to_owned())
}

impl Gateway {
    fn webauthn(&self) -> Result<Webauthn> {
        let url = &self.settings.public_url;
        let built =
            url.domain().and_then(|domain| WebauthnBuilder::new(domain, url).ok()?.rp_name("Countersign").build().ok());
        built.ok_or_else(|| {
            Error::conflict("Passkeys need the server's public URL to hold a name, and not an IP address.")
        })
    }

    async fn challenge(&self, ceremony: Ceremony, options: Value) -> Result<Challenge> {
        Ok(Challenge {
            ticket: store::tokens::issue(&mut *self.store.db().await?, Uuid::new_v4(), &ceremony).await?,
            options,
        })
    }

    async fn answered<C: DeserializeOwned>(&self, answer: &PasskeyAnswer) -> Result<(Ceremony, C)> {
        let ceremony = store::tokens::take(&mut *self.store.db().await?, &answer.ticket).await?;
        Ok((ceremony.ok_or_else(|| refused(()))?, serde_json::from_str(&answer.credential).map_err(refused)?))
    }

    pub async fn passkeys(&self, member: &Member) -> Result<Vec<StoredPasskey>> {
        store::passkeys::of(&mut *self.store.db().await?, member.tenant.tenant, member.id).await
    }

    pub async fn begin_adding_passkey(&self, member: &Member) -> Result<Challenge> {
        // Otherwise a stolen cookie could add a passkey, and with it pass a rule that asks for one.
        if member.signed_in_at + FRESH_SIGN_IN < countersign_domain::Timestamp::from(std::time::SystemTime::now()) {
            return Err(Error::conflict(
                "Sign out and in again first: a passkey can be added within 10 minutes of signing in.",
            ));
        }
        let known: Vec<_> =
            self.passkeys(member).await?.iter().map(|stored| stored.passkey.cred_id().clone()).collect();
        if known.len() >= MOST_PASSKEYS {
            return Err(Error::conflict(format!("You have {MOST_PASSKEYS} passkeys. Remove one first.")));
        }
        let name = format!("{} ({})", member.grant().email, member.tenant.slug);
        let (options, state) = self
            .webauthn()?
            .start_passkey_registration(member.id, &name, &name, Some(known))
            .map_err(Error::internal)?;
        let mut options = json!(options.public_key);
        // A key that the authenticator can find by itself signs in without an address, and so hints at no one.
        options["authenticatorSelection"]["residentKey"] = "preferred".into();
        self.challenge(Ceremony::Adding { member: member.id, state }, options).await
    }

    pub async fn add_passkey(&self, member: &Member, name: &str, answer: &PasskeyAnswer) -> Result<()> {
        let passkey = match self.answered(answer).await? {
            (Ceremony::Adding { member: asker, state }, credential) if asker == member.id => {
                self.webauthn()?.finish_passkey_registration(&credential, &state).map_err(refused)?
            }
            _ => return Err(refused(())),
        };
        let name: String = name.trim().chars().filter(|c| !c.is_control()).take(60).collect();
        let mut work = self.work(member.tenant.tenant, Gate::Shared).await?;
        if !store::passkeys::insert(
            &mut work.db,
            member.tenant.tenant,
            member.id,
            if name.is_empty() { "Passkey" } else { &name },
            &passkey,
        )
        .await?
        {
            return Err(refused(()));
        }
        work.record(Actor::Member(member.id), "member.passkey_added");
        work.commit().await.map(drop)
    }

    pub async fn remove_passkey(&self, member: &Member, id: &str) -> Result<()> {
        let mut work = self.work(member.tenant.tenant, Gate::Shared).await?;
        store::passkeys::delete(
            &mut work.db,
            member.tenant.tenant,
            member.id,
            Some(&hex::decode(id).unwrap_or_default()),
        )
        .await?;
        work.record(Actor::Member(member.id), "member.passkey_removed");
        work.commit().await.map(drop)
    }

    pub async fn begin_passkey_sign_in(&self) -> Result<Challenge> {
        let (options, state) = self.webauthn()?.start_discoverable_authentication().map_err(Error::internal)?;
        self.challenge(Ceremony::SigningIn(state), json!(options.public_key)).await
    }

    pub async fn check_passkey(&self, answer: &PasskeyAnswer) -> Result<SignIn> {
        let (Ceremony::SigningIn(state), credential) = self.answered::<PublicKeyCredential>(answer).await? else {
            return Err(refused(()));
        };
        let found = store::passkeys::find(&mut *self.store.db().await?, credential.get_credential_id()).await?;
        let (tenant, member, passkey) = found.ok_or_else(|| refused(()))?;
        let proof =
            self.webauthn()?.finish_discoverable_authentication_v2(&credential, state, &passkey).map_err(refused)?;
        self.note_use(passkey, &proof).await?;
        let grants = &self.tenant(tenant).await?.authority.grants;
        grants
            .get(&member)
            .filter(|grant| !grant.removed)
            .map(|grant| SignIn::to_one(tenant, grant, "passkey"))
            .ok_or_else(|| refused(()))
    }

    pub async fn begin_passkey_approval(&self, member: &Member, digest: Digest) -> Result<Challenge> {
        let passkeys: Vec<_> = self.passkeys(member).await?.into_iter().map(|stored| stored.passkey).collect();
        if passkeys.is_empty() {
            return Err(Error::conflict("You have no passkey yet. Add one under Your account."));
        }
        let (options, state) = self.webauthn()?.start_passkey_authentication(&passkeys).map_err(Error::internal)?;
        self.challenge(
            Ceremony::Approving { member: member.id, digest: digest.to_string(), state },
            json!(options.public_key),
        )
        .await
    }

    /// Passes only for the member and the digest that the challenge was made for.
    pub(crate) async fn check_passkey_approval(
        &self,
        member: &Member,
        approved: Digest,
        answer: &PasskeyAnswer,
    ) -> Result<()> {
        let proof = match self.answered(answer).await? {
            (Ceremony::Approving { member: asker, digest, state }, credential)
                if asker == member.id && digest == approved.to_string() =>
            {
                self.webauthn()?.finish_passkey_authentication(&credential, &state).map_err(refused)?
            }
            _ => return Err(refused(())),
        };
        let used = self.passkeys(member).await?.into_iter().find(|stored| stored.passkey.cred_id() == proof.cred_id());
        self.note_use(used.ok_or_else(|| refused(()))?.passkey, &proof).await
    }

    /// Keeps the signature counter, by which a cloned key shows.
    async fn note_use(&self, mut passkey: Passkey, proof: &AuthenticationResult) -> Result<()> {
        passkey.update_credential(proof);
        store::passkeys::update(&mut *self.store.db().await?, &passkey).await
    }
}
