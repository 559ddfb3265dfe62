//! A tenant's own PostgreSQL. Names come from its catalogue, and values are always bound.

mod access;
mod catalogue;
mod deletion;
mod restoration;
mod update;

use countersign_domain::{
    excerpt,
    network::Purpose,
    operation::{Change, Intent, records::Rows},
    outcome::Outcome,
};
use percent_encoding::percent_decode_str;
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use sqlx::{
    ConnectOptions, PgConnection,
    postgres::{PgConnectOptions, PgSslMode},
};
use url::Url;

use super::{Connectors, Reach, Trouble, Witness, guard::CONNECT_TIMEOUT};

/// Fixes how values are written as text. Without row security a hidden row is an error, and not a silent omission.
const SESSION: &str = "set datestyle = 'ISO, YMD'; set intervalstyle = 'postgres'; set timezone = 'UTC';
    set extra_float_digits = 3; set bytea_output = 'hex'; set row_security = off; set synchronous_commit = on;
    set default_transaction_isolation = 'read committed';
    set statement_timeout = '60s'; set lock_timeout = '10s'; set idle_in_transaction_session_timeout = '30s'";

const INSUFFICIENT_PRIVILEGE: &str = "42501";

type Db = PgConnection;

impl From<sqlx::Error> for Trouble {
    fn from(error: sqlx::Error) -> Self {
        match error.as_database_error() {
            Some(fault) if !crate::error::is_passing(&error) => {
                let words = format!("The database answered: {}.", excerpt(fault.message(), 500));
                if fault.code().as_deref() == Some(INSUFFICIENT_PRIVILEGE) {
                    Self::Forbidden(words)
                } else {
                    Self::Refused("arguments", words)
                }
            }
            _ => Self::Unreachable(format!("The database could not be used: {error}")),
        }
    }
}

/// The URL without its password, and the password.
pub fn split_url(url: &Url) -> Result<(String, Option<String>), String> {
    let is_named =
        url.host_str().is_some_and(|host| !host.contains('%')) && !url.username().is_empty() && url.path().len() > 1;
    if !is_named || url.query_pairs().any(|(key, _)| key != "sslmode") {
        return Err(
            "Write postgres://USER@HOST:5432/DATABASE, with no option but sslmode. A Unix socket cannot be used."
                .to_owned(),
        );
    }
    let (password, mut bare) = (url.password().map(decoded), url.clone());
    let _ = bare.set_password(None);
    Ok((bare.into(), password))
}

fn decoded(part: &str) -> String {
    percent_decode_str(part).decode_utf8_lossy().into_owned()
}

impl Connectors {
    async fn open_database(&self, reach: Reach<'_>) -> Result<Db, Trouble> {
        let url = Url::parse(&reach.service.url).map_err(|error| Trouble::Forbidden(error.to_string()))?;
        let (host, port) = (url.host_str().unwrap_or_default().trim_matches(['[', ']']), url.port().unwrap_or(5432));
        let asked = url.query_pairs().next().map(|(_, mode)| mode.into_owned());
        // Only a host that the operator has listed may do without verified TLS, and only if the URL does not ask for it.
        let listed = self.guard.addresses(Purpose::Connection, host, port, false).await;
        let (mode, addresses) = match (asked.as_deref(), listed) {
            (Some("disable"), listed) => (PgSslMode::Disable, listed?),
            (Some("require"), Ok(listed)) => (PgSslMode::Require, listed),
            (None | Some("prefer" | "allow"), Ok(listed)) => (PgSslMode::Prefer, listed),
            _ => (PgSslMode::VerifyFull, self.guard.addresses(Purpose::Connection, host, port, true).await?),
        };
        // The password is always set, or sqlx would take the operator's from the environment.
        let options = PgConnectOptions::new_without_pgpass()
            .host(host)
            .port(port)
            .username(&decoded(url.username()))
            .password(reach.secret.map_or("", |secret| secret.expose_secret()))
            .database(&decoded(&url.path()[1..]))
            .ssl_mode(mode)
            .application_name("countersign")
            .disable_statement_logging();
        let tries = addresses.iter().map(|address| {
            let options = options.clone().hostaddr(address.ip());
            Box::pin(async move { options.connect().await })
        });
        let connected = tokio::time::timeout(CONNECT_TIMEOUT, futures_util::future::select_ok(tries)).await;
        let failed =
            |why: &dyn std::fmt::Display| Trouble::Unreachable(format!("Connecting or signing in failed: {why}"));
        let (mut db, _) = connected.map_err(|_| failed(&"no answer in time"))?.map_err(|error| failed(&error))?;
        sqlx::raw_sql(SESSION).execute(&mut db).await?;
        let own = sqlx::query_scalar(
            "select count(distinct relname) = 2 from pg_class where relname in ('key_fingerprints', 'current_lineage')",
        );
        if own.fetch_one(&mut db).await? {
            Err(Trouble::Forbidden("A connection cannot name Countersign's own database.".to_owned()))
        } else {
            Ok(db)
        }
    }

