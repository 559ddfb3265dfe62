//! Addresses and hosts that pose as others.

use std::collections::BTreeSet;

use linkify::{LinkFinder, LinkKind};

use super::{Code, Place, Warning, links::owner_of, wording};
use crate::email::{Email, Link, Mailbox, domain_of};

const MAIL_PROVIDERS: [&str; 6] = ["gmail.com", "outlook.com", "hotmail.com", "yahoo.com", "icloud.com", "proton.me"];
/// Real, though one slip away from a provider.
const NEIGHBOURS: [&str; 4] = ["mail.com", "email.com", "ymail.com", "cloud.com"];

pub fn inspect(email: &Email, links: &[Link], own_domains: &BTreeSet<&str>) -> Vec<Warning> {
    let mailboxes = || email.recipients().chain(&email.reply_to).chain([&email.from]);
    let known: Vec<_> = own_domains.iter().map(|domain| owner_of(domain)).chain(MAIL_PROVIDERS).collect();
    let mut found: Vec<_> = mailboxes().filter_map(name_as_address).collect();
    found.extend(mailboxes().filter_map(|mailbox| wording::invisible_in(&mailbox.name, Place::Addresses)));
    found.extend(mailboxes().filter_map(|mailbox| {
        let detail = disguise(domain_of(&mailbox.address), &known)?;
        Some(Warning::new(Code::LookalikeDomain, Place::Addresses, &mailbox.address, detail))
    }));
    found.extend(links.iter().filter_map(|link| {
        let detail = disguise(link.destination().rsplit('@').next()?, &known)?;
        Some(Warning::new(Code::LookalikeDomain, Place::Body, &link.href, detail))
    }));
    found
}

fn name_as_address(mailbox: &Mailbox) -> Option<Warning> {
    let name = mailbox.name.replace(['＠', '﹫'], "@");
    let mut named = LinkFinder::new().kinds(&[LinkKind::Email]).links(&name);
    let is_own =
        |written| Mailbox::parse(written).is_ok_and(|named| named.address.eq_ignore_ascii_case(&mailbox.address));
    let other = named.find(|found| !is_own(found.as_str().trim_matches('\'')))?;
    let detail = format!("The name reads {}, and the address is {}.", other.as_str(), mailbox.address);
    Some(Warning::new(Code::NameIsAddress, Place::Addresses, &mailbox.address, detail))
}

/// Says how `host` could be taken for another domain.
fn disguise(host: &str, known: &[&str]) -> Option<String> {
    let owner = owner_of(host);
    if known.contains(&owner) {
        return None;
    }
    let unicode = idna::domain_to_unicode(owner).0;
    let shown = if unicode == owner { unicode.clone() } else { format!("{unicode} ({owner})") };
    let appearance = shape(&unicode);
    let resembles = |real: &&&str| shape(&idna::domain_to_unicode(real).0) == appearance || is_slip_for(owner, real);
    match known.iter().find(resembles) {
        Some(real) => Some(format!("{shown} is not {real}.")),
        None => borrows_letters(&unicode).then(|| format!("{shown} uses letters of another alphabet that look Latin.")),
    }
}

/// Unicode's skeleton for confusable text, without accents.
fn shape(domain: &str) -> String {
    unicode_security::skeleton(domain)
        .filter(|c| !('\u{300}'..='\u{36f}').contains(c))
        .flat_map(char::to_lowercase)
        .collect()
}

fn is_slip_for(typed: &str, real: &str) -> bool {
    // Short names are often one slip apart, and both real.
    let is_distinctive = real.find('.').is_some_and(|length| length > 3);
    is_distinctive && strsim::osa_distance(typed, real) == 1 && !NEIGHBOURS.contains(&typed)
}

fn borrows_letters(domain: &str) -> bool {
    let is_greek_or_cyrillic = |c| matches!(c, '\u{370}'..='\u{58f}');
    let is_global = [".com", ".net", ".org", ".example"].iter().any(|top| domain.ends_with(top));
    domain.split(['.', '-']).filter(|word| word.contains(is_greek_or_cyrillic)).any(|word| {
        word.contains(|c: char| c.is_ascii_alphabetic())
            || (is_global && unicode_security::skeleton(word).all(|c| c.is_ascii()))
    })
}
