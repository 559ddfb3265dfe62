//! All of Countersign's own SQL. What a busy path calls takes a batch, so that many requests cost one statement.

pub mod agents;
pub mod approvals;
pub mod attempts;
pub mod cases;
pub mod changes;
pub mod chunks;
pub mod connections;
pub mod erasure;
pub mod events;
pub mod health;
pub mod installation;
pub mod listings;
pub mod members;
pub mod notices;
pub mod passkeys;
mod pool;
pub mod presence;
pub mod proposals;
pub mod quotas;
pub mod reservations;
pub mod seals;
pub mod search;
pub mod sessions;
pub mod states;
pub mod tallies;
pub mod targets;
pub mod tenants;
pub mod tokens;
pub mod uploads;
pub mod webhooks;

use std::{fmt::Display, str::FromStr, sync::Arc};

pub use pool::{Committed, Transaction, commit};
use pool::{Connection, Connector, Pool};
use serde::de::DeserializeOwned;
use sqlx::{
    ConnectOptions, PgConnection,
    postgres::{PgConnectOptions, PgListener, PgPoolOptions},
};
use uuid::Uuid;

use crate::{Error, OpenError, Result, keys::Keyring, send_mark::SendMark};

pub type Db = PgConnection;

const CHANNEL: &str = "countersign";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Gate {
    /// For deciding, claiming, finishing and cancelling.
    Shared,
    /// Shared, and one at a time for the tenant, so that limits and duplicates are exact across nodes.
    Intake,
    /// For anything that could take authority away.
    Exclusive,
}

pub struct Store {
    pool: Pool,
    pub installation: Uuid,
    pub send_mark: Arc<SendMark>,
}

impl Store {
    pub async fn open(url: &str, keyring: &Keyring, data_dir: &std::path::Path) -> Result<Self, OpenError> {
        let options = url.parse::<PgConnectOptions>()?.application_name("countersign").disable_statement_logging();
        let mut first = options.connect().await?;
        let installation = installation::prepare(&mut first, keyring).await?;
        sqlx::Connection::close(first).await?;
        let send_mark = Arc::new(SendMark::open(data_dir, installation)?);
        Ok(Self { pool: Pool::new(Connector { options, send_mark: send_mark.clone() })?, installation, send_mark })
    }

    pub async fn db(&self) -> Result<Connection> {
        self.pool.get().await
    }

    /// Begins a transaction, takes the tenant's gate and then locks `proposals`, in one round trip.
    pub async fn begin(&self, tenant: Uuid, gate: Gate, proposals: &[Uuid]) -> Result<Transaction> {
        let key = lock_key(tenant);
        let locks = match gate {
            Gate::Shared => format!("execute share_lock('{key}')"),
            Gate::Intake => format!("execute take_lock('{}'); execute share_lock('{key}')", !key),
            Gate::Exclusive => format!("execute take_lock('{key}')"),
        };
        let rows = match proposals {
            [] => String::new(),
            ids => format!("execute lock_proposals('{tenant}', '{{{}}}')", joined(ids)),
        };
        self.pool.begin(format!("{locks}; {rows}")).await
    }

    /// Begins a transaction that is the only one, on any node, to hold `lock`.
    pub async fn begin_alone(&self, lock: Uuid) -> Result<Transaction> {
        self.pool.begin(format!("execute take_lock('{}')", lock_key(lock))).await
    }

    /// Begins a transaction whose statements all see one moment.
    pub async fn snapshot(&self) -> Result<Transaction> {
        self.pool.begin("set transaction isolation level repeatable read, read only".to_owned()).await
    }

    /// On a connection of its own.
    pub async fn listen(&self) -> Result<PgListener> {
        let own = PgPoolOptions::new().max_connections(1).connect_lazy_with(self.pool.options().clone());
        let mut listener = PgListener::connect_with(&own).await?;
        listener.listen(CHANNEL).await?;
        Ok(listener)
    }

    pub async fn notify(&self, message: &str) -> Result<()> {
        sqlx::query!("select pg_notify($1, $2)", CHANNEL, message).execute(&mut *self.db().await?).await?;
        Ok(())
    }

    pub fn close_idle(&self) {
        self.pool.close_idle();
    }

    pub fn close(&self) {
        self.pool.close();
    }
}

/// The random half of an id.
fn lock_key(id: Uuid) -> i64 {
    id.as_u64_pair().1.cast_signed()
}

/// Holds a lock named by `id` until the transaction ends.
pub async fn take_turn(db: &mut Db, id: Uuid) -> Result<()> {
    sqlx::query!("select pg_advisory_xact_lock($1)", lock_key(id)).execute(db).await?;
    Ok(())
}

/// Ids begin with their time, so this one is below every id made from `time` on.
pub fn first_id_at(time: countersign_domain::Timestamp) -> Uuid {
    Uuid::from_u128(u128::from(time.timestamp_millis().max(0).cast_unsigned()) << 80)
}

/// One column of a batch, as `unnest` takes it.
fn column<R, T>(rows: impl IntoIterator<Item = R>, value: impl FnMut(R) -> T) -> Vec<T> {
    rows.into_iter().map(value).collect()
}

/// A list inside a batch, for `string_to_array`: PostgreSQL has no arrays of arrays of differing length.
fn joined(items: &[impl ToString]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(",")
}

fn parse<T: FromStr<Err: Display>>(stored: &str) -> Result<T> {
    stored.parse().map_err(Error::internal)
}

fn from_json<T: DeserializeOwned>(stored: impl AsRef<[u8]>) -> Result<T> {
    // serde's own message can quote the text.
    serde_json::from_slice(stored.as_ref())
        .map_err(|_| Error::internal(format!("a stored {} is unreadable", std::any::type_name::<T>())))
}