    pub(super) async fn test_database(&self, reach: Reach<'_>) -> Result<String, Trouble> {
        let mut db = self.open_database(reach).await?;
        for allowance in &reach.service.allowed {
            if catalogue::role(&mut db, &allowance.name).await?.is_none() {
                catalogue::table_named(&mut db, reach.service, &allowance.name, "allow").await?;
            }
        }
        Ok("Connected, signed in, and found everything that is allowed.".to_owned())
    }

    /// `deleted` holds the rows that a restore is about.
    pub(super) async fn read_database(
        &self,
        reach: Reach<'_>,
        intent: Intent,
        deleted: Vec<Rows>,
    ) -> Result<Change, Trouble> {
        let (mut db, service) = (self.open_database(reach).await?, reach.service);
        sqlx::raw_sql("begin isolation level repeatable read read only").execute(&mut db).await?;
        let change = match intent {
            Intent::Update(asked) => {
                update::read(&mut db, service, &asked).await.map(|before| Change::Update(asked, before))
            }
            Intent::Delete(asked) => {
                deletion::read(&mut db, service, &asked, false).await.map(|groups| Change::Delete(asked, groups))
            }
            Intent::Restore(asked) => {
                restoration::read(&mut db, service, deleted).await.map(|found| Change::Restore(asked, found))
            }
            Intent::Access(asked) => {
                access::read(&mut db, service, &asked).await.map(|grants| Change::Access(asked, grants))
            }
            _ => Err(Trouble::wrong_system()),
        };
        let _ = sqlx::Connection::close(db).await;
        change
    }

    /// Compares and writes in one transaction, whose id is stored with the attempt before it may commit.
    pub(super) async fn write_database(
        &self,
        reach: Reach<'_>,
        change: &Change,
        witness: Witness<'_>,
    ) -> Result<Value, Outcome> {
        let write = async {
            let (mut db, service) = (self.open_database(reach).await?, reach.service);
            sqlx::raw_sql("begin").execute(&mut db).await?;
            let result = match change {
                Change::Update(asked, before) => update::write(&mut db, service, asked, before).await,
                Change::Delete(asked, groups) => deletion::write(&mut db, service, asked, groups).await,
                Change::Restore(_, restoration) => restoration::write(&mut db, service, restoration).await,
                Change::Access(asked, grants) => access::write(&mut db, service, asked, grants).await,
                _ => Err(Trouble::wrong_system()),
            }?;
            sqlx::raw_sql("set constraints all immediate").execute(&mut db).await?;
            check_nothing_else_is_lost(&mut db, change).await?;
            let (id, started): (String, String) =
                sqlx::query_as("select pg_current_xact_id()::text, pg_postmaster_start_time()::text")
                    .fetch_one(&mut db)
                    .await?;
            Ok::<_, Trouble>((db, json!({"transaction": id, "server_started": started}), result))
        };
        let (mut db, evidence, mut result) = tokio::time::timeout(self.timeout, write)
            .await
            .map_err(|_| Outcome::not_now("The database did not answer in time."))??;
        if !witness(evidence.to_string()).await {
            return Err(Outcome::not_now("The attempt could not be recorded, so it was rolled back."));
        }
        let lost =
            |why: &dyn std::fmt::Display| Outcome::no_answer(format!("The commit was sent, and not confirmed: {why}"));
        tokio::time::timeout(self.timeout, sqlx::raw_sql("commit").execute(&mut db))
            .await
            .map_err(|_| lost(&"no answer in time"))?
            .map_err(|error| lost(&error))?;
        let _ = sqlx::Connection::close(db).await;
        result["transaction"] = evidence["transaction"].clone();
        Ok(result)
    }

