//! What an agent can ask for, and what the policy will do with it.

use std::collections::BTreeSet;

use strum::VariantArray;

use crate::{
    authority::{AgentGrant, Authority, Rights},
    connection::Connection,
    envelope::Effect,
    policy::{List, Name, Policy, Rule, needs_in_words},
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
        let can_match = |rule: &&Rule| {
            rule.kind.is_none_or(|kind| kind == offer.kind)
                && (rule.recipient_domain.is_none() || offer.kind == Kind::EmailSend)
                && rule.effect.is_none_or(|effect| {
                    offer.effects.contains(&effect) || (effect, offer.kind) == (Effect::Delete, Kind::HttpRequest)
                })
                && lists(&rule.agent, &|name| name == agent.name)
                && lists(&rule.connection, &|name| name.eq_ignore_ascii_case(&offer.connection.name))
                && rule.resource.as_ref().is_none_or(|listed| {
                    listed.0.iter().any(|named| offer.resource.is_some_and(|own| named.overlaps(own)))
                })
        };
        let rules: Vec<_> = self.rules.iter().filter(can_match).collect();
        let from_group = offer.effects.contains(&Effect::Access).then(|| (self.access_group.0.clone(), 1));
        let needs = needs_in_words(self.approvals.get() as usize, &from_group.into_iter().collect());
        let usual = match &offer.effects {
            effects if effects.iter().ne([&Effect::Read]) => needs,
            _ if offer.kind == Kind::HttpRequest => format!("A GET is allowed at once. Any other method: {needs}"),
            _ => "Allowed at once".to_owned(),
        };
        (if rules.is_empty() { usual } else { format!("{usual}, but for these rules:") }, rules)
    }
}
