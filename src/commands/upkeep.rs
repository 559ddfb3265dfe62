//! Commands for whoever runs the server.

use anyhow::{Result, bail, ensure};
use clap::Subcommand;
use countersign_server::{Gateway, gateway::Grade};

use super::{InTenant, print, progress};

#[derive(Subcommand)]
pub(super) enum Command {
    /// Check the database, the keys, every sender and connection, and every audit trail
    Doctor,
    /// Move to new keys
    #[command(subcommand)]
    Keys(Keys),
    /// Erase the content of every proposal that mentions a customer's address
    Erase {
        #[command(flatten)]
        place: InTenant,
        address: String,
    },
    /// Set how long the content of finished proposals is kept
    Retention {
        #[command(flatten)]
        place: InTenant,
        #[arg(long, value_name = "N", required_unless_present = "forever", conflicts_with = "forever")]
        days: Option<u32>,
        /// Keep everything, which is the default
        #[arg(long)]
        forever: bool,
    },
    /// Say that the database was restored in a way that leaves no trace, such as a disk snapshot
    Restored,
}

#[derive(Subcommand)]
pub enum Keys {
    /// Make the next key file, to be copied to nodes that have a data directory of their own
    Prepare,
    /// Put the next key in use, and print its public key
    Rotate,
}

pub const HELD: &str = "Every unfinished proposal is held, every tenant is paused, and everyone is signed out.";

impl Command {
    pub async fn run(self, gateway: &Gateway) -> Result<()> {
        match self {
            Self::Doctor => doctor(gateway).await,
            Self::Keys(Keys::Prepare) => {
                print(gateway.settings.data_dir.join(format!("keys/{}.key", gateway.prepare_keys().await?)).display())
            }
            Self::Keys(Keys::Rotate) => {
                eprintln!(
                    "Generation {} is in use. Back the keys folder up again, and keep its older files.",
                    gateway.rotate_keys().await?
                );
                print(gateway.audit_key().await?)
            }
            Self::Erase { place, address } => {
                let (admin, bar) = (place.admin(gateway).await?, progress(None));
                let erasure =
                    gateway.erase_customer(&admin, &address, move |searched| bar.set_position(searched as u64)).await?;
                if erasure.running > 0 { bail!("{erasure}") } else { print(erasure) }
            }
            Self::Retention { place, days, .. } => {
                Ok(gateway.set_retention(&place.admin(gateway).await?, days).await?)
            }
            Self::Restored => gateway.declare_restored().await.map(|()| print(HELD))?,
        }
    }
}

async fn doctor(gateway: &Gateway) -> Result<()> {
    let mut faults = 0;
    let report = |grade, words| {
        let label = match grade {
            Grade::Fine => "ok   ",
            Grade::Note => "note ",
            Grade::Fault => "FAULT",
        };
        faults += usize::from(grade == Grade::Fault);
        // A reader that has gone changes no finding.
        let _ = print(format!("{label} {words}"));
    };
    gateway.doctor(report).await?;
    ensure!(faults == 0, "{} found", countersign_domain::counted(faults, "fault"));
    Ok(())
}
