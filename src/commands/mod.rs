//! The command line. Each admin command makes the same gateway call as its page.

mod agent;
mod member;
mod sender;
mod tenant;

use std::io::{self, IsTerminal, Write};

use anyhow::{Result, bail};
use clap::{Args, Parser, Subcommand};
use countersign_server::{Gateway, auth::Admin};
use secrecy::SecretString;
use tracing::Level;

use crate::{demo, installation::Installation, logging, serve::Serve};

#[derive(Parser)]
#[command(version, about)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    installation: Installation,
}

#[derive(Subcommand)]
enum Command {
    /// Run a seeded tenant with a mailbox of its own, to try things out
    Demo(Serve),
    /// Run the server
    Serve(Serve),
    #[command(flatten)]
    Admin(AdminCommand),
}

#[derive(Subcommand)]
enum AdminCommand {
    /// Add a tenant
    #[command(subcommand)]
    Tenant(tenant::TenantCommand),
    /// Add and remove people
    #[command(subcommand)]
    Member(member::Command),
    /// Add, rotate and revoke agents' keys
    #[command(subcommand)]
    Agent(agent::Command),
    /// Add, test and remove the addresses that mail is sent from
    #[command(subcommand)]
    Sender(sender::Command),
    /// Apply or print a tenant's policy
    #[command(subcommand)]
    Policy(tenant::PolicyCommand),
    /// Add a webhook for outcomes
    #[command(subcommand)]
    Webhook(tenant::WebhookCommand),
    /// Choose how reviewers hear that work waits
    Notices(tenant::Notices),
    /// Start nothing more, for a tenant or one agent
    Pause(tenant::Pause),
    /// End a pause
    Resume(tenant::Pause),
    /// Say that the database was restored in a way that leaves no trace, such as a disk snapshot
    Restored,
}

#[derive(Args)]
struct InTenant {
    /// The tenant's name
    #[arg(long, env = "COUNTERSIGN_TENANT", value_name = "NAME")]
    tenant: String,
}

impl InTenant {
    async fn admin(&self, gateway: &Gateway) -> Result<Admin> {
        Ok(gateway.operator(&self.tenant).await?)
    }
}

impl Cli {
    pub async fn run(self) -> Result<()> {
        let mut installation = self.installation;
        logging::start(if matches!(self.command, Command::Serve(_)) { Level::INFO } else { Level::WARN });
        match self.command {
            Command::Demo(serve) => demo::run(serve, installation).await,
            Command::Serve(serve) => {
                let server = serve.bind(&mut installation).await?;
                installation.with(async |opened| server.run(opened, None).await).await
            }
            Command::Admin(command) => installation.with(async |opened| command.run(&opened.gateway).await).await,
        }
    }
}

impl AdminCommand {
    async fn run(self, gateway: &Gateway) -> Result<()> {
        match self {
            Self::Tenant(command) => command.run(gateway).await,
            Self::Member(command) => command.run(gateway).await,
            Self::Agent(command) => command.run(gateway).await,
            Self::Sender(command) => command.run(gateway).await,
            Self::Policy(command) => command.run(gateway).await,
            Self::Webhook(command) => command.run(gateway).await,
            Self::Notices(command) => command.run(gateway).await,
            Self::Pause(pause) => pause.run(gateway, true).await,
            Self::Resume(pause) => pause.run(gateway, false).await,
            Self::Restored => {
                gateway.declare_restored().await?;
                eprintln!("Every unfinished proposal is held, every tenant is paused, and everyone is signed out.");
                Ok(())
            }
        }
    }
}

/// Unlike `println!`, a closed pipe is an error here and no panic.
fn print(line: impl std::fmt::Display) -> Result<()> {
    Ok(writeln!(io::stdout(), "{line}")?)
}

/// The next line of standard input. Secrets never come as arguments, which other users can see.
fn read_secret(what: &str) -> Result<SecretString> {
    if io::stdin().is_terminal() {
        eprint!("{what}: ");
    }
    match io::stdin().lines().next().transpose()?.as_deref().map(|line| line.trim_start_matches('\u{feff}')) {
        None | Some("") => bail!("standard input held no {}. Pipe it in, on one line", what.to_lowercase()),
        Some(line) => Ok(line.into()),
    }
}
