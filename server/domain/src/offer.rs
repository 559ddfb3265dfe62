//! What an agent can ask for, and what the policy will do with it.

use std::collections::BTreeSet;

use strum::VariantArray;

use crate::{
    authority::{AgentGrant, Authority, Rights},
    connection::Connection,
    counted,
    envelope::Effect,
    policy::{List, Name, Policy, Rule, is_inside},
    proposal::Kind,
};

pub struct Offer<'a> {
    pub kind: Kind,
    pub connection: &'a Connection,
    /// The table, path or tool.
    pub resource: Option<&'a str>,
    pub effects: BTreeSet<Effect>,
}

pub fn offers<'a>(authority: &'a Authority, rights: &'a Rights) -> impl Iterator<Item = Offer<'a>> {
    let connections = authority.live_connections().filter(|connection| rights.has_connection(connection));
    connections.flat_map(move |connection| {
        let kinds = Kind::VARIANTS.iter().filter(move |&&kind| {
            rights.has_kind(kind) && kind.system() == connection.service().map(|service| service.system)
        });
        kinds.flat_map(move |&kind| {
            let Some(service) = connection.service() else {
                return vec![Offer { kind, connection, resource: None, effects: [Effect::Send].into() }];
            };
            let allowed = service.allowed.iter().filter(|allowance| rights.has_tool(connection.id, &allowance.name));
            let offer = |allowance: &'a crate::service::Allowance| {
                let own = kind
                    .effect()
                    .or((kind == Kind::HttpRequest && allowance.effect != Some(Effect::Read)).then_some(Effect::Send));
                Offer {
                    kind,
                    connection,
                    resource: Some(&allowance.name),
                    effects: own.into_iter().chain(allowance.effect).collect(),
                }
            };
            allowed.map(offer).collect()
        })
    })
}

impl Policy {
    /// What happens where no rule matches, and the rules that can.
    pub fn outlook(&self, offer: &Offer<'_>, agent: &AgentGrant) -> (String, Vec<&Rule>) {
        let lists = |list: &Option<List<Name>>, is_meant: &dyn Fn(&str) -> bool| {
            list.as_ref().is_none_or(|list| list.0.iter().any(|name| is_meant(&name.0)))
        };
        let resource = offer.resource.map(str::to_lowercase);
        let can_match = |rule: &&Rule| {
            rule.kind.is_none_or(|kind| kind == offer.kind)
                && (rule.recipient_domain.is_none() || offer.kind == Kind::EmailSend)
                && rule.effect.is_none_or(|effect| {
                    offer.effects.contains(&effect) || (effect, offer.kind) == (Effect::Delete, Kind::HttpRequest)
                })
                && lists(&rule.agent, &|name| name == agent.name)
                && lists(&rule.connection, &|name| name.eq_ignore_ascii_case(&offer.connection.name))
                && lists(&rule.resource, &|name| {
                    resource.as_ref().is_some_and(|own| is_inside(own, name) || is_inside(name, own))
                })
        };
        let rules: Vec<_> = self.rules.iter().filter(can_match).collect();
        let usual = match &offer.effects {
            effects if effects.iter().eq([&Effect::Read]) => "Allowed at once".to_owned(),
            effects if effects.contains(&Effect::Access) => format!("Needs an approval from {}", self.access_group),
            _ => format!("Needs {}", counted(self.approvals.get() as usize, "approval")),
        };
        (if rules.is_empty() { usual } else { format!("{usual}, but for these rules:") }, rules)
    }
}
