//! Passwords. Each membership has its own, so that no tenant's admin can reach a person's access to another tenant.

use std::{net::IpAddr, time::Duration};

use argon2::{Argon2, PasswordHasher};
use countersign_domain::{digest::Digest, email::Mailbox};
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::Semaphore;

use super::{Member, SignIn};
use crate::{
    Error, Gateway, Result,
    event::Actor,
    store::{self, Gate},
};

const LENGTHS: std::ops::RangeInclusive<usize> = 12..=1024;
const THROTTLE_SPAN: Duration = Duration::from_secs(15 * 60);

/// Each hash takes 19 MB and a core.
static HASHING: Semaphore = Semaphore::const_new(2);

impl Gateway {
    pub(crate) async fn hash_new_password(&self, email: &str, password: SecretString) -> Result<String> {
        if !LENGTHS.contains(&password.expose_secret().chars().count()) {
            return Err(Error::invalid(
                "password",
                format!("Choose a password of {} to {} characters.", LENGTHS.start(), LENGTHS.end()),
            ));
        }
        self.hash_password(email, password).await
    }

    /// The salt comes from the installation and the address. One hash then answers for every membership of that
    /// address, or for none, in the same time.
    async fn hash_password(&self, email: &str, password: SecretString) -> Result<String> {
        let salt = Digest::of_fields([self.store.installation.as_bytes().as_slice(), email.as_bytes()]);
        let turn = tokio::time::timeout(Duration::from_secs(10), HASHING.acquire()).await.map_err(|_| Error::Busy)?;
        crate::compute(usize::MAX, move || {
            let hash = Argon2::default().hash_password_with_salt(password.expose_secret().as_bytes(), &salt.0[..16]);
            drop(turn);
            hash.map(|hash| hash.to_string()).map_err(Error::internal)
        })
        .await?
    }

    /// Gives a seat in each tenant where the password is right.
    pub async fn check_password(&self, email: &str, password: SecretString, client: IpAddr) -> Result<SignIn> {
        let email = Mailbox::parse(email).map(|mailbox| mailbox.address.to_lowercase()).unwrap_or_default();
        // The tight limit is on the pair, so that a stranger cannot cheaply lock someone out.
        let limits = [(format!("{client} {email}"), 10), (client.to_string(), 200), (email.clone(), 200)];
        self.count_try(&limits, 1).await?;
        let hash = Digest::of(self.hash_password(&email, password).await?);
        let mut logins = store::members::logins(&mut *self.store.db().await?, &email).await?;
        // Comparing hashes of the hashes tells a stopwatch nothing.
        logins.retain(|login| login.password_hash.as_ref().is_some_and(|stored| Digest::of(stored) == hash));
        let sign_in = SignIn::to(logins, "password")
            .ok_or_else(|| Error::invalid("password", "That address and password do not match."))?;
        self.count_try(&limits, -1).await?;
        Ok(sign_in)
    }

    /// Ends the member's other sign-ins, and returns a new one for this browser.
    pub async fn change_password(
        &self,
        member: &Member,
        current: SecretString,
        new: SecretString,
        client: IpAddr,
    ) -> Result<SignIn> {
        let (mut grant, tenant) = (member.grant().clone(), member.tenant.tenant);
        match self.check_password(&grant.email, current, client).await {
            Ok(proof) if proof.covers(member) => {}
            Ok(_) | Err(Error::Invalid(_)) => return Err(Error::invalid("current", "That is not your password here.")),
            Err(error) => return Err(error),
        }
        let hash = self.hash_new_password(&grant.email, new).await?;
        let mut work = self.work(tenant, Gate::Exclusive).await?;
        work.tenant.seated(grant.id, grant.epoch).ok_or(Error::Unauthenticated)?;
        grant.epoch = work.set_password(Actor::Member(grant.id), &grant, &hash).await?;
        work.commit().await.map(|_| SignIn::to_one(tenant, &grant, "password"))
    }

    /// A try counts as a failure until it has succeeded, so that many at once cannot outrun the count.
    async fn count_try(&self, limits: &[(String, i32)], change: i32) -> Result<()> {
        let mut db = self.store.db().await?;
        for (name, most) in limits {
            if store::sessions::count_failures(&mut db, Digest::of(name), change, THROTTLE_SPAN.as_secs_f64()).await?
                > *most
                && change > 0
            {
                let message = "Too many failed tries. Wait 15 minutes, then try again.".to_owned();
                return Err(Error::TooMany { message, retry_after: THROTTLE_SPAN });
            }
        }
        Ok(())
    }
}
