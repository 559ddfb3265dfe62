//! Sends each operation to its connector: to read the target, to run, or to find out what happened.

use std::time::Duration;

use countersign_domain::{
    connection::{Connection, Recovery},
    operation::{Change, Intent, Operation, records::Rows, tool::Definition},
    outcome::Outcome,
    service::{Service, System},
};
use futures_util::future::BoxFuture;
use secrecy::SecretString;
use serde_json::Value;
use tokio::sync::Semaphore;
use uuid::Uuid;

use super::{Connectors, guard::Unreachable};
use crate::{Error, claimed::Claimed};

/// The most of a target's answer that is read and kept.
pub const LARGEST_ANSWER: usize = 1 << 20;
/// An agent is waiting for these.
const LONGEST_READ: Duration = Duration::from_secs(45);

/// For each connection. Each read of a database or a remote opens a connection to it, and can hold 25 MB.
const READS_AT_ONCE: usize = 4;

/// A service with its secret.
#[derive(Clone, Copy)]
pub struct Reach<'a> {
    /// The connection's id and version.
    pub identity: (Uuid, i32),
    pub service: &'a Service,
    pub secret: Option<&'a SecretString>,
}

impl<'a> Reach<'a> {
    pub fn of(connection: &'a Connection, secret: Option<&'a SecretString>) -> Result<Self, Trouble> {
        Ok(Self {
            identity: (connection.id, connection.version),
            service: connection.service().ok_or_else(Trouble::wrong_system)?,
            secret,
        })
    }
}

/// Stores evidence with the attempt. False means that the attempt is no longer this worker's, and must not go on.
pub type Witness<'a> = &'a (dyn Fn(String) -> BoxFuture<'static, bool> + Sync);

/// Why a target was left as it is.
pub enum Trouble {
    /// The request does not fit the target. Holds the field and the fix.
    Refused(&'static str, String),
    /// The connection cannot do this until an admin changes something.
    Forbidden(String),
    Unreachable(String),
    Changed(String),
}

impl Trouble {
    pub(super) fn wrong_system() -> Self {
        Self::Forbidden("This action does not belong to this connection.".to_owned())
    }
}

impl From<Unreachable> for Trouble {
    fn from(error: Unreachable) -> Self {
        if let Unreachable::Forbidden(_) = error {
            Self::Forbidden(error.to_string())
        } else {
            Self::Unreachable(error.to_string())
        }
    }
}

impl From<Trouble> for Outcome {
    fn from(trouble: Trouble) -> Self {
        match trouble {
            Trouble::Refused(_, words) | Trouble::Forbidden(words) => Self::Refused(words),
            Trouble::Unreachable(words) => Self::not_now(words),
            Trouble::Changed(words) => Self::target_changed(words),
        }
    }
}

impl From<Trouble> for Error {
    fn from(trouble: Trouble) -> Self {
        match trouble {
            Trouble::Refused(field, fix) => Self::invalid(field, fix),
            Trouble::Forbidden(words) => Self::invalid("arguments.connection", words),
            Trouble::Unreachable(words) | Trouble::Changed(words) => Self::Upstream(words),
        }
    }
}

impl Connectors {
    /// Reads the target. `deleted` holds the rows that a restore is about.
    pub async fn prepare(&self, reach: Reach<'_>, intent: Intent, deleted: Vec<Rows>) -> Result<Change, Trouble> {
        let turns = self
            .target_turns
            .lock()
            .entry(reach.identity.0)
            .or_insert_with(|| Semaphore::new(READS_AT_ONCE).into())
            .clone();
        let read = async {
            let _turn = turns.acquire().await;
            match intent {
                Intent::Commit(asked) => self.read_remote(reach, &asked).await.map(|base| Change::Commit(asked, base)),
                Intent::Http(call) => self.read_api(reach, &call).await.map(|found| Change::Http(call, found)),
                Intent::Tool(call) => {
                    let pinned = reach.service.pinned(&call.tool).ok_or_else(Trouble::wrong_system)?.clone();
                    Ok(Change::Tool(call, Definition(pinned)))
                }
                records => self.read_database(reach, records, deleted).await,
            }
        };
        tokio::time::timeout(LONGEST_READ, Box::pin(read))
            .await
            .map_err(|_| Trouble::Unreachable("The target did not answer in time.".to_owned()))?
    }

    pub(super) async fn run(&self, claimed: &Claimed, witness: Witness<'_>) -> Result<Value, Outcome> {
        let reach = Reach::of(&claimed.connection, claimed.secret.as_ref())?;
        let Operation { change, .. } = serde_json::from_slice(&claimed.payload).map_err(|_| Trouble::wrong_system())?;
        let only_asks = claimed.ticket.follows_uncertainty && claimed.ticket.recovery == Recovery::Evidence;
        match &change {
            Change::Http(call, found) => self.call_api(reach, call, found, Some(claimed)).await,
            Change::Tool(call, pinned) => self.call_tool(reach, call, pinned, Some(claimed)).await,
            Change::Commit(asked, base) if !claimed.may_act => self.ask_remote(reach, asked, base, claimed).await,
            Change::Commit(asked, base) => self.push(reach, asked, base, claimed).await,
            _ if only_asks => {
                let asking = self.ask_database(reach, &change, claimed.evidence.as_deref());
                tokio::time::timeout(self.timeout, asking)
                    .await
                    .map_err(|_| Outcome::not_now("The database did not answer in time."))?
            }
            _ => self.write_database(reach, &change, witness).await,
        }
    }

    /// A read changes nothing, so it needs no claim, and one that goes wrong has simply failed.
    pub async fn read(&self, reach: Reach<'_>, change: &Change) -> Result<Value, String> {
        let read = async {
            match change {
                Change::Http(call, found) => self.call_api(reach, call, found, None).await,
                Change::Tool(call, pinned) => self.call_tool(reach, call, pinned, None).await,
                _ => Err(Trouble::wrong_system().into()),
            }
        };
        let answer = tokio::time::timeout(LONGEST_READ, Box::pin(read))
            .await
            .map_err(|_| "The target did not answer in time.")?;
        answer.map_err(|outcome| outcome.problem().unwrap_or_default())
    }

    pub async fn test_service(&self, reach: Reach<'_>) -> Result<String, Trouble> {
        match reach.service.system {
            System::Postgres => self.test_database(reach).await,
            System::Git => self.test_remote(reach).await,
            System::Http => self.test_api(reach).await,
            System::Mcp => self.test_server(reach).await,
        }
    }
}
