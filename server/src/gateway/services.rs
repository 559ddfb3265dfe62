//! Setting up connections to databases, git remotes, HTTP APIs and MCP servers.

use countersign_domain::{
    connection::{Connection, Settings},
    input::Faults,
    network::Purpose,
    service::{Service, System},
};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use url::Url;

use super::{Gateway, connections::Saved, plain_name};
use crate::{
    Error, Result,
    auth::Admin,
    connectors::{Reach, Trouble, split_database_url},
    event::Actor,
};

/// A connection as it was typed. Blank means "none" or the default.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct NewConnection {
    pub name: String,
    pub system: String,
    pub url: String,
    /// One allowance to a line.
    pub allow: String,
    /// Names separated by commas. A new connection goes to all of today's agents unless some are named.
    pub agents: String,
    pub secret_header: String,
    pub honours_idempotency: bool,
}

impl NewConnection {
    pub fn of(connection: &Connection) -> Option<Self> {
        let service = connection.service()?;
        Some(Self {
            name: connection.name.clone(),
            system: service.system.to_string(),
            url: service.url.clone(),
            allow: service.allowed.iter().map(|allowance| format!("{allowance}\n")).collect(),
            agents: String::new(),
            secret_header: service.secret_header.clone().unwrap_or_default(),
            honours_idempotency: service.honours_idempotency,
        })
    }

    /// Gives the password too, if the URL held one.
    fn read(&self, actor: Actor) -> Result<(Service, Option<String>), Faults> {
        let url = Url::parse(self.url.trim()).map_err(|_| {
            Faults::one("url", "Give a full URL, such as postgres://crm@db.example/crm or https://api.example.")
        })?;
        let system = match (url.scheme(), self.system.trim()) {
            ("postgres" | "postgresql", "" | "postgres") => System::Postgres,
            ("file", "" | "git") if actor == Actor::Operator => System::Git,
            ("file", _) => return Err(Faults::one("url", "Only the command line can add a file: connection.")),
            ("http" | "https", "") => {
                if url.path().ends_with(".git") {
                    System::Git
                } else {
                    System::Http
                }
            }
            ("http" | "https", kind @ ("git" | "http" | "mcp")) => kind.parse().unwrap_or(System::Http),
            _ => {
                return Err(Faults::one(
                    "url",
                    "Use postgres:// for a database, and https:// for a git remote, an API or an MCP server.",
                ));
            }
        };
        let mut faults = Faults::default();
        let (address, password) = match system {
            System::Postgres => faults.keep("url", split_database_url(&url)).unwrap_or_default(),
            _ if url.password().is_some()
                || url.query().is_some()
                || url.fragment().is_some()
                || (system != System::Git && !url.username().is_empty()) =>
            {
                return Err(Faults::one(
                    "url",
                    "Leave any password, token or query out of the URL, and give the secret separately.",
                ));
            }
            _ => (url.into(), None),
        };
        let allowed = self
            .allow
            .lines()
            .filter(|line| !line.trim().is_empty())
            .filter_map(|line| faults.keep("allow", line.trim().parse()))
            .collect();
        let secret_header = Some(self.secret_header.trim().to_lowercase()).filter(|name| !name.is_empty());
        if secret_header.as_ref().is_some_and(|name| name.parse::<reqwest::header::HeaderName>().is_err()) {
            faults.add("secret_header", "Give a header's name, such as X-Api-Key.");
        }
        let service =
            Service { system, url: address, allowed, honours_idempotency: self.honours_idempotency, secret_header };
        if let Some(fix) = service.fault().filter(|_| faults.0.is_empty()) {
            faults.add("allow", fix);
        }
        faults.or((service, password))
    }
}

impl Gateway {
    /// Adds a connection, or replaces the one with its name. An MCP server's tools are pinned as they are now.
    pub async fn save_connection(
        &self,
        admin: &Admin,
        typed: &NewConnection,
        secret: Option<SecretString>,
    ) -> Result<Saved> {
        let (name, (mut service, password)) = (plain_name("name", &typed.name)?, typed.read(admin.actor)?);
        let stored = admin.tenant.secret_kept_for(&name, &Settings::Service(service.clone()));
        let secret = secret.or(password.map(SecretString::from)).or(stored);
        self.examine(&mut service, secret.as_ref()).await?;

        let mut work = self.change(admin).await?;
        let (tenant, secret) = (work.tenant.clone(), secret.map(|secret| secret.expose_secret().to_owned()));
        let named = typed.agents.split(',').filter(|name| !name.trim().is_empty()).map(|name| work.agent_named(name));
        let named = named.collect::<Result<Vec<_>>>().map_err(|error| Error::invalid("agents", error.to_string()))?;
        let is_new = tenant.connection_named(&name).is_none();
        let saved = work.save_connection(admin, name, Settings::Service(service), secret, false).await?;
        for mut agent in tenant.agents.values().filter(|agent| !agent.revoked && (is_new || !named.is_empty())).cloned()
        {
            let is_granted = named.is_empty() || named.iter().any(|chosen| chosen.id == agent.id);
            if is_granted != agent.rights.connections.contains_key(&saved.id) {
                if is_granted {
                    agent.rights.connections.insert(saved.id, None)
                } else {
                    agent.rights.connections.remove(&saved.id)
                };
                work.save_agent(admin, "agent.rights_changed", &agent).await?;
            }
        }
        work.commit().await.map(|_| saved)
    }

    /// Refuses what could never work. A target that is only down just now passes, but for an MCP server, whose tools
    /// have to be read.
    async fn examine(&self, service: &mut Service, secret: Option<&SecretString>) -> Result<()> {
        let (url, reach) = (
            Url::parse(&service.url).map_err(Error::internal)?,
            Reach { identity: Default::default(), service, secret },
        );
        if let Some(host) = url.host_str() {
            self.connectors
                .guard
                .check_host(Purpose::Connection, host, url.scheme() != "http")
                .await
                .map_err(|fix| Error::invalid("url", fix))?;
        }
        if service.system == System::Postgres
            && let Err(Trouble::Forbidden(fix)) = self.connectors.test_service(reach).await
        {
            return Err(Error::invalid("url", fix));
        }
        if service.system == System::Mcp {
            let tools = self
                .connectors
                .tools(reach)
                .await
                .map_err(|trouble| Error::invalid("url", Error::from(trouble).to_string()))?;
            for tool in &mut service.allowed {
                let unknown = || {
                    Error::invalid(
                        "allow",
                        format!(
                            "The server has no tool {}. It has: {}.",
                            tool.name,
                            Vec::from_iter(tools.keys().cloned()).join(", ")
                        ),
                    )
                };
                tool.pinned = Some(tools.get(&tool.name).ok_or_else(unknown)?.clone());
            }
        }
        Ok(())
    }
}
