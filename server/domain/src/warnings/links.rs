use std::ops::Range;

use linkify::{LinkFinder, LinkKind};
use url::Url;

use super::{Code, Place, Warning};
use crate::{email::Link, excerpt};

/// Top-level domains that, in a link's text, nearly always end a file's name.
const FILE_ENDINGS: [&str; 8] = ["md", "py", "rs", "sh", "zip", "mov", "ps", "so"];

/// The web addresses that a mail program would turn into links, and where each stands.
pub fn links_in(text: &str) -> impl Iterator<Item = (Range<usize>, Link)> {
    let found = LinkFinder::new().kinds(&[LinkKind::Url]).links(text);
    found
        .filter(|link| Url::parse(link.as_str()).is_ok_and(|url| matches!(url.scheme(), "http" | "https")))
        .map(|link| (link.start()..link.end(), Link { text: link.as_str().to_owned(), href: link.as_str().to_owned() }))
}

/// The part of a host that one owner registers.
pub fn owner_of(host: &str) -> &str {
    psl::domain_str(host).unwrap_or(host)
}

/// The address that a word names, if a reader would take it for one.
pub fn url_named_by(word: &str) -> Option<Url> {
    if word.contains("://") {
        return Url::parse(word).ok().filter(Url::has_host);
    }
    let url = Url::parse(&format!("https://{word}")).ok().filter(|url| url.username().is_empty())?;
    let (_, top) = url.domain()?.rsplit_once('.')?;
    let is_real = top == "example" || psl::suffix(top.as_bytes()).is_some_and(|suffix| suffix.is_known());
    (is_real && (word.starts_with("www.") || !FILE_ENDINGS.contains(&top))).then_some(url)
}

pub fn mismatch(link: &Link) -> Option<Warning> {
    let (url, real) = (Url::parse(&link.href).ok()?, link.destination());
    let mut finder = LinkFinder::new();
    let mut named = finder.url_must_have_scheme(false).links(&link.text);
    let claimed = match url.scheme() {
        "mailto" => named
            .find(|word| *word.kind() == LinkKind::Email && !word.as_str().eq_ignore_ascii_case(&real))?
            .as_str()
            .to_owned(),
        "tel" => return None,
        _ if url.username().contains('.') => url.username().to_owned(),
        _ => {
            let mut hosts = named.filter_map(|word| Some(url_named_by(word.as_str())?.host_str()?.to_owned()));
            hosts.find(|host| owner_of(host) != owner_of(&real))?
        }
    };
    let detail = format!("It reads {} and opens {}.", excerpt(&claimed, 100), excerpt(&real, 260));
    Some(Warning::new(Code::LinkMismatch, Place::Body, &link.href, detail))
}
