//! Sign-ins, kept by tower-sessions in PostgreSQL under the hash of their cookie.

use std::{
    collections::HashMap,
    fmt,
    time::{Duration, SystemTime},
};

use countersign_domain::{Timestamp, authority::Grant, digest::Digest};
use serde::{Deserialize, Serialize};
use serde_json::json;
use tower_sessions::{
    Expiry, Session, SessionManagerLayer, SessionStore,
    cookie::SameSite,
    session::{Id, Record},
    session_store,
};
use uuid::Uuid;

use super::Member;
use crate::{
    Error, Gateway, Result,
    event::Actor,
    lanes::spread,
    store::{self, Gate, members::Login},
    to_json,
};

const KEY: &str = "seats";
/// The tenant in use and its stamp, which are read with the session and never stored in it.
const STAMP: &str = "stamp";
const LIFETIME: Duration = Duration::from_secs(7 * 24 * 3600);

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Seat {
    tenant: Uuid,
    member: Uuid,
    epoch: i32,
    since: Timestamp,
}

/// Proof that someone has shown their right to some memberships.
pub struct SignIn {
    seats: Vec<Seat>,
    method: &'static str,
}

impl SignIn {
    pub(super) fn to_one(tenant: Uuid, grant: &Grant, method: &'static str) -> Self {
        Self {
            seats: vec![Seat { tenant, member: grant.id, epoch: grant.epoch, since: SystemTime::now().into() }],
            method,
        }
    }

    pub(super) fn covers(&self, member: &Member) -> bool {
        self.seats.iter().any(|seat| seat.member == member.id)
    }

    pub(super) fn to(logins: Vec<Login>, method: &'static str) -> Option<Self> {
        let seats: Vec<_> = logins
            .into_iter()
            .map(|login| Seat {
                tenant: login.tenant_id,
                member: login.id,
                epoch: login.epoch,
                since: SystemTime::now().into(),
            })
            .collect();
        (!seats.is_empty()).then_some(Self { seats, method })
    }
}

pub fn session_layer(gateway: &Gateway) -> SessionManagerLayer<Sessions> {
    let is_secure = gateway.settings.public_url.scheme() == "https";
    SessionManagerLayer::new(Sessions(gateway.clone()))
        .with_name(if is_secure { "__Host-countersign" } else { "countersign" })
        .with_secure(is_secure)
        // Strict would make a review link opened from mail or chat arrive signed out.
        .with_same_site(SameSite::Lax)
        .with_expiry(Expiry::OnInactivity(LIFETIME.try_into().unwrap_or_default()))
}

/// The store fails only when the database does.
pub(crate) fn unavailable<E>(_: E) -> Error {
    Error::Unavailable
}

/// The first is the one in use.
async fn seats(session: &Session) -> Result<Vec<Seat>> {
    Ok(session.get(KEY).await.map_err(unavailable)?.unwrap_or_default())
}

impl Gateway {
    /// Begins a new session. Seats that the browser already holds for the same person are kept.
    pub async fn sign_in(&self, session: &Session, sign_in: SignIn) -> Result<()> {
        let (mut seats, mut email) = (sign_in.seats, String::new());
        for seat in &seats {
            let mut work = self.work(seat.tenant, Gate::Shared).await?;
            work.tenant.member_name(seat.member).clone_into(&mut email);
            work.record(Actor::Member(seat.member), "member.signed_in").with("method", sign_in.method);
            work.commit().await?;
        }
        for held in self.memberships(session).await? {
            if held.grant().email == email && seats.iter().all(|seat| seat.tenant != held.tenant.tenant) {
                seats.push(Seat {
                    tenant: held.tenant.tenant,
                    member: held.id,
                    epoch: held.grant().epoch,
                    since: held.signed_in_at,
                });
            }
        }
        session.clear().await;
        session.cycle_id().await.map_err(unavailable)?;
        session.insert(KEY, seats).await.map_err(unavailable)
    }

    pub async fn sign_out(&self, session: &Session) -> Result<()> {
        session.flush().await.map_err(unavailable)
    }

    /// The membership is checked on every request, so removing it ends its sign-ins at once.
    pub async fn member(&self, session: &Session) -> Result<Member> {
        for seat in seats(session).await? {
            if let Some(member) = self.seated(session, seat).await? {
                return Ok(member);
            }
        }
        Err(Error::Unauthenticated)
    }

