use std::{fmt::Display, path::PathBuf, time::Duration};

use countersign_domain::{input::Faults, status::Status, verdict::Bar};
use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Every message here is fit to show to the caller.
#[derive(Clone, Debug, thiserror::Error, Serialize, Deserialize)]
pub enum Error {
    #[error("Sign in, or send a valid key as `Authorization: Bearer KEY`.")]
    Unauthenticated,
    #[error("{0}")]
    Forbidden(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Invalid(Faults),
    #[error("{0}")]
    Malformed(String),
    #[error("{0}")]
    TooLarge(String),
    /// `status` is the real state of the proposal that is in the way, if one is.
    #[error("{message}")]
    Conflict { message: String, status: Option<Status> },
    #[error("{message}")]
    TooMany { message: String, retry_after: Duration },
    #[error("{0}")]
    Upstream(String),
    #[error("This route does not take that method. The Allow header names those that it does.")]
    WrongMethod,
    #[error("The server cannot take this just now. Nothing was changed. Try again in a moment.")]
    Busy,
    #[error("The database is not answering, so it is not known whether this took effect. Look again shortly.")]
    Unavailable,
    #[error("Something went wrong on the server. Its log has the cause.")]
    Internal,
}

impl Error {
    pub fn invalid(field: &str, fix: impl Into<String>) -> Self {
        Self::Invalid(Faults::one(field, fix))
    }

    pub fn conflict(message: impl Into<String>) -> Self {
        Self::Conflict { message: message.into(), status: None }
    }

    pub fn no_proposal() -> Self {
        Self::NotFound("There is no such proposal.".to_owned())
    }

    pub fn internal(cause: impl Display) -> Self {
        tracing::error!(%cause, "internal error");
        Self::Internal
    }

    pub fn http_status(&self) -> axum::http::StatusCode {
        use axum::http::StatusCode;
        match self {
            Self::Unauthenticated => StatusCode::UNAUTHORIZED,
            Self::Forbidden(_) => StatusCode::FORBIDDEN,
            Self::NotFound(_) => StatusCode::NOT_FOUND,
            Self::WrongMethod => StatusCode::METHOD_NOT_ALLOWED,
            Self::Invalid(_) => StatusCode::UNPROCESSABLE_ENTITY,
            Self::Malformed(_) => StatusCode::BAD_REQUEST,
            Self::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Self::Conflict { .. } => StatusCode::CONFLICT,
            Self::TooMany { .. } => StatusCode::TOO_MANY_REQUESTS,
            Self::Upstream(_) => StatusCode::BAD_GATEWAY,
            Self::Busy | Self::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            Self::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }
}

impl From<Bar> for Error {
    fn from(bar: Bar) -> Self {
        Self::Forbidden(format!("{bar}."))
    }
}

impl From<Faults> for Error {
    fn from(faults: Faults) -> Self {
        Self::Invalid(faults)
    }
}

/// Whether the same statement may work later.
pub(crate) fn is_passing(error: &sqlx::Error) -> bool {
    use sqlx::Error::{Database, Io, PoolClosed, PoolTimedOut, Protocol, Tls};
    // Connection trouble, a rolled-back or timed-out transaction, a lack of resources, a shutdown.
    const CLASSES: [&str; 6] = ["08", "25", "40", "53", "55", "57"];
    match error {
        Database(fault) => fault.code().is_some_and(|code| CLASSES.iter().any(|class| code.starts_with(class))),
        other => matches!(other, Io(_) | Tls(_) | Protocol(_) | PoolTimedOut | PoolClosed),
    }
}

pub(crate) fn root_cause(error: &dyn std::error::Error) -> String {
    std::iter::successors(Some(error), |cause| cause.source()).last().unwrap_or(error).to_string()
}

/// Why Countersign cannot start.
#[derive(Debug, thiserror::Error)]
pub enum OpenError {
    #[error("cannot use the database: {0}. Check DATABASE_URL, and that PostgreSQL 15 or later is running")]
    Database(#[from] sqlx::Error),
    #[error("cannot bring the database up to date: {0}")]
    Migration(#[from] sqlx::migrate::MigrateError),
    #[error("the database has fsync or synchronous_commit off, so a power cut could repeat an action. Turn both on")]
    NotDurable,
    #[error(
        "this database was set up with another key than {0}. Copy the keys folder from the data directory that goes with it, or name that directory with --data-dir"
    )]
    MissingKey(PathBuf),
    #[error("cannot use {0}: {1}. Choose a data directory that you can write with --data-dir")]
    File(PathBuf, std::io::Error),
    #[error(transparent)]
    Other(#[from] Error),
}
