//! Changing a PostgreSQL role's privileges on a table, or its membership of another role.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::input::{Faults, Object};

pub const MEMBER: &str = "member";
const ON_TABLES: [&str; 7] = ["select", "insert", "update", "delete", "truncate", "references", "trigger"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Access {
    pub principal: String,
    pub resource: String,
    pub grant: BTreeSet<String>,
    pub revoke: BTreeSet<String>,
}

/// What the principal holds directly.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grants {
    /// As the allow-list has it.
    pub resource: String,
    /// Quoted, and for a table qualified.
    pub sql: String,
    pub owner: Option<String>,
    pub held: BTreeSet<String>,
}

impl Access {
    pub(super) fn read(object: &mut Object, faults: &mut Faults) -> Option<Self> {
        let principal = object
            .require("principal", "Name the role whose access changes.", faults)
            .and_then(|field| field.line(100, faults));
        let resource = object
            .require("resource", "Name a table, or a role to be a member of.", faults)
            .and_then(|field| field.line(200, faults));
        let [grant, revoke] = ["grant", "revoke"].map(|key| {
            let items = object.take(key).map_or(Vec::new(), |list| list.items(20, faults));
            let words = items
                .into_iter()
                .filter_map(|item| item.line(200, faults))
                .collect::<Vec<_>>()
                .join(",")
                .to_lowercase();
            let named: BTreeSet<_> =
                words.split([',', ' ']).filter(|word| !word.is_empty()).map(str::to_owned).collect();
            if named.iter().any(|word| word != MEMBER && !ON_TABLES.contains(&word.as_str())) {
                faults.add(
                    &object.path_of(key),
                    format!("Name each privilege: {}, or {MEMBER} for a role.", ON_TABLES.join(", ")),
                );
            }
            named
        });
        let all: Vec<_> = grant.iter().chain(&revoke).collect();
        if all.is_empty() || !grant.is_disjoint(&revoke) || (all.len() > 1 && all.iter().any(|word| *word == MEMBER)) {
            faults.add("arguments.grant", "Grant or revoke something, name nothing in both, and give member alone.");
        }
        Some(Self { principal: principal?, resource: resource?, grant, revoke })
    }

    pub fn is_membership(&self) -> bool {
        self.grant.contains(MEMBER) || self.revoke.contains(MEMBER)
    }

    pub fn applied_to(&self, held: &BTreeSet<String>) -> BTreeSet<String> {
        &(held | &self.grant) - &self.revoke
    }
}
