//! What a reader sees in sanitised HTML, and what they do not.

mod appearance;

use std::{borrow::Cow, collections::BTreeSet};

use appearance::Appearance;
use html5gum::{StartTag, Token, Tokenizer};

#[derive(Debug, Default)]
pub struct Outline {
    /// The visible text, with each link's address written out: the plain-text part.
    pub text: String,
    pub hidden: Vec<String>,
    pub links: Vec<Link>,
    /// The content ids that images show.
    pub images: BTreeSet<String>,
    /// Images that the recipient's mail program will fetch.
    pub remote_images: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Link {
    pub text: String,
    pub href: String,
}

impl Link {
    /// The host that it really opens, in ASCII, or else the address or number that it names.
    pub fn destination(&self) -> String {
        url::Url::parse(&self.href)
            .map_or_else(|_| self.href.clone(), |url| url.host_str().unwrap_or(url.path()).to_owned())
    }
}

pub(super) fn attribute<'a>(tag: &'a StartTag<()>, name: &str) -> Option<Cow<'a, str>> {
    tag.attributes.get(name.as_bytes()).map(|value| String::from_utf8_lossy(value))
}

pub(super) fn is_void(name: &str) -> bool {
    ["area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"]
        .contains(&name)
}

/// An element that is open.
#[derive(Default)]
struct Frame {
    appearance: Appearance,
    keeps_spaces: bool,
    /// Where its text began.
    start: usize,
    href: Option<String>,
    next_number: Option<u32>,
}

#[derive(Default)]
struct Walk {
    outline: Outline,
    open: Vec<Frame>,
    is_in_hidden_run: bool,
}

impl Outline {
    /// `html` comes from the sanitiser, which closes every element that it opens.
    pub fn of(html: &str) -> Self {
        let mut walk = Walk::default();
        for Ok(token) in Tokenizer::new(html) {
            match token {
                Token::StartTag(tag) => walk.start(&tag),
                Token::EndTag(tag) => walk.end(&String::from_utf8_lossy(&tag.name)),
                Token::String(text) => walk.words(&String::from_utf8_lossy(&text)),
                _ => {}
            }
        }
        let mut outline = walk.outline;
        outline.hidden.iter_mut().for_each(|run| run.truncate(run.trim_end().len()));
        outline.text = outline.text.trim().lines().map(str::trim_end).collect::<Vec<_>>().join("\n");
        outline
    }
}

impl Walk {
    fn start(&mut self, tag: &StartTag<()>) {
        let name = String::from_utf8_lossy(&tag.name);
        self.break_for(&name);
        match &*name {
            "br" => {
                self.words(" ");
                self.outline.text.push('\n');
            }
            "li" => {
                let number = self.open.last_mut().and_then(|list| list.next_number.as_mut());
                let marker = number.map(|number| format!("{}. ", std::mem::replace(number, number.saturating_add(1))));
                self.words(marker.as_deref().unwrap_or("- "));
            }
            "img" => {
                if let Some(source) = attribute(tag, "src") {
                    match source.strip_prefix("cid:") {
                        Some(id) => self.outline.images.insert(id.to_owned()),
                        None => self.outline.remote_images.insert(source.into_owned()),
                    };
                }
                self.words(&attribute(tag, "alt").unwrap_or_default());
            }
            _ => {}
        }
        if !is_void(&name) {
            let parent = self.open.last();
            self.open.push(Frame {
                appearance: parent.map(|parent| parent.appearance).unwrap_or_default().inside(tag),
                keeps_spaces: name == "pre" || parent.is_some_and(|parent| parent.keeps_spaces),
                start: self.outline.text.len(),
                href: attribute(tag, "href").map(Cow::into_owned),
                next_number: (name == "ol")
                    .then(|| attribute(tag, "start").and_then(|start| start.parse().ok()).unwrap_or(1)),
            });
        }
    }

    fn end(&mut self, name: &str) {
        let Some(Frame { start, href, .. }) = self.open.pop() else { return self.break_for(name) };
        // Without a mark, 10² would read 102, and a price that is struck out would stand.
        let text = &mut self.outline.text;
        match name {
            "sup" if text[start..].trim_start_matches(['-', '−', '+']).starts_with(|c: char| c.is_ascii_digit()) => {
                text.insert(start, '^')
            }
            "s" | "strike" | "del" if !text[start..].trim().is_empty() => {
                text.insert_str(start, "[struck out: ");
                text.push(']');
            }
            _ => {}
        }
        if let Some(href) = href {
            let text = self.outline.text[start..].trim().to_owned();
            let address = href.strip_prefix("mailto:").or(href.strip_prefix("tel:")).unwrap_or(&href);
            if text.trim_end_matches('/') != address.trim_end_matches('/') {
                self.words(&format!(" ({address})"));
            }
            self.outline.links.push(Link { text, href });
        }
        self.break_for(name);
    }

    fn break_for(&mut self, name: &str) {
        let wanted = match name {
            "p" | "h1" | "h2" | "h3" | "h4" | "h5" | "h6" | "blockquote" | "pre" | "table" | "ul" | "ol" | "hr" => 2,
            "div" | "li" | "tr" | "dt" | "dd" | "address" | "center" | "caption" => 1,
            "td" | "th" => return self.words(" "),
            _ => 0,
        };
        if let Some(run) = self.outline.hidden.last_mut().filter(|_| wanted > 0 && self.is_in_hidden_run) {
            append_collapsed(run, " ");
        }
        let text = &mut self.outline.text;
        let present = text.bytes().rev().take(2).take_while(|&byte| byte == b'\n').count();
        text.extend(std::iter::repeat_n('\n', usize::saturating_sub(wanted, present)));
    }

    fn words(&mut self, words: &str) {
        let frame = self.open.last();
        let (Outline { text, hidden, .. }, is_blank) = (&mut self.outline, words.trim().is_empty());
        if frame.is_some_and(|frame| frame.appearance.is_hidden()) {
            match hidden.last_mut() {
                Some(run) if self.is_in_hidden_run => append_collapsed(run, words),
                _ if is_blank => return,
                _ => append_collapsed(hidden.push_mut(String::new()), words),
            }
            self.is_in_hidden_run = true;
            return;
        }
        self.is_in_hidden_run &= is_blank;
        if frame.is_some_and(|frame| frame.keeps_spaces) { text.push_str(words) } else { append_collapsed(text, words) }
    }
}

fn append_collapsed(text: &mut String, words: &str) {
    for c in words.chars() {
        if !c.is_ascii_whitespace() {
            text.push(c);
        } else if !text.is_empty() && !text.ends_with([' ', '\n']) {
            text.push(' ');
        }
    }
}
