use anyhow::Result;
use clap::{Args, Subcommand};
use countersign_domain::authority::Scope;
use countersign_server::Gateway;

use super::{InTenant, print};

#[derive(Args)]
pub struct Which {
    #[command(flatten)]
    place: InTenant,
    name: String,
}

#[derive(Subcommand)]
pub enum Command {
    /// Add an agent, and print its key
    Add {
        #[command(flatten)]
        which: Which,
        /// propose, or report-targets. No key can do both
        #[arg(long, default_value = "propose", value_parser = scope)]
        scope: Scope,
    },
    /// Print the name and scope of each
    List(InTenant),
    /// Print a new key for an agent
    Rotate {
        #[command(flatten)]
        which: Which,
        /// How long the old key goes on working
        #[arg(long, default_value = "0s", value_name = "TIME")]
        overlap: countersign_domain::policy::Span,
    },
    /// End an agent's keys, and stop its approved work
    Revoke(Which),
}

fn scope(written: &str) -> Result<Scope, &'static str> {
    written.parse().map_err(|_| "choose propose or report-targets")
}

impl Command {
    pub async fn run(self, gateway: &Gateway) -> Result<()> {
        match self {
            Self::Add { which: Which { place, name }, scope } => {
                print(gateway.add_agent(&place.admin(gateway).await?, &name, scope).await?.0)
            }
            Self::List(place) => {
                let tenant = place.admin(gateway).await?.tenant;
                let mut live = tenant.agents.values().filter(|agent| !agent.revoked);
                live.try_for_each(|agent| {
                    print(format!("{}\t{}{}", agent.name, agent.scope, if agent.paused { "\tpaused" } else { "" }))
                })
            }
            Self::Rotate { which: Which { place, name }, overlap } => {
                print(gateway.rotate_agent_key(&place.admin(gateway).await?, &name, overlap.0).await?.0)
            }
            Self::Revoke(Which { place, name }) => {
                Ok(gateway.revoke_agent(&place.admin(gateway).await?, &name).await?)
            }
        }
    }
}
