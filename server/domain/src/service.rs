//! A connection to a database, a git remote, an HTTP API or an MCP server, and what it may touch there.

use std::{collections::BTreeSet, fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use strum::{Display, EnumString, VariantArray};

use crate::{
    envelope::Effect,
    policy::{is_inside, may_route_into},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, EnumString, VariantArray, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum System {
    Postgres,
    Git,
    Http,
    Mcp,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Service {
    pub system: System,
    /// Holds no password.
    pub url: String,
    pub allowed: Vec<Allowance>,
    /// The admin states that the API answers a repeated `Idempotency-Key` without acting again, for 24 hours.
    pub honours_idempotency: bool,
    /// The header that carries the secret, where it is not a bearer token.
    pub secret_header: Option<String>,
}

/// A table, role, path or tool that may be touched. Written `NAME[=EFFECT] [# what a reversal would not undo]`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Allowance {
    pub name: String,
    pub effect: Option<Effect>,
    pub lasting: Option<String>,
    /// A tool's definition, as it was when the admin classified it.
    pub pinned: Option<Value>,
}

impl FromStr for Allowance {
    type Err = String;

    fn from_str(written: &str) -> Result<Self, String> {
        let (entry, lasting) = written.split_once('#').unwrap_or((written, ""));
        let (name, effect) = entry.split_once('=').map_or((entry, None), |(name, effect)| (name, Some(effect.trim())));
        let unknown = |effect| {
            format!("\"{effect}\" is not an effect. Choose read, edit, send, publish, access, delete or spend.")
        };
        let effect = effect.map(|effect| effect.parse().map_err(|_| unknown(effect))).transpose()?;
        if name.trim().is_empty() || written.contains(char::is_control) {
            return Err("Name a table, path or tool in each entry.".to_owned());
        }
        Ok(Self {
            name: name.trim().to_owned(),
            effect,
            lasting: Some(lasting.trim().to_owned()).filter(|words| !words.is_empty()),
            pinned: None,
        })
    }
}

impl fmt::Display for Allowance {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let effect = self.effect.map(|effect| format!("={effect}")).unwrap_or_default();
        write!(
            formatter,
            "{}{effect}{}",
            self.name,
            self.lasting.as_ref().map(|words| format!(" # {words}")).unwrap_or_default()
        )
    }
}

impl Service {
    fn covers(&self, entry: &str, resource: &str) -> bool {
        match self.system {
            System::Git | System::Http => is_inside(resource, entry),
            System::Postgres | System::Mcp => resource == entry,
        }
    }

    pub fn allowances_for<'a>(&'a self, resource: &'a str) -> impl Iterator<Item = &'a Allowance> {
        self.allowed.iter().filter(move |allowance| self.covers(&allowance.name, resource))
    }

    pub fn check_allows(&self, resource: &str) -> Result<(), String> {
        self.allowances_for(resource).next().map(drop).ok_or_else(|| self.refusal(resource))
    }

    pub fn refusal(&self, resource: &str) -> String {
        let names: BTreeSet<_> = self.allowed.iter().map(|allowance| allowance.name.as_str()).collect();
        format!(
            "This connection does not allow {}. It allows: {}.",
            crate::excerpt(resource, 200),
            Vec::from_iter(names).join(", ")
        )
    }

    /// The effects that the admin has added. Case is ignored here, since the target may ignore it too.
    pub fn effects_on(&self, resource: &str) -> impl Iterator<Item = Effect> {
        self.marks_on(resource).map(|(_, effect)| effect)
    }

    /// The same, each with the name of its entry.
    pub(crate) fn marks_on(&self, resource: &str) -> impl Iterator<Item = (&str, Effect)> {
        let resource = resource.to_lowercase();
        self.allowed.iter().filter_map(move |allowance| {
            let (entry, effect) = (allowance.name.to_lowercase(), allowance.effect?);
            let restricts_paths = self.system == System::Http && effect != Effect::Read;
            let applies =
                if restricts_paths { may_route_into(&resource, &entry) } else { self.covers(&entry, &resource) };
            applies.then_some((allowance.name.as_str(), effect))
        })
    }

    /// What is wrong with the allow-list for this kind of system.
    pub fn fault(&self) -> Option<&'static str> {
        let any = |is_wrong: fn(&Allowance) -> bool| self.allowed.iter().any(is_wrong);
        match self.system {
            System::Mcp => {
                any(|tool| tool.effect.is_none()).then_some("Give each tool its real effect, as in refund=spend.")
            }
            _ if self.allowed.is_empty() => Some("List what it may touch."),
            System::Http => any(|path| !path.name.starts_with('/')).then_some("Start each path with a slash."),
            _ if any(|entry| entry.effect == Some(Effect::Read)) => {
                Some("Only a path of an HTTP API, or a tool, can be a read.")
            }
            System::Git => any(|path| path.name != "/" && (path.name.starts_with('/') || path.name.contains('*')))
                .then_some("Name a folder or file as it stands in the repository, as in docs/, or / for all of it."),
            System::Postgres => None,
        }
    }
}