    /// Every tenant that this browser is signed in to, the one in use first.
    pub async fn memberships(&self, session: &Session) -> Result<Vec<Member>> {
        let mut members = Vec::new();
        for seat in seats(session).await? {
            members.extend(self.seated(session, seat).await?);
        }
        Ok(members)
    }

    pub async fn switch_tenant(&self, session: &Session, tenant: Uuid) -> Result<()> {
        self.member(session).await?;
        let mut seats = seats(session).await?;
        seats.sort_by_key(|seat| seat.tenant != tenant);
        session.insert(KEY, seats).await.map_err(unavailable)
    }

    async fn seated(&self, session: &Session, seat: Seat) -> Result<Option<Member>> {
        let tenant = match session.get(STAMP).await.map_err(unavailable)? {
            Some((tenant, stamp)) if tenant == seat.tenant => self.tenant_at(tenant, stamp, None).await?,
            _ => self.tenant(seat.tenant).await?,
        };
        // A seat can move into a newer session, when its holder signs in to another tenant.
        let is_recent = seat.since + LIFETIME > Timestamp::from(SystemTime::now());
        let is_valid = is_recent && tenant.seated(seat.member, seat.epoch).is_some();
        Ok(is_valid.then_some(Member { tenant, id: seat.member, signed_in_at: seat.since }))
    }
}

#[derive(Clone)]
pub struct Sessions(Gateway);

impl fmt::Debug for Sessions {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("Sessions")
    }
}

fn hash(id: &Id) -> Digest {
    Digest::of(id.0.to_be_bytes())
}

fn backend(error: Error) -> session_store::Error {
    session_store::Error::Backend(error.to_string())
}

/// The tenant in use, and the data to store.
fn contents(record: &Record) -> (Option<Uuid>, String) {
    let tenant = record.data.get(KEY).and_then(|seats| Seat::deserialize(&seats[0]).ok()).map(|seat| seat.tenant);
    (tenant, to_json(&record.data.iter().filter(|(key, _)| *key != STAMP).collect::<HashMap<_, _>>()))
}

#[async_trait::async_trait]
impl SessionStore for Sessions {
    async fn create(&self, record: &mut Record) -> session_store::Result<()> {
        let (mut db, (tenant, data)) = (self.0.store.db().await.map_err(backend)?, contents(record));
        // One that only carries a sign-in under way is short-lived, since anyone can make those.
        let lifetime = if tenant.is_some() { LIFETIME } else { Duration::from_secs(900) };
        let expires_at = Timestamp::from(SystemTime::now() + lifetime);
        store::sessions::insert(&mut db, hash(&record.id), tenant, &data, expires_at).await.map_err(backend)
    }

    async fn save(&self, record: &Record) -> session_store::Result<()> {
        let (mut db, (tenant, data)) = (self.0.store.db().await.map_err(backend)?, contents(record));
        store::sessions::update(&mut db, hash(&record.id), tenant, &data).await.map_err(backend)
    }

    async fn load(&self, id: &Id) -> session_store::Result<Option<Record>> {
        let hash = hash(id);
        let stored = self.0.batched(
            |parts| &parts.session_lookups,
            spread(hash.0[0]),
            hash,
            |gateway, _, hashes| async move {
                let found = store::sessions::load(&mut *gateway.store.db().await?, &hashes).await?;
                Ok(hashes.iter().map(|hash| Ok(found.get(hash).cloned())).collect())
            },
        );
        let Some(stored) = stored.await.map_err(backend)? else { return Ok(None) };
        let Ok(mut data) = serde_json::from_str::<HashMap<_, _>>(&stored.data) else { return Ok(None) };
        if let Some(pulse) = stored.pulse.filter(|pulse| pulse.is_trusted) {
            data.insert(STAMP.to_owned(), json!((pulse.id, pulse.stamp)));
        }
        Ok(Some(Record { id: *id, data, expiry_date: (SystemTime::now() + LIFETIME).into() }))
    }

    async fn delete(&self, id: &Id) -> session_store::Result<()> {
        store::sessions::delete(&mut *self.0.store.db().await.map_err(backend)?, hash(id)).await.map_err(backend)
    }
}
