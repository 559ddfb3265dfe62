//! Commands about a tenant as a whole.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use clap::{Args, Subcommand};
use countersign_server::Gateway;

use super::{InTenant, print, read_secret};

#[derive(Subcommand)]
pub enum TenantCommand {
    /// Add a tenant
    Add { name: String },
}

impl TenantCommand {
    pub async fn run(self, gateway: &Gateway) -> Result<()> {
        let Self::Add { name } = self;
        Ok(gateway.add_tenant(&name).await?)
    }
}

#[derive(Subcommand)]
pub(super) enum PolicyCommand {
    /// Save a TOML file as the next version
    Apply {
        #[command(flatten)]
        place: InTenant,
        file: PathBuf,
    },
    /// Print the version in force
    Show(InTenant),
}

impl PolicyCommand {
    pub async fn run(self, gateway: &Gateway) -> Result<()> {
        match self {
            Self::Apply { place, file } => {
                let source = std::fs::read_to_string(&file).map_err(|error| {
                    anyhow!("cannot read {}: {error}. Name a TOML file saved as UTF-8", file.display())
                })?;
                let applied = gateway.apply_policy(&place.admin(gateway).await?, &source, None).await;
                for shortfall in applied
                    .map_err(|error| anyhow!("{}\nThe policy in force has not changed.", error.to_string().trim()))?
                {
                    eprintln!("Saved, with a warning: {shortfall}");
                }
                Ok(())
            }
            Self::Show(place) => print(gateway.policy_source(&place.admin(gateway).await?).await?.trim_end()),
        }
    }
}

#[derive(Subcommand)]
pub(super) enum WebhookCommand {
    /// Add an endpoint, and print its signing secret
    Add {
        #[command(flatten)]
        place: InTenant,
        url: String,
    },
}

impl WebhookCommand {
    pub async fn run(self, gateway: &Gateway) -> Result<()> {
        let Self::Add { place, url } = self;
        print(gateway.add_webhook(&place.admin(gateway).await?, &url).await?)
    }
}

/// A way that is not named is switched off.
#[derive(Args)]
pub struct Notices {
    #[command(flatten)]
    place: InTenant,
    /// Mail each reviewer from this sender
    #[arg(long, value_name = "ADDRESS")]
    sender: Option<String>,
    /// Post to Slack, reading the incoming webhook's URL from standard input
    #[arg(long)]
    slack_stdin: bool,
    /// The least time between two digests
    #[arg(long, default_value_t = 15, value_name = "N")]
    every_minutes: u32,
}

impl Notices {
    pub async fn run(self, gateway: &Gateway) -> Result<()> {
        let slack = if self.slack_stdin { read_secret("Slack URL")? } else { "".into() };
        Ok(gateway
            .set_notices(&self.place.admin(gateway).await?, self.sender.as_deref(), Some(slack), self.every_minutes)
            .await?)
    }
}

#[derive(Args)]
pub struct Pause {
    #[command(flatten)]
    place: InTenant,
    /// Only this agent's work
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
}

impl Pause {
    pub async fn run(self, gateway: &Gateway, paused: bool) -> Result<()> {
        let admin = self.place.admin(gateway).await?;
        Ok(match self.agent {
            Some(agent) => gateway.pause_agent(&admin, &agent, paused).await,
            None => gateway.set_paused(&admin, paused).await,
        }?)
    }
}
