use std::{fmt, sync::LazyLock};

use idna::AsciiDenyList;
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::{excerpt, warnings::invisible};

const LONGEST_NAME: usize = 300;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Mailbox {
    /// ASCII, with its domain in lowercase.
    pub address: String,
    /// Empty for none.
    pub name: String,
}

pub fn domain_of(address: &str) -> &str {
    address.rsplit_once('@').map_or("", |(_, domain)| domain)
}

/// The lowercase ASCII form of a domain.
pub fn normalise_domain(written: &str) -> Result<String, String> {
    let fault = || format!("\"{}\" is not a domain such as example.com.", excerpt(written, 80));
    let bare = written.strip_suffix('.').unwrap_or(written);
    if bare.len() > 1000 {
        return Err(fault());
    }
    let domain = idna::domain_to_ascii_cow(bare.as_bytes(), AsciiDenyList::STD3).map_err(|_| fault())?;
    let is_label = |label: &str| (1..=63).contains(&label.len()) && !label.starts_with('-') && !label.ends_with('-');
    let has_named_top = domain.rsplit_once('.').is_some_and(|(_, top)| top.contains(|c: char| c.is_ascii_alphabetic()));
    if has_named_top && domain.split('.').all(is_label) { Ok(domain.into_owned()) } else { Err(fault()) }
}

fn normalise_address(written: &str) -> Result<String, String> {
    let written = written.trim().trim_matches(['"', '`']);
    let written = written.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')).unwrap_or(written);
    let written = written
        .split_at_checked(7)
        .filter(|(start, _)| start.eq_ignore_ascii_case("mailto:"))
        .map_or(written, |(_, rest)| rest);
    let shown = excerpt(written, 80);
    if let Some(hidden) = written.chars().find(|&c| invisible::takes_no_space(c)) {
        return Err(format!("\"{shown}\" holds the invisible character {}. Remove it.", invisible::code_point(hidden)));
    }
    let malformed = || format!("\"{shown}\" is not an address. Write jo@example.com or Jo Li <jo@example.com>.");
    let (local, domain) = written.rsplit_once('@').ok_or_else(malformed)?;
    if !local.is_ascii() && !local.contains(' ') {
        return Err(format!("\"{shown}\" has letters outside ASCII before the @, which is not supported."));
    }
    // % and ! are left out: some relays read them as a route to another domain.
    let is_atom = |atom: &str| {
        !atom.is_empty() && atom.chars().all(|c| c.is_ascii_alphanumeric() || "#$&'*+-/=?^_{|}~".contains(c))
    };
    if !local.split('.').all(is_atom) || local.contains("=?") {
        return Err(malformed());
    }
    let address = format!("{local}@{}", normalise_domain(domain)?);
    if local.len() > 64 || address.len() > 254 {
        return Err(format!("\"{shown}\" is too long: an address has up to 254 characters, 64 of them before the @."));
    }
    Ok(address)
}

impl Mailbox {
    pub fn bare(address: &str) -> Self {
        Self { address: address.to_owned(), name: String::new() }
    }

    pub fn new(name: &str, address: &str) -> Result<Self, String> {
        let name = name.split_whitespace().collect::<Vec<_>>().join(" ");
        if name.len() > LONGEST_NAME || name.contains(char::is_control) {
            return Err(format!("Keep a name to {LONGEST_NAME} bytes, without control characters."));
        }
        Ok(Self { address: normalise_address(address)?, name })
    }

    /// Reads one mailbox: `a@b`, `Name <a@b>`, `a@b (Name)` or a Markdown link to one.
    pub fn parse(written: &str) -> Result<Self, String> {
        static MARKDOWN: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^\[([^\]]*)\]\((mailto:[^)]+)\)$").expect("a valid pattern"));
        let written = written.trim();
        if let Some((_, [name, address])) = MARKDOWN.captures(written).map(|found| found.extract()) {
            return Self::new(if address.ends_with(name) { "" } else { name }, address);
        }
        if let Some((name, address)) = written.strip_suffix('>').and_then(|rest| rest.rsplit_once('<')) {
            return Self::new(&unquote(name.trim(), address)?, address);
        }
        match written.strip_suffix(')').and_then(|rest| rest.split_once('(')) {
            Some((address, name)) if address.contains('@') => Self::new(name, address),
            Some((name, address)) => Self::new(&unquote(name.trim(), address)?, address),
            None => Self::new("", written),
        }
    }

    /// Reads mailboxes separated by commas, semicolons or lines.
    pub fn parse_list(written: &str) -> impl Iterator<Item = Result<Self, String>> {
        let (mut is_quoted, mut is_escaped, mut depth) = (false, false, 0_u32);
        let is_separator = move |c: char| {
            let was_escaped = std::mem::take(&mut is_escaped);
            match c {
                '\\' if is_quoted => is_escaped = !was_escaped,
                '"' if !was_escaped => is_quoted = !is_quoted,
                '(' if !is_quoted => depth += 1,
                ')' if !is_quoted => depth = depth.saturating_sub(1),
                _ => {}
            }
            c == '\n' || (!is_quoted && depth == 0 && matches!(c, ',' | ';' | '，' | '；'))
        };
        written.split(is_separator).filter(|part| !part.trim().is_empty()).map(Self::parse)
    }

    /// The domain as its owner spells it, where that is not ASCII.
    pub fn unicode_domain(&self) -> Option<String> {
        let domain = domain_of(&self.address);
        domain.contains("xn--").then(|| idna::domain_to_unicode(domain).0)
    }
}

fn unquote(name: &str, address: &str) -> Result<String, String> {
    if let Some(inner) = name.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        let mut characters = inner.chars();
        let unescaped =
            std::iter::from_fn(|| characters.next().and_then(|c| if c == '\\' { characters.next() } else { Some(c) }));
        return Ok(unescaped.collect());
    }
    // Taken as a name, a second address would silently get no mail.
    if name.contains('@') && !name.eq_ignore_ascii_case(address) {
        return Err(format!(
            "\"{}\" could be a name or another recipient. Put a comma after it, or quote it.",
            excerpt(name, 80)
        ));
    }
    Ok(name.to_owned())
}

/// The form that `parse` reads back unchanged.
impl fmt::Display for Mailbox {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name.as_str() {
            "" => formatter.write_str(&self.address),
            name if name.chars().all(|c| c.is_alphanumeric() || c == ' ') => {
                write!(formatter, "{name} <{}>", self.address)
            }
            name => write!(formatter, "\"{}\" <{}>", name.replace('\\', "\\\\").replace('"', "\\\""), self.address),
        }
    }
}
