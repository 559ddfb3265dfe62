//! Countersign without its pages: storage, use cases, the agent API, connectors and workers.

pub mod api;
pub mod auth;
mod claimed;
mod company;
mod connectors;
mod error;
pub mod event;
pub mod gateway;
mod keys;
mod lanes;
pub mod metrics;
mod send_mark;
mod signals;
mod store;
pub mod tenant;
pub mod workers;

use std::{path::PathBuf, time::Duration};

use countersign_domain::network::AllowedNetworks;
pub use error::{Error, OpenError, Result};
pub use gateway::Gateway;
use url::Url;

/// What the operator has set.
#[derive(Clone)]
pub struct Settings {
    pub database_url: String,
    /// Holds the key files and the send mark.
    pub data_dir: PathBuf,
    pub public_url: Url,
    pub allowed_networks: AllowedNetworks,
    pub send_timeout: Duration,
}

impl Settings {
    /// The full address of a page, from a path that starts with a slash.
    pub fn link(&self, path: &str) -> String {
        format!("{}{path}", self.public_url.as_str().trim_end_matches('/'))
    }
}

pub fn use_ring_for_tls() {
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but every client here can share it")]
    // An error means that it is installed already.
    let _ = rustls::crypto::ring::default_provider().install_default();
}

fn to_json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("plain data serialises")
}

/// Runs `work` off the async threads when its input is large enough to hold them up.
pub async fn compute<T: Send + 'static>(bytes: usize, work: impl FnOnce() -> T + Send + 'static) -> Result<T> {
    if bytes < 32 << 10 { Ok(work()) } else { tokio::task::spawn_blocking(work).await.map_err(Error::internal) }
}
