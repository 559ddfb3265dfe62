//! All of Countersign's own SQL. Each function takes a batch, so that many requests cost one statement.

pub mod agents;
pub mod approvals;
pub mod attempts;
pub mod cases;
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

use std::{fmt::Display, str::FromStr, sync::Arc, time::Duration};

use serde::de::DeserializeOwned;
use sqlx::{
    AssertSqlSafe, ConnectOptions, PgConnection, PgPool, Postgres,
    pool::PoolConnection,
    postgres::{PgConnectOptions, PgListener, PgPoolOptions},
};
use uuid::Uuid;

use crate::{Error, OpenError, Result, keys::Keyring, send_mark::SendMark};

pub type Db = PgConnection;
pub type Transaction = sqlx::Transaction<'static, Postgres>;

const CHANNEL: &str = "countersign";
const CONNECTIONS: u32 = 12;

/// Every statement is written for an index. These settings keep a plan made while a table was small from
/// scanning it once it is large. The timeouts keep a frozen node from holding a tenant's gate.
const SESSION: &str = "set enable_seqscan = off; set enable_bitmapscan = off; set enable_hashjoin = off;
    set enable_mergejoin = off; set plan_cache_mode = force_generic_plan; set jit = off;
    set default_transaction_isolation = 'read committed';
    set idle_in_transaction_session_timeout = '10s'; set lock_timeout = '20s'";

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
    pool: PgPool,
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
        let mark = send_mark.clone();
        let pool = PgPoolOptions::new()
            .max_connections(CONNECTIONS)
            .acquire_timeout(Duration::from_secs(3))
            .idle_timeout(Duration::from_secs(60))
            .test_before_acquire(false)
            .before_acquire(|db, seen| {
                // A connection in steady use needs no test, and one that sat through a restart must not be used.
                let has_rested = seen.idle_for > Duration::from_millis(200);
                Box::pin(async move { Ok(!has_rested || sqlx::Connection::ping(db).await.is_ok()) })
            })
            .after_connect(move |db, _| {
                let mark = mark.read();
                Box::pin(async move {
                    sqlx::raw_sql(SESSION).execute(&mut *db).await?;
                    installation::look_for_restore(db, mark).await
                })
            })
            .connect_lazy_with(options);
        Ok(Self { pool, installation, send_mark })
    }

    pub async fn db(&self) -> Result<PoolConnection<Postgres>> {
        Ok(self.pool.acquire().await?)
    }

    /// Begins a transaction and takes the tenant's gate, in one round trip.
    pub async fn begin(&self, tenant: Uuid, gate: Gate) -> Result<Transaction> {
        let key = lock_key(tenant);
        let locks = match gate {
            Gate::Shared => format!("pg_advisory_xact_lock_shared({key})"),
            Gate::Intake => format!("pg_advisory_xact_lock({}), pg_advisory_xact_lock_shared({key})", !key),
            Gate::Exclusive => format!("pg_advisory_xact_lock({key})"),
        };
        Ok(self.pool.begin_with(AssertSqlSafe(format!("begin; select {locks}"))).await?)
    }

    /// Begins a transaction that is the only one, on any node, to hold `lock`.
    pub async fn begin_alone(&self, lock: Uuid) -> Result<Transaction> {
        let mut transaction = self.pool.begin().await?;
        take_turn(&mut transaction, lock).await?;
        Ok(transaction)
    }

    pub async fn listen(&self) -> Result<PgListener> {
        let mut listener = PgListener::connect_with(&self.pool).await?;
        listener.listen(CHANNEL).await?;
        Ok(listener)
    }

    pub async fn notify(&self, message: &str) -> Result<()> {
        sqlx::query!("select pg_notify($1, $2)", CHANNEL, message).execute(&self.pool).await?;
        Ok(())
    }

    pub async fn close(&self) {
        self.pool.close().await;
    }
}

/// Proof that the database confirmed a commit.
pub struct Committed(());

pub async fn commit(transaction: Transaction) -> Result<Committed> {
    transaction.commit().await?;
    Ok(Committed(()))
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
fn column<'a, R, T>(rows: &'a [R], value: impl FnMut(&'a R) -> T) -> Vec<T> {
    rows.iter().map(value).collect()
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
