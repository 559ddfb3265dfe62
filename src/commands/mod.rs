//! The command line. Each admin command makes the same gateway call as its page.

mod agent;
mod audit;
mod connection;
mod member;
mod sender;
mod tenant;
mod upkeep;

use std::{
    io::{self, IsTerminal, Write},
    path::PathBuf,
};

use anyhow::{Result, bail};
use clap::{Args, Parser, Subcommand};
use countersign_server::{Gateway, auth::Admin};
use indicatif::{ProgressBar, ProgressStyle};
use secrecy::SecretString;
use tracing::Level;

use crate::{
    backup, demo,
    installation::{Installation, Opened},
    logging,
    serve::Serve,
};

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
    /// Copy the private database and the keys into a new folder
    Backup { folder: PathBuf },
    /// Fill a new data directory from a backup
    Restore { folder: PathBuf },
}

#[derive(Subcommand)]
enum AdminCommand {
    /// Add and list tenants
    #[command(subcommand)]
    Tenant(tenant::TenantCommand),
    /// Add, list and remove people
    #[command(subcommand)]
    Member(member::Command),
    /// Add and list agents, and rotate and revoke their keys
    #[command(subcommand)]
    Agent(agent::Command),
    /// Add, list, test and remove the addresses that mail is sent from
    #[command(subcommand)]
    Sender(sender::Command),
    /// Add, list, test and remove connections to databases, git remotes, HTTP APIs and MCP servers
    #[command(subcommand)]
    Connection(connection::Command),
    /// Apply or print a tenant's policy
    #[command(subcommand)]
    Policy(tenant::PolicyCommand),
    /// Add and list webhooks for outcomes
    #[command(subcommand)]
    Webhook(tenant::WebhookCommand),
    /// Choose how reviewers hear that work waits
    Notices(tenant::Notices),
    /// Start nothing more, for a tenant or one agent
    Pause(tenant::Pause),
    /// End a pause
    Resume(tenant::Pause),
    /// Export and verify the audit trail, and the evidence on a proposal
    #[command(subcommand)]
    Audit(audit::Command),
    #[command(flatten)]
    Upkeep(upkeep::Command),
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
                let serve = async |opened: &Opened| {
                    if let Some(link) = opened.gateway.first_run_link().await? {
                        print(format!("To make the first admin, open this link. It works once.\n\n  {link}\n"))?;
                    }
                    server.run(opened, None).await
                };
                installation.with(serve).await
            }
            Command::Backup { folder } => {
                backup::backup(&installation, &folder).await?;
                print(format!("{} holds the database and the keys. Guard it as you do the server.", folder.display()))
            }
            Command::Restore { folder } => {
                backup::restore(&installation, &folder).await.and_then(|()| print(upkeep::HELD))
            }
            Command::Admin(AdminCommand::Audit(audit::Command::Verify(verify))) => verify.run(),
            Command::Admin(command) => {
                if !matches!(command, AdminCommand::Tenant(tenant::TenantCommand::Add { .. })) {
                    installation.check_exists()?;
                }
                installation.with(async |opened| command.run(&opened.gateway).await).await
            }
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
            Self::Connection(command) => command.run(gateway).await,
            Self::Policy(command) => command.run(gateway).await,
            Self::Webhook(command) => command.run(gateway).await,
            Self::Notices(command) => command.run(gateway).await,
            Self::Pause(pause) => pause.run(gateway, true).await,
            Self::Resume(pause) => pause.run(gateway, false).await,
            Self::Audit(command) => command.run(gateway).await,
            Self::Upkeep(command) => command.run(gateway).await,
        }
    }
}

/// Drawn only where standard error is a terminal, and cleared when it is dropped.
fn progress(total: Option<u64>) -> ProgressBar {
    let style =
        ProgressStyle::with_template(if total.is_some() { "{wide_bar} {percent}%" } else { "{human_pos} searched" });
    total.map_or_else(ProgressBar::no_length, ProgressBar::new).with_style(style.expect("a valid template"))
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
