//! Every kind of action but mail. Each is what the agent asked for, and what the server then found at the target.

pub mod access;
pub mod commit;
pub mod http;
mod money;
pub mod records;
#[cfg(test)]
mod tests;
pub mod tool;

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use uuid::Uuid;

use crate::{
    counted,
    digest::Digest,
    envelope::{Effect, Envelope},
    input::{Faults, Object},
    proposal::Kind,
    request::{Proposer, Terms},
    service::Service,
};

/// What is asked for, normalised.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Intent {
    Update(records::Update),
    Delete(records::Delete),
    Restore(records::Restore),
    Access(access::Access),
    Commit(commit::Commit),
    Http(http::Call),
    Tool(tool::Call),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Update(records::Update, records::Before),
    Delete(records::Delete, Vec<records::Rows>),
    Restore(records::Restore, records::Restoration),
    Access(access::Access, access::Grants),
    Commit(commit::Commit, commit::Base),
    Http(http::Call, http::Found),
    Tool(tool::Call, tool::Definition),
}

/// As JSON, this is the payload.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Operation {
    pub connection: String,
    pub change: Change,
    /// What a reversal would not undo, in the admin's words.
    pub lasting: Vec<String>,
}

impl Intent {
    /// Returns the connection too.
    pub(crate) fn read(
        kind: Kind,
        mut object: Object,
        proposer: Proposer<'_>,
        faults: &mut Faults,
    ) -> Option<(Uuid, Self)> {
        let suitable = || {
            proposer.connections().filter_map(|found| {
                Some((found, found.service().filter(|service| Some(service.system) == kind.system())?))
            })
        };
        let name = object.take("connection").and_then(|field| field.line(100, faults));
        let mut named =
            suitable().filter(|(found, _)| name.as_ref().is_none_or(|name| found.name.eq_ignore_ascii_case(name)));
        let Some((connection, service)) = named.next().filter(|_| named.next().is_none()) else {
            let fix = match suitable().map(|(found, _)| found.name.as_str()).collect::<Vec<_>>().join(", ").as_str() {
                "" => format!("This agent has no connection for {kind}. An admin adds and grants one."),
                names => format!("Name one of this agent's connections for {kind}: {names}."),
            };
            faults.add("arguments.connection", fix);
            return None;
        };
        let intent = match kind {
            Kind::EmailSend => None,
            Kind::RecordUpdate => records::Update::read(&mut object, faults).map(Self::Update),
            Kind::RecordsDelete => records::Delete::read(&mut object, faults).map(Self::Delete),
            Kind::RecordsRestore => records::Restore::read(&mut object, faults).map(Self::Restore),
            Kind::AccessChange => access::Access::read(&mut object, faults).map(Self::Access),
            Kind::ReleasePublish | Kind::FilesEdit => {
                commit::Commit::read(kind, &mut object, service, faults).map(Self::Commit)
            }
            Kind::HttpRequest => http::Call::read(&mut object, service, faults).map(Self::Http),
            Kind::McpCall => {
                tool::Call::read(&mut object, service, |tool| proposer.rights.has_tool(connection.id, tool), faults)
                    .map(Self::Tool)
            }
        };
        object.finish(faults);
        Some((connection.id, intent?))
    }

    /// The same intent, for a connection whose tools may have been pinned anew since it was read.
    pub fn again(self, service: Option<&Service>) -> Result<Self, Faults> {
        let (Self::Tool(call), mut faults) = (&self, Faults::default()) else { return Ok(self) };
        let Some(definition) = service.and_then(|service| service.pinned(&call.tool)) else { return Ok(self) };
        let call = call.clone().fitted_to(definition, &mut faults);
        faults.or(Self::Tool(call))
    }

    /// Equal for two requests that ask for the same thing, whatever the target holds.
    pub fn fingerprint(&self, connection: Uuid, terms: &Terms) -> Digest {
        Digest::of(json!([connection, self, terms]).to_string())
    }

    pub(crate) fn uploads(&self) -> Vec<Uuid> {
        if let Self::Commit(commit) = self { commit.uploads().collect() } else { Vec::new() }
    }

    pub(crate) fn finish(mut self, uploads: HashMap<Uuid, Vec<u8>>, faults: &mut Faults) -> Self {
        if let Self::Commit(commit) = &mut self {
            commit.finish(uploads, faults);
        }
        self
    }
}

impl Change {
    pub fn intent(&self) -> Intent {
        match self {
            Self::Update(asked, _) => Intent::Update(asked.clone()),
            Self::Delete(asked, _) => Intent::Delete(asked.clone()),
            Self::Restore(asked, _) => Intent::Restore(asked.clone()),
            Self::Access(asked, _) => Intent::Access(asked.clone()),
            Self::Commit(asked, _) => Intent::Commit(asked.clone()),
            Self::Http(asked, _) => Intent::Http(asked.clone()),
            Self::Tool(asked, _) => Intent::Tool(asked.clone()),
        }
    }

