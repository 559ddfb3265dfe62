use anyhow::Result;
use clap::{Args, Subcommand};
use countersign_domain::authority::Role;
use countersign_server::{Gateway, gateway::NewMember};

use super::{InTenant, read_secret};

#[derive(Args)]
pub struct Who {
    #[command(flatten)]
    place: InTenant,
    email: String,
}

#[derive(Subcommand)]
pub enum Command {
    /// Add a person
    Add {
        #[command(flatten)]
        who: Who,
        /// reviewer, admin or auditor. Repeat it for several
        #[arg(long = "role", required = true, value_delimiter = ',', value_name = "ROLE", value_parser = role)]
        roles: Vec<Role>,
        /// A group that rules can name. Repeat it for several
        #[arg(long = "group", value_name = "NAME")]
        groups: Vec<String>,
        /// Read their password from standard input
        #[arg(long, required = true)]
        password_stdin: bool,
    },
    /// Set a person's password from standard input, and end their sign-ins
    Password(Who),
    /// Remove a person. This ends their sign-ins and voids their unused approvals
    Remove(Who),
}

fn role(written: &str) -> Result<Role, &'static str> {
    written.trim().to_lowercase().parse().map_err(|_| "choose reviewer, admin or auditor")
}

impl Command {
    pub async fn run(self, gateway: &Gateway) -> Result<()> {
        Ok(match self {
            Self::Add { who: Who { place, email }, roles, groups, .. } => {
                gateway
                    .add_member(
                        &place.admin(gateway).await?,
                        NewMember { email, roles, groups },
                        read_secret("Password")?,
                    )
                    .await
            }
            Self::Password(Who { place, email }) => {
                gateway.set_password(&place.admin(gateway).await?, &email, read_secret("Password")?).await
            }
            Self::Remove(Who { place, email }) => gateway.remove_member(&place.admin(gateway).await?, &email).await,
        }?)
    }
}
