//! The terms under which a proposal can be found.

use std::collections::BTreeSet;

use unicode_segmentation::UnicodeSegmentation;
use uuid::Uuid;

use crate::{
    digest::Digest,
    email::{Email, Mailbox, normalise_domain},
};

/// A hash of a tenant and a word. Being short and of one size, it keeps the index small.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Term(pub i64);

impl Term {
    fn new(tenant: Uuid, class: &str, value: &[u8]) -> Self {
        let [a, b, c, d, e, f, g, h, ..] = Digest::of_fields([tenant.as_bytes(), class.as_bytes(), value]).0;
        Self(i64::from_be_bytes([a, b, c, d, e, f, g, h]))
    }

    pub fn address(tenant: Uuid, address: &str) -> Self {
        Self::new(tenant, "address", address.to_lowercase().as_bytes())
    }

    /// Shared by proposals that would do the same thing.
    pub fn likeness(tenant: Uuid, likeness: Digest) -> Self {
        Self::new(tenant, "likeness", &likeness.0)
    }

    pub fn agent(tenant: Uuid, name: &str) -> Self {
        Self::new(tenant, "agent", name.as_bytes())
    }

    pub fn reviewer(tenant: Uuid, email: &str) -> Self {
        Self::new(tenant, "reviewer", email.as_bytes())
    }
}

fn words(tenant: Uuid, text: &str) -> impl Iterator<Item = Term> {
    let words = text.unicode_words().flat_map(|word| word.split([':', '\'', '’']));
    words.map(move |word| Term::new(tenant, "word", word.to_lowercase().as_bytes()))
}

pub fn terms_of(tenant: Uuid, email: &Email) -> BTreeSet<Term> {
    let mut terms: BTreeSet<_> = words(tenant, &email.subject).collect();
    for mailbox in email.recipients() {
        terms.insert(Term::address(tenant, &mailbox.address));
        terms.extend(words(tenant, &mailbox.address).chain(words(tenant, &mailbox.name)));
    }
    terms
}

/// For an action that is not mail.
pub fn terms_of_title(tenant: Uuid, title: &str, subtitle: &str) -> BTreeSet<Term> {
    terms_in_query(tenant, &format!("{title} {subtitle}"))
}

/// The terms that a proposal must all have to match what a person typed.
pub fn terms_in_query(tenant: Uuid, query: &str) -> BTreeSet<Term> {
    let terms = |token| match Mailbox::parse(token) {
        Ok(mailbox) => vec![Term::address(tenant, &mailbox.address)],
        // An address is stored with its domain in ASCII.
        Err(_) => match normalise_domain(token.trim_start_matches('@')) {
            Ok(domain) if !token.is_ascii() && !token.ends_with('.') && psl::domain(domain.as_bytes()).is_some() => {
                words(tenant, &domain).collect()
            }
            _ => words(tenant, token).collect(),
        },
    };
    query.split_whitespace().flat_map(terms).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::fixtures;

    #[test]
    fn a_mail_is_found_by_its_words_addresses_and_domains_in_its_own_tenant() {
        let arguments = json!({"to": "Ayşe Öz <ayse@big-shop.example>", "subject": "Re: Jo's refund #4471 退款"});
        let terms = terms_of(Uuid::nil(), &fixtures::draft(arguments).unwrap().email);
        let finds = |tenant, query| terms_in_query(tenant, query).is_subset(&terms);
        for query in ["REFUND 4471", "<Ayse@Big-Shop.example>", "@big-shop.example", "öz", "退款", "jo"] {
            assert!(finds(Uuid::nil(), query), "{query}");
            assert!(!finds(Uuid::max(), query), "{query}");
        }
        assert!(!finds(Uuid::nil(), "refund 4472"));
        let terms = terms_of(Uuid::nil(), &fixtures::draft(json!({"to": "jo@bücher.example"})).unwrap().email);
        assert!(terms_in_query(Uuid::nil(), "bücher.example").is_subset(&terms));
    }
}
