use anyhow::Result;
use clap::{Args, Subcommand};
use countersign_domain::authority::Role;
use countersign_server::{Gateway, gateway::NewMember};

use super::{InTenant, print, read_secret};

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
        /// Read their password from standard input. Without this, an invitation link is printed
        #[arg(long)]
        password_stdin: bool,
    },
    /// Print the address, roles and groups of each
    List(InTenant),
    /// Print a one-time link at which a person chooses a new password
    Reset(Who),
    /// Remove a person. This ends their sign-ins and voids their unused approvals
    Remove(Who),
}

fn role(written: &str) -> Result<Role, &'static str> {
    written.trim().to_lowercase().parse().map_err(|_| "choose reviewer, admin or auditor")
}

impl Command {
    pub async fn run(self, gateway: &Gateway) -> Result<()> {
        match self {
            Self::Add { who: Who { place, email }, roles, groups, password_stdin } => {
                let (admin, member) = (place.admin(gateway).await?, NewMember { email, roles, groups });
                match password_stdin {
                    true => Ok(gateway.add_member(&admin, member, read_secret("Password")?).await?),
                    false => print(gateway.invite_member(&admin, member).await?),
                }
            }
            Self::List(place) => place.admin(gateway).await?.tenant.members().try_for_each(|grant| {
                let roles: Vec<_> = grant.roles.iter().map(Role::to_string).collect();
                print(format!("{}\t{}\t{}", grant.email, roles.join(","), grant.groups.join(",")))
            }),
            Self::Reset(Who { place, email }) => print(gateway.reset_link(&place.admin(gateway).await?, &email).await?),
            Self::Remove(Who { place, email }) => {
                Ok(gateway.remove_member(&place.admin(gateway).await?, &email).await?)
            }
        }
    }
}