    pub fn kind(&self) -> Kind {
        match self {
            Self::Update(..) => Kind::RecordUpdate,
            Self::Delete(..) => Kind::RecordsDelete,
            Self::Restore(..) => Kind::RecordsRestore,
            Self::Access(..) => Kind::AccessChange,
            Self::Commit(asked, _) if asked.version.is_some() => Kind::ReleasePublish,
            Self::Commit(..) => Kind::FilesEdit,
            Self::Http(..) => Kind::HttpRequest,
            Self::Tool(..) => Kind::McpCall,
        }
    }

    /// The tables, paths or tool that it touches, as the allow-list names them.
    pub fn resources(&self) -> Vec<String> {
        let tables = |groups: &[records::Rows]| {
            groups.iter().flat_map(|group| group.table.names()).collect::<BTreeSet<_>>().into_iter().collect()
        };
        match self {
            Self::Update(_, before) => before.table.names().collect(),
            Self::Delete(_, groups) => tables(groups),
            Self::Restore(_, restoration) => tables(&restoration.missing),
            Self::Access(_, grants) => vec![grants.resource.clone()],
            Self::Commit(asked, _) => asked.files.iter().map(|file| file.path.clone()).collect(),
            Self::Http(call, _) => vec![call.resource()],
            Self::Tool(call, _) => vec![call.tool.clone()],
        }
    }

    fn rows(&self) -> Option<usize> {
        match self {
            Self::Update(..) => Some(1),
            Self::Delete(_, groups) => Some(records::count(groups)),
            Self::Restore(_, restoration) => Some(records::count(&restoration.missing)),
            _ => None,
        }
    }

    pub fn has_failed_check(&self) -> bool {
        matches!(self, Self::Commit(asked, _) if !asked.checks.iter().all(commit::Check::has_passed))
    }

    /// What it does, as a command without its capital: "delete 38 rows".
    pub fn effect_in_words(&self) -> String {
        match self {
            Self::Update(..) => "update 1 row".to_owned(),
            Self::Delete(_, groups) => format!("delete {}", counted(records::count_lost(groups), "row")),
            Self::Restore(..) => format!("put back {}", counted(self.rows().unwrap_or(0), "row")),
            Self::Access(asked, _) => format!("change the access of {}", asked.principal),
            Self::Commit(asked, base) => match &asked.version {
                Some(version) => format!("publish {version}"),
                None => format!("commit {} to {}", counted(asked.files.len(), "file"), base.branch),
            },
            Self::Http(call, _) => format!("{} {}", call.method, crate::excerpt(&call.resource(), 60)),
            Self::Tool(call, _) => format!("call {}", call.tool),
        }
    }
}

impl Operation {
    pub fn new(connection: &str, service: &Service, change: Change) -> Self {
        let resources = change.resources();
        let lasting: BTreeSet<_> = resources
            .iter()
            .flat_map(|resource| service.allowances_for(resource))
            .filter_map(|allowance| allowance.lasting.clone())
            .collect();
        Self { connection: connection.to_owned(), change, lasting: lasting.into_iter().collect() }
    }

    pub fn likeness(&self) -> Digest {
        Digest::of(format!("{} {}", self.change.kind(), self.arguments()))
    }

    pub fn arguments(&self) -> Value {
        let mut arguments = json!(self.change.intent());
        arguments["connection"] = self.connection.clone().into();
        arguments
    }

    pub fn envelope(&self, service: &Service) -> Envelope {
        let resources = self.change.resources();
        let mut effects: BTreeSet<_> = resources
            .iter()
            .flat_map(|resource| service.effects_on(resource))
            .chain(self.change.kind().effect())
            .collect();
        let money::Money { amount, currency, is_unclear: has_unclear_amount } = match &self.change {
            Change::Http(call, _) => {
                call.settle_effects(&mut effects, service);
                money::stated_in(call.body.as_ref(), call.query())
            }
            Change::Tool(call, _) => money::stated_in(Some(&call.arguments), ""),
            _ => money::Money::default(),
        };
        if effects.len() > 1 {
            effects.remove(&Effect::Read);
        }
        let is_bound_to_target = match &self.change {
            Change::Http(_, found) => found.current.is_some() || found.is_absent,
            change => change.kind() != Kind::McpCall,
        };
        let rows = self.change.rows().map(|rows| rows.try_into().unwrap_or(u32::MAX));
        Envelope {
            effects,
            resources,
            rows,
            amount,
            currency,
            has_unclear_amount,
            is_bound_to_target,
            ..Envelope::default()
        }
    }
}
