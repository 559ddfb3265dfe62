//! Takes out of HTML whatever could run, fetch or submit.

use std::{
    borrow::Cow,
    collections::{BTreeSet, HashMap, HashSet},
};

use ammonia::{Builder, UrlRelative};
use html5gum::{DefaultEmitter, StartTag, Token, Tokenizer};

use super::outline::{attribute, is_void};
use crate::policy::Domain;

/// The HTML parser compares each attribute of a tag with all the others.
const MOST_ATTRIBUTES: usize = 256;

const TAGS: &str = "a abbr address b big blockquote br caption center cite code col colgroup dd del div dl dt em font \
    h1 h2 h3 h4 h5 h6 hr i img ins kbd li mark ol p pre q s small span strike strong sub sup table tbody td tfoot \
    th thead tr tt u ul";
const ATTRIBUTES: &str = "align bgcolor border cellpadding cellspacing color colspan dir face height lang rowspan \
    size start style valign width";
/// None of these can load anything, or lay one piece of text over another.
const STYLES: &str = "background background-color border border-bottom border-collapse border-color border-left \
    border-radius border-right border-spacing border-style border-top border-width color direction display font \
    font-family font-size font-style font-weight height line-height list-style-type margin margin-bottom margin-left \
    margin-right margin-top max-height max-width min-width opacity overflow padding padding-bottom padding-left \
    padding-right padding-top text-align text-decoration vertical-align visibility white-space width";
const DROPPED_WHOLE: &str = "script style title template iframe object svg math select textarea noscript";
/// Elements that may be left open, and of which only the content is kept.
const UNWRAPPED: &str = "html head body article aside basefont button figure footer form header label main nav nobr \
    optgroup option param rp rt section";

pub struct Clean {
    pub html: String,
    pub removed: Vec<String>,
}

pub fn sanitise(html: &str, image_hosts: &[Domain]) -> Result<Clean, String> {
    let removed = survey(html, image_hosts)?;
    super::growth::check(html)?;
    let (set, image_hosts) = (|names: &'static str| names.split(' ').collect::<HashSet<_>>(), image_hosts.to_vec());
    let clean = Builder::empty()
        .tags(set(TAGS))
        .clean_content_tags(set(DROPPED_WHOLE))
        .generic_attributes(set(ATTRIBUTES))
        .tag_attributes(HashMap::from([("a", set("href")), ("img", set("src alt"))]))
        .url_schemes(set("http https mailto tel cid"))
        .url_relative(UrlRelative::Deny)
        .link_rel(None)
        .filter_style_properties(set(STYLES))
        .attribute_filter(move |_, name, value| filter_attribute(name, value, &image_hosts))
        .clean(html);
    Ok(Clean { html: clean.to_string().replace('\r', "\n").trim().to_owned(), removed })
}

fn is_kept_image(source: &str, hosts: &[Domain]) -> bool {
    let is_listed = |url: url::Url| url.scheme() == "https" && hosts.iter().any(|host| url.host_str() == Some(&host.0));
    source.starts_with("cid:") || url::Url::parse(source).is_ok_and(is_listed)
}

fn filter_attribute<'a>(name: &str, value: &'a str, image_hosts: &[Domain]) -> Option<Cow<'a, str>> {
    match name {
        "src" => is_kept_image(value, image_hosts).then_some(value.into()),
        "href" if value.starts_with("cid:") => None,
        "style" => Some(value.split(';').filter(|rule| is_inert(rule)).collect::<Vec<_>>().join(";").into()),
        _ => Some(value.into()),
    }
}

/// True for a declaration with no escape, comment or negative length, and no function but a colour.
fn is_inert(declaration: &str) -> bool {
    let lower = declaration.to_ascii_lowercase();
    let is_colour = |before: &str| ["rgb", "rgba", "hsl", "hsla"].iter().any(|name| before.ends_with(name));
    let is_negative = |after: &str| after.starts_with(|c: char| c.is_ascii_digit() || c == '.');
    !lower.contains(['\\', '*'])
        && lower.match_indices('(').all(|(at, _)| is_colour(&lower[..at]))
        && !lower.split('-').skip(1).any(is_negative)
}

/// Names what sanitising will remove, and refuses words that it would take for a tag.
fn survey(html: &str, image_hosts: &[Domain]) -> Result<Vec<String>, String> {
    let (mut removed, mut strays, mut dropping) = (BTreeSet::new(), BTreeSet::new(), None);
    let mut emitter = DefaultEmitter::default();
    emitter.naively_switch_states(true);
    for Ok(token) in Tokenizer::new_with_emitter(html, emitter) {
        match token {
            Token::StartTag(tag) if tag.attributes.len() > MOST_ATTRIBUTES => {
                return Err(format!("Give a tag at most {MOST_ATTRIBUTES} attributes, and write a plain < as &lt;."));
            }
            Token::StartTag(tag) => {
                removed.extend(loss_in(&tag, image_hosts));
                if dropping.is_none() && is_stray(&tag) {
                    strays.insert(tag.name);
                } else if dropping.is_none() && !tag.self_closing && is_among(DROPPED_WHOLE, &tag) {
                    dropping = Some(tag.name);
                }
            }
            Token::EndTag(tag) => {
                dropping.take_if(|name| *name == tag.name);
                strays.remove(&tag.name);
            }
            _ => {}
        }
    }
    if let Some(name) = strays.first() {
        let name = crate::excerpt(&String::from_utf8_lossy(name), 80);
        return Err(format!(
            "\"<{name}\" starts no HTML element, so those words would vanish. Write the bracket as &lt;."
        ));
    }
    Ok(removed.into_iter().map(str::to_owned).collect())
}

fn is_among(names: &str, tag: &StartTag<()>) -> bool {
    names.split(' ').any(|name| name.as_bytes() == tag.name.as_slice())
}

/// True for a tag that only an end tag could show to be markup.
fn is_stray(tag: &StartTag<()>) -> bool {
    let is_known = [TAGS, DROPPED_WHOLE, UNWRAPPED].iter().any(|names| is_among(names, tag));
    // <https://example.com/> only seems to close itself.
    let closes_itself = tag.self_closing && !tag.name.ends_with(b":") && !tag.name.starts_with(b"www.");
    !is_known && !closes_itself && !is_void(&String::from_utf8_lossy(&tag.name))
}

fn loss_in(tag: &StartTag<()>, image_hosts: &[Domain]) -> Option<&'static str> {
    let is_kept_link =
        |href: &str| url::Url::parse(href).is_ok_and(|url| ["http", "https", "mailto", "tel"].contains(&url.scheme()));
    match tag.name.as_slice() {
        b"script" => Some("scripts"),
        b"style" | b"link" => Some("style sheets"),
        b"form" | b"input" | b"button" | b"select" | b"textarea" => Some("form controls"),
        b"iframe" | b"object" | b"embed" | b"video" | b"audio" | b"svg" | b"math" | b"template" | b"noscript" => {
            Some("embedded content")
        }
        b"img" if attribute(tag, "src").is_some_and(|src| !is_kept_image(&src, image_hosts)) => {
            Some("images that are not attached")
        }
        b"a" if attribute(tag, "href").is_some_and(|href| !is_kept_link(&href)) => {
            Some("links that are not web, mail or phone addresses")
        }
        _ if tag.attributes.keys().any(|name| name.starts_with(b"on")) => Some("scripts"),
        _ if attribute(tag, "style").is_some_and(|style| !is_inert(&style)) => Some("some styles"),
        _ => None,
    }
}
