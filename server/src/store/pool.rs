//! Connections, and transactions on them. sqlx's own pool takes its connections in turn, so each is cold when its
//! turn comes, and pings each after every use. Together those double the time of a short statement.

use std::{
    ops::{Deref, DerefMut},
    sync::Arc,
    time::{Duration, Instant},
};

use deadpool::managed::{self, Metrics, PoolError, QueueMode, RecycleResult};
use parking_lot::Mutex;
use sqlx::{AssertSqlSafe, ConnectOptions, Connection as _, postgres::PgConnectOptions, raw_sql};
use tokio::{runtime::Handle, time::timeout};

use super::{Db, installation};
use crate::{Error, Result, error::is_passing, send_mark::SendMark};

const CONNECTIONS: usize = 12;
const LONGEST_WAIT: Duration = Duration::from_secs(3);
/// A connection may still be running a statement whose caller has gone. A new one is then quicker.
const LONGEST_PING: Duration = Duration::from_millis(500);
const LONGEST_IDLE: Duration = Duration::from_secs(60);
/// A connection in steady use needs no test, and one that sat through a restart must not be used.
const TRUSTED_FOR: Duration = Duration::from_millis(200);

/// Every statement is written for an index. These settings keep a plan made while a table was small from
/// scanning it once it is large. The timeouts keep a frozen node from holding a tenant's gate.
const SESSION: &str = "set enable_seqscan = off; set enable_bitmapscan = off; set enable_hashjoin = off;
    set enable_mergejoin = off; set plan_cache_mode = force_generic_plan; set jit = off;
    set default_transaction_isolation = 'read committed';
    set idle_in_transaction_session_timeout = '10s'; set lock_timeout = '20s'";
/// Named, so that they can travel with `begin` and need no planning. Proposals are locked in order of id, so that two
/// batches cannot deadlock.
const LOCKS: &str = "prepare take_lock (bigint) as select pg_advisory_xact_lock($1);
    prepare share_lock (bigint) as select pg_advisory_xact_lock_shared($1);
    prepare lock_proposals (uuid, uuid[]) as
    select count(*) from (select id from unnest($2) id order by id) wanted,
    lateral (select from states where tenant_id = $1 and id = wanted.id for no key update) locked";

static LAST_FAILURE: Mutex<Option<Instant>> = Mutex::new(None);

impl From<sqlx::Error> for Error {
    fn from(error: sqlx::Error) -> Self {
        // An error does not say which connection it came from, so each is tested before its next use.
        *LAST_FAILURE.lock() = Some(Instant::now());
        if !is_passing(&error) {
            return Self::internal(error);
        }
        tracing::warn!(%error, "the database is unavailable");
        Self::Unavailable
    }
}

pub struct Connector {
    pub options: PgConnectOptions,
    pub send_mark: Arc<SendMark>,
}

impl managed::Manager for Connector {
    type Type = Db;
    type Error = sqlx::Error;

    async fn create(&self) -> sqlx::Result<Db> {
        let mut db = self.options.connect().await?;
        raw_sql(SESSION).execute(&mut db).await?;
        raw_sql(LOCKS).execute(&mut db).await?;
        installation::look_for_restore(&mut db, self.send_mark.read()).await.map(|()| db)
    }

    async fn recycle(&self, db: &mut Db, metrics: &Metrics) -> RecycleResult<sqlx::Error> {
        let last_taken = Some(metrics.recycled.unwrap_or(metrics.created));
        if metrics.last_used() > TRUSTED_FOR || last_taken <= *LAST_FAILURE.lock() {
            timeout(LONGEST_PING, db.ping()).await.map_err(|_| sqlx::Error::PoolTimedOut)??;
        }
        Ok(())
    }
}

pub type Connection = managed::Object<Connector>;

pub struct Pool(managed::Pool<Connector>);

impl Pool {
    pub fn new(connector: Connector) -> Result<Self> {
        let builder = managed::Pool::builder(connector).max_size(CONNECTIONS).queue_mode(QueueMode::Lifo);
        builder.build().map(Self).map_err(Error::internal)
    }

    pub async fn get(&self) -> Result<Connection> {
        let failure = match timeout(LONGEST_WAIT, self.0.get()).await {
            Ok(Ok(connection)) => return Ok(connection),
            Ok(Err(PoolError::Backend(error))) => error,
            Ok(Err(_)) => sqlx::Error::PoolClosed,
            Err(_) => sqlx::Error::PoolTimedOut,
        };
        Err(failure.into())
    }

    /// Sends `first` together with `begin`. It takes no parameters, so it may hold only numbers and ids.
    pub async fn begin(&self, first: String) -> Result<Transaction> {
        let mut transaction = Transaction(Some(self.get().await?));
        raw_sql(AssertSqlSafe(format!("begin; {first}"))).execute(&mut *transaction).await?;
        Ok(transaction)
    }

    pub fn options(&self) -> &PgConnectOptions {
        &self.0.manager().options
    }

    pub fn close_idle(&self) {
        self.0.retain(|_, metrics| metrics.last_used() < LONGEST_IDLE);
    }

    pub fn close(&self) {
        self.0.close();
    }
}

/// Rolls back when it is dropped. The connection leaves it only once the transaction has ended.
pub struct Transaction(Option<Connection>);

/// Proof that the database confirmed a commit.
pub struct Committed(());

pub async fn commit(mut transaction: Transaction) -> Result<Committed> {
    raw_sql("commit").execute(&mut *transaction).await?;
    transaction.0 = None;
    Ok(Committed(()))
}

impl Deref for Transaction {
    type Target = Db;

    fn deref(&self) -> &Db {
        self.0.as_ref().expect("it has not ended")
    }
}

impl DerefMut for Transaction {
    fn deref_mut(&mut self) -> &mut Db {
        self.0.as_mut().expect("it has not ended")
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        let Some((mut connection, runtime)) = self.0.take().zip(Handle::try_current().ok()) else { return };
        runtime.spawn(async move {
            if !matches!(timeout(LONGEST_WAIT, raw_sql("rollback").execute(&mut *connection)).await, Ok(Ok(_))) {
                drop(Connection::take(connection));
            }
        });
    }
}