    pub(super) async fn ask_database(
        &self,
        reach: Reach<'_>,
        change: &Change,
        evidence: Option<&str>,
    ) -> Result<Value, Outcome> {
        let undone = |why: &str| Err(Outcome::ProvenUndone(why.to_owned()));
        let Some(evidence) = evidence.and_then(|evidence| serde_json::from_str::<Value>(evidence).ok()) else {
            return undone("The attempt ended before it could commit.");
        };
        let mut db = self.open_database(reach).await?;
        let asked = sqlx::query_as("select pg_xact_status($1::xid8), pg_postmaster_start_time()::text")
            .bind(evidence["transaction"].as_str());
        let (status, started): (Option<String>, String) = asked.fetch_one(&mut db).await.map_err(Trouble::from)?;
        // After a crash or a failover, the id of a transaction that was lost can be given to another.
        if status.as_deref() == Some("committed") && evidence["server_started"] != started {
            let deleted =
                if let Change::Restore(_, restoration) = change { restoration.missing.clone() } else { Vec::new() };
            if !matches!(self.read_database(reach, change.intent(), deleted).await, Err(Trouble::Refused(..))) {
                return Err(Outcome::Refused(
                    "The database has restarted since, and its rows do not confirm the commit.".to_owned(),
                ));
            }
        }
        match status.as_deref() {
            Some("committed") => Ok(
                json!({"transaction": evidence["transaction"], "reply": "The database confirms that the transaction committed."}),
            ),
            Some("aborted") => undone("The database confirms that the transaction was rolled back."),
            Some(_) => Err(Outcome::not_now("The transaction is still open.")),
            None => Err(Outcome::Refused("The database no longer remembers the transaction.".to_owned())),
        }
    }
}

/// The connection is new, so its counts are this transaction's. They show what a trigger or a rule took too.
async fn check_nothing_else_is_lost(db: &mut Db, change: &Change) -> Result<(), Trouble> {
    let reviewed = match change {
        Change::Delete(_, groups) => countersign_domain::operation::records::count_lost(groups),
        _ => 0,
    };
    // A row that moves between partitions is deleted from one and added to another. TRUNCATE shows only as its lock.
    let counted = sqlx::query_as(
        "select coalesce(sum(n_tup_del), 0)::bigint, coalesce(bool_or(relispartition and n_tup_ins > 0), false),
             exists (select from pg_locks join pg_class on oid = relation
                 where pid = pg_backend_pid() and mode = 'AccessExclusiveLock' and relkind = 'r' and relpersistence <> 't')
         from pg_stat_xact_user_tables join pg_class on oid = relid where relpersistence <> 't'",
    );
    let (gone, partition_grew, truncated): (i64, bool, bool) = counted.fetch_one(db).await?;
    let moved =
        usize::from(partition_grew && matches!(change, Change::Update(_, before) if !before.table.has_triggers));
    if truncated || gone as usize > reviewed + moved {
        return Err(Trouble::Forbidden(
            "The database would have deleted more rows than were reviewed, so nothing was changed.".to_owned(),
        ));
    }
    Ok(())
}

/// Passes only if the target reads now exactly as it did for the review.
fn unchanged<T: PartialEq>(now: Result<T, Trouble>, reviewed: &T, what: &str) -> Result<(), Trouble> {
    match now {
        Ok(now) if now == *reviewed => Ok(()),
        Ok(_) => Err(Trouble::Changed(format!("{what} changed after the review."))),
        Err(Trouble::Refused(_, why)) => Err(Trouble::Changed(format!("{what} changed after the review. {why}"))),
        Err(other) => Err(other),
    }
}
