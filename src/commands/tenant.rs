//! Commands about a tenant as a whole.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use clap::{ArgGroup, Args, Subcommand};
use countersign_domain::counted;
use countersign_server::{Gateway, tenant::Tenant};

use super::{InTenant, print, read_secret};

#[derive(Subcommand)]
pub enum TenantCommand {
    /// Add a tenant
    Add { name: String },
    /// Print the name of each
    List,
}

impl TenantCommand {
    pub async fn run(self, gateway: &Gateway) -> Result<()> {
        match self {
            Self::Add { name } => Ok(gateway.add_tenant(&name).await?),
            Self::List => gateway.tenant_names().await?.into_iter().try_for_each(print),
        }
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
    /// Print the version in force, or an earlier one
    Show {
        #[command(flatten)]
        place: InTenant,
        #[arg(long, value_name = "N")]
        version: Option<i32>,
    },
}

impl PolicyCommand {
    pub async fn run(self, gateway: &Gateway) -> Result<()> {
        match self {
            Self::Apply { place, file } => {
                let source = std::fs::read_to_string(&file).map_err(|error| {
                    anyhow!("cannot read {}: {error}. Name a TOML file saved as UTF-8", file.display())
                })?;
                let admin = place.admin(gateway).await?;
                let applied = gateway.apply_policy(&admin, &source, None).await;
                for shortfall in applied
                    .map_err(|error| anyhow!("{}\nThe policy in force has not changed.", error.to_string().trim()))?
                {
                    eprintln!("Saved, with a warning: {shortfall}");
                }
                let (before, now) = (admin.tenant, place.admin(gateway).await?.tenant);
                let rules = |tenant: &Tenant| counted(tenant.policy.rules.len(), "rule");
                eprintln!(
                    "Version {} is in force, with {}. The one before had {}.",
                    now.policy_version,
                    rules(&now),
                    rules(&before)
                );
                Ok(())
            }
            Self::Show { place, version: None } => {
                print(gateway.policy_source(&place.admin(gateway).await?).await?.trim_end())
            }
            Self::Show { place, version: Some(version) } => {
                let found = gateway.policy_versions(&place.admin(gateway).await?, version, 1).await?.pop();
                let found = found.filter(|found| found.version == version);
                print(found.ok_or_else(|| anyhow!("there is no version {version}"))?.source.trim_end())
            }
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
    /// Print the URL and state of each
    List(InTenant),
}

impl WebhookCommand {
    pub async fn run(self, gateway: &Gateway) -> Result<()> {
        match self {
            Self::Add { place, url } => print(gateway.add_webhook(&place.admin(gateway).await?, &url).await?),
            Self::List(place) => place.admin(gateway).await?.tenant.webhooks.iter().try_for_each(|webhook| {
                print(format!("{}\t{}", webhook.url, if webhook.is_disabled { "off" } else { "on" }))
            }),
        }
    }
}

/// A way that is not named is switched off.
#[derive(Args)]
#[command(group = ArgGroup::new("ways").args(["sender", "slack_stdin", "off"]).multiple(true).required(true))]
pub struct Notices {
    #[command(flatten)]
    place: InTenant,
    /// Mail each reviewer from this sender
    #[arg(long, value_name = "ADDRESS")]
    sender: Option<String>,
    /// Post to Slack, reading the incoming webhook's URL from standard input
    #[arg(long)]
    slack_stdin: bool,
    /// Send no notices
    #[arg(long, conflicts_with_all = ["sender", "slack_stdin"])]
    off: bool,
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
        match self.agent {
            Some(agent) => gateway.pause_agent(&admin, &agent, paused).await,
            None => gateway.set_paused(&admin, paused).await,
        }?;
        let tenant = self.place.admin(gateway).await?.tenant;
        eprintln!("{} is {}.", tenant.slug, if tenant.paused { "paused" } else { "running" });
        let stopped = tenant.agents.values().filter(|agent| agent.paused && !agent.revoked);
        stopped.for_each(|agent| eprintln!("Its agent {} is paused.", agent.name));
        Ok(())
    }
}
