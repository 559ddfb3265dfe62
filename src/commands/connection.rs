use anyhow::Result;
use clap::{Args, Subcommand};
use countersign_server::{Gateway, gateway::NewConnection};

use super::{
    InTenant, print, read_secret,
    sender::{Manage, warn_if_voiding},
};

#[derive(Subcommand)]
pub enum Command {
    /// Add a connection, or replace the one with this name
    Add(Add),
    /// Print the name, URL and allow-list of each
    List(InTenant),
    #[command(flatten)]
    Manage(Manage),
}

#[derive(Args)]
pub struct Add {
    #[command(flatten)]
    place: InTenant,
    name: String,
    /// postgres://USER@HOST/DATABASE, https://…, or file:///… for a git repository
    #[arg(long)]
    url: String,
    /// By default from the URL
    #[arg(long, value_parser = ["postgres", "git", "http", "mcp"])]
    kind: Option<String>,
    /// A table, role, path or tool: NAME[=EFFECT][ # what a reversal would not undo]. Repeat it for several
    #[arg(long, required = true, value_name = "ENTRY")]
    allow: Vec<String>,
    /// Grant it to this agent only. Repeat it for several [default: all of today's agents]
    #[arg(long = "agent", value_name = "NAME")]
    agents: Vec<String>,
    /// Read the password or token from standard input
    #[arg(long)]
    secret_stdin: bool,
    /// Send the token in this header, and not as a bearer token
    #[arg(long, value_name = "NAME")]
    secret_header: Option<String>,
    /// State that the API answers a repeated Idempotency-Key without acting again, for 24 hours
    #[arg(long)]
    honours_idempotency_key: bool,
}

impl Command {
    pub async fn run(self, gateway: &Gateway) -> Result<()> {
        let add = match self {
            Self::Add(add) => add,
            Self::List(place) => {
                let tenant = place.admin(gateway).await?.tenant;
                let mut services = tenant.live_connections().filter_map(|found| Some((&found.name, found.service()?)));
                return services.try_for_each(|(name, service)| {
                    let allowed: Vec<_> = service.allowed.iter().map(ToString::to_string).collect();
                    print(format!("{name}\t{}\t{}", service.url, allowed.join("\t")))
                });
            }
            Self::Manage(manage) => return manage.run(gateway).await,
        };
        let secret = add.secret_stdin.then(|| read_secret("Secret")).transpose()?;
        let connection = NewConnection {
            name: add.name,
            system: add.kind.unwrap_or_default(),
            url: add.url,
            allow: add.allow.join("\n"),
            agents: add.agents.join(","),
            secret_header: add.secret_header.unwrap_or_default(),
            honours_idempotency: add.honours_idempotency_key,
        };
        warn_if_voiding(
            gateway.save_connection(&add.place.admin(gateway).await?, &connection, secret).await?.voids_approvals,
        );
        Ok(())
    }
}
