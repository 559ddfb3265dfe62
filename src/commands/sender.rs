use anyhow::Result;
use clap::{Args, Subcommand};
use countersign_domain::connection::{Connection, Sender};
use countersign_server::{
    Gateway,
    gateway::{NewSender, VOIDED},
    tenant::Tenant,
};

use super::{InTenant, print, read_secret};

#[derive(Subcommand)]
pub enum Command {
    /// Add a sender, or replace the one with this address
    Add(Box<Add>),
    /// Print the settings of each
    List(InTenant),
    #[command(flatten)]
    Manage(Manage),
}

#[derive(Args)]
pub struct Named {
    #[command(flatten)]
    place: InTenant,
    name: String,
}

/// What senders and other connections have in common.
#[derive(Subcommand)]
pub enum Manage {
    /// Connect and sign in, changing nothing, and name the step that fails
    Test(Named),
    /// Remove it. What was approved under it will not run
    Remove(Named),
}

#[derive(Args)]
pub struct Add {
    #[command(flatten)]
    place: InTenant,
    /// support@example.com, or 'Acme Support <support@example.com>'
    address: String,
    /// smtp://[USER@]HOST:587, smtps://[USER@]HOST:465 or resend://api.resend.com. Add ?tls=none for no TLS
    #[arg(long)]
    url: String,
    /// Read the password, Resend's API key or the OAuth client secret from standard input
    #[arg(long)]
    password_stdin: bool,
    /// How many mails each node sends at once [default: 8]
    #[arg(long, value_name = "N")]
    connections: Option<String>,
    /// The most mails in any minute, over all nodes [default: no limit]
    #[arg(long, value_name = "N")]
    per_minute: Option<String>,
    /// Text that is added to each draft before it is reviewed
    #[arg(long, value_name = "TEXT")]
    signature: Option<String>,
    /// For drafts that name no Reply-To
    #[arg(long, value_name = "ADDRESS")]
    reply_to: Option<String>,
    /// Gets a blind copy of each mail
    #[arg(long, value_name = "ADDRESS")]
    archive: Option<String>,
    /// Sign in with XOAUTH2, getting tokens here
    #[arg(long, value_name = "URL", help_heading = "OAuth")]
    oauth_token_url: Option<String>,
    #[arg(long, value_name = "ID", help_heading = "OAuth")]
    oauth_client_id: Option<String>,
    #[arg(long, value_name = "SCOPE", help_heading = "OAuth")]
    oauth_scope: Option<String>,
    /// Read a refresh token from standard input, on the line after any client secret
    #[arg(long, requires = "oauth_token_url", help_heading = "OAuth")]
    refresh_token_stdin: bool,
}

impl Command {
    pub async fn run(self, gateway: &Gateway) -> Result<()> {
        let add = match self {
            Self::Add(add) => *add,
            Self::List(place) => {
                return senders(&place.admin(gateway).await?.tenant).into_iter().map(describe).try_for_each(print);
            }
            Self::Manage(manage) => return manage.run(gateway).await,
        };
        let secret = add.password_stdin.then(|| read_secret("Password")).transpose()?;
        let refresh_token = add.refresh_token_stdin.then(|| read_secret("Refresh token")).transpose()?;
        let sender = NewSender {
            address: add.address,
            url: add.url,
            connections: add.connections.unwrap_or_default(),
            per_minute: add.per_minute.unwrap_or_default(),
            signature: add.signature.unwrap_or_default(),
            reply_to: add.reply_to.unwrap_or_default(),
            archive: add.archive.unwrap_or_default(),
            oauth_token_url: add.oauth_token_url.unwrap_or_default(),
            oauth_client_id: add.oauth_client_id.unwrap_or_default(),
            oauth_scope: add.oauth_scope.unwrap_or_default(),
        };
        let admin = add.place.admin(gateway).await?;
        warn_if_voiding(gateway.save_sender(&admin, &sender, secret, refresh_token).await?);
        report_change(&admin.tenant, &add.place.admin(gateway).await?.tenant);
        Ok(())
    }
}

fn senders(tenant: &Tenant) -> Vec<&Sender> {
    tenant.live_connections().filter_map(Connection::sender).collect()
}

/// The settings that are not blank.
fn describe(sender: &Sender) -> String {
    let settings = serde_json::json!(NewSender::of(sender));
    let set = settings.as_object().into_iter().flatten().filter(|(_, value)| *value != "");
    set.map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(" ")
}

/// An option that is left out goes back to its default, so the earlier settings are shown too.
fn report_change(before: &Tenant, after: &Tenant) {
    let (before, after) = (senders(before), senders(after));
    before.iter().filter(|old| !after.contains(old)).for_each(|old| eprintln!("Before: {}", describe(old)));
    after.iter().filter(|new| !before.contains(new)).for_each(|new| eprintln!("Saved:  {}", describe(new)));
    if (before.len(), after.len()) == (1, 2) {
        eprintln!("An agent that may use both senders now has to name one, in `from`.");
    }
}

pub fn warn_if_voiding(voids_approvals: bool) {
    if voids_approvals {
        eprintln!("{VOIDED}");
    }
}

impl Manage {
    pub async fn run(self, gateway: &Gateway) -> Result<()> {
        match self {
            Self::Test(Named { place, name }) => {
                print(gateway.test_connection(&place.admin(gateway).await?, &name).await?)
            }
            Self::Remove(Named { place, name }) => {
                Ok(gateway.remove_connection(&place.admin(gateway).await?, &name).await?)
            }
        }
    }
}
