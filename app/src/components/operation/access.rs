use countersign_domain::operation::access::{Access, Grants};
use leptos::prelude::*;

use super::Preview;
use crate::components::{fact, headings, table, text};

pub fn change(asked: &Access, grants: &Grants) -> Preview {
    let after = asked.applied_to(&grants.held);
    let line = |privilege: &String| {
        let (had, will) = (grants.held.contains(privilege), after.contains(privilege));
        let after = match (had, will) {
            (false, _) => view! { <ins>"granted"</ins> }.into_any(),
            (_, false) => view! { <del>"revoked"</del> }.into_any(),
            _ => "yes".into_any(),
        };
        vec![privilege.clone().into_any(), if had { "yes" } else { "no" }.into_any(), after]
    };
    let mut facts = vec![
        fact("Principal", view! { <b>{text::plain(&asked.principal)}</b> }),
        fact(if asked.is_membership() { "Role" } else { "Table" }, view! { <b>{text::plain(&grants.resource)}</b> }),
    ];
    facts.extend(grants.owner.as_deref().map(|owner| fact("Its owner", text::plain(owner))));
    let privileges =
        table("Grants", headings(&["Privilege", "Now", "After"]), grants.held.union(&after).map(line).collect());
    let note = "These are its own grants. It may hold more through other roles, and whoever is a member of it gains or loses the same.";
    (facts, view! { <div class="rows">{privileges}</div><p class="part quiet">{note}</p> }.into_any())
}
