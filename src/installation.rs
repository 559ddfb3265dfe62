//! The data directory and the database, which every command shares.

use std::{fs::DirBuilder, os::unix::fs::DirBuilderExt, path::PathBuf, time::Duration};

use anyhow::{Result, anyhow};
use countersign_domain::network::AllowedNetworks;
use countersign_server::{Gateway, OpenError, Settings};
use url::Url;

use crate::postgres::PrivatePostgres;

#[derive(Clone, clap::Args)]
#[command(next_help_heading = "Installation")]
pub struct Installation {
    /// Holds the keys and the private PostgreSQL [default: ~/.local/share/countersign, or /var/lib/countersign for root]
    #[arg(long, global = true, env = "COUNTERSIGN_DATA_DIR", value_name = "DIR")]
    pub data_dir: Option<PathBuf>,
    /// Use this PostgreSQL in place of a private one
    #[arg(long, global = true, env = "DATABASE_URL", hide_env_values = true, value_name = "URL")]
    pub database_url: Option<String>,
    /// The address at which people reach the server [default: http://localhost:PORT]
    #[arg(long, global = true, env = "COUNTERSIGN_PUBLIC_URL", value_name = "URL", value_parser = site)]
    pub public_url: Option<Url>,
    /// Private networks, and hosts without TLS, that tenants may reach: 10.0.0.0/8,sender=192.168.1.5
    #[arg(
        long,
        global = true,
        env = "COUNTERSIGN_ALLOW_NETWORKS",
        default_value = "",
        hide_default_value = true,
        value_name = "LIST"
    )]
    pub allow_networks: AllowedNetworks,
    /// The longest wait for any one reply from a provider
    #[arg(long, global = true, env = "COUNTERSIGN_SEND_TIMEOUT", default_value = "10m", value_name = "TIME", value_parser = patience)]
    pub send_timeout: Duration,
}

fn site(written: &str) -> Result<Url, &'static str> {
    let is_origin = |url: &Url| {
        matches!(url.scheme(), "http" | "https")
            && url.path() == "/"
            && url.query().is_none()
            && url.username().is_empty()
    };
    Url::parse(written)
        .ok()
        .filter(is_origin)
        .ok_or("write an address without a path, such as https://approvals.example.com")
}

fn patience(written: &str) -> Result<Duration, &'static str> {
    let is_sensible = |span: &Duration| !span.is_zero() && span.as_secs() <= 3600;
    humantime::parse_duration(written)
        .ok()
        .filter(is_sensible)
        .ok_or("write a time of up to an hour, such as 30s or 10m")
}

/// The file in which the server leaves its public URL, for the links that commands print.
pub const SERVED_AT: &str = "public-url";

pub struct Opened {
    pub gateway: Gateway,
    pub postgres: Option<PrivatePostgres>,
}

impl Installation {
    pub fn folder(&self) -> Result<PathBuf> {
        if let Some(chosen) = &self.data_dir {
            return Ok(std::path::absolute(chosen)?);
        }
        // PostgreSQL will not run as root, and the user it runs as cannot enter root's home.
        let shared = nix::unistd::geteuid().is_root().then(|| PathBuf::from("/var/lib"));
        let own = || std::env::var_os("XDG_DATA_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        let parent = shared.or_else(own).or_else(|| Some(std::env::home_dir()?.join(".local/share")));
        Ok(parent
            .ok_or_else(|| anyhow!("there is no home directory. Name a data directory with --data-dir"))?
            .join("countersign"))
    }

    pub fn uses_private_database(&self) -> bool {
        self.database_url.as_ref().is_none_or(String::is_empty)
    }

    /// Keeps a mistyped folder from becoming a new, empty installation.
    pub fn check_exists(&self) -> Result<()> {
        let folder = self.folder()?;
        self.check_not_external()?;
        anyhow::ensure!(
            !self.uses_private_database() || PrivatePostgres::exists_in(&folder),
            "{} holds no database. Name the right one with --data-dir, or begin with `serve` or `tenant add`",
            folder.display()
        );
        Ok(())
    }

    /// Keeps a forgotten `DATABASE_URL` from making a second database, in which a pause would stop nothing.
    fn check_not_external(&self) -> Result<()> {
        let folder = self.folder()?;
        anyhow::ensure!(
            !self.uses_private_database() || PrivatePostgres::exists_in(&folder) || !folder.join("keys").exists(),
            "{} has keys but no database of its own, so it belongs to another PostgreSQL. Set DATABASE_URL",
            folder.display()
        );
        Ok(())
    }

    pub fn make_folder(&self) -> Result<PathBuf> {
        let folder = self.folder()?;
        DirBuilder::new()
            .recursive(true)
            .mode(0o711)
            .create(&folder)
            .map_err(|error| OpenError::File(folder.clone(), error))?;
        Ok(folder)
    }

    async fn open(&self) -> Result<Opened> {
        self.check_not_external()?;
        let data_dir = self.make_folder()?;
        let postgres =
            if self.uses_private_database() { Some(PrivatePostgres::start(&data_dir, None).await?) } else { None };
        let served_at = || std::fs::read_to_string(data_dir.join(SERVED_AT)).ok()?.parse().ok();
        let public_url =
            self.public_url.clone().or_else(served_at).map_or_else(|| "http://localhost:3000".parse(), Ok)?;
        let settings = Settings {
            database_url: postgres.as_ref().map(PrivatePostgres::url).or(self.database_url.clone()).unwrap_or_default(),
            data_dir,
            public_url,
            allowed_networks: self.allow_networks.clone(),
            send_timeout: self.send_timeout,
        };
        let gateway = Gateway::open(settings).await?;
        if let Some(postgres) = &postgres {
            if postgres.was_put_back()? {
                gateway.declare_restored().await?;
            }
            postgres.remember_files()?;
        }
        Ok(Opened { gateway, postgres })
    }

    /// Opens the installation for one command, and closes it however that ends.
    pub async fn with<T>(&self, command: impl AsyncFnOnce(&Opened) -> Result<T>) -> Result<T> {
        let opened = self.open().await?;
        let outcome = command(&opened).await;
        opened.gateway.close().await;
        outcome
    }
}
