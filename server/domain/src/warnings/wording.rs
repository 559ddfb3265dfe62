//! Slips that a model leaves in its words.

use std::{collections::BTreeSet, sync::LazyLock};

use regex::Regex;

use super::{Code, MOST_OF_A_KIND, Place, Warning, invisible};

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a valid pattern")
}

static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
    let noun = "(?:name|date|number|no\\.|id|link|url|address|amount|e-?mail|phone|title|position|company|signature\
                |customer|recipient|product|reason|time|details|information|placeholder|todo|tbd)";
    let bracketed =
        format!("(?:(?:your|insert|enter|add) [a-z '/_-]{{1,40}}|(?:[a-z'/]{{1,20}}[ _-]){{0,3}}{noun}(?: here)?)");
    pattern(&format!(
        r"(?i-u)\[{bracketed}\]\(?|<(?:(?:your|insert|enter)[ _][a-z _-]{{1,40}}|(?:[a-z]{{1,20}}[ _]){{1,3}}{noun}|name)>|\{{\{{ *[a-z_][\w. ]{{0,60}}\}}\}}|\{{[a-z_ ]{{0,30}}{noun}\}}|\*\|\w{{1,30}}\|\*|\blorem ipsum\b|\[object Object\]|\b(?:dear|hi|hello) (?:undefined|null|none),"
    ))
});

/// `\n` that ends a sentence or comes twice, `\u00e9`, and `\"`. A Windows path has none of these.
static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r#"(?-u)\\r\\n|\\n\\n|[a-z0-9][,.!?]\\n|[a-z]{2}:\\n|\\n[A-Z][a-z]|\\n- |\\u[0-9a-fA-F]{4}| \\"[A-Za-z]"#)
});

static PATH: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?-u:\b[A-Za-z]:|\\|%)\\[^ \n]*"));

static MARKDOWN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"(?m)(?:^|[ (])\*\*[^ *\n][^*\n]{0,80}\*\*|\[[^\]\n]{1,80}\]\(https?://|^#{2,4} [^ \n]|^```|^\|[ :]*---")
});

/// A body that is HTML, and not one that mentions a tag.
static HTML: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?i-u)\A\s*<(?:!doctype|html|body|div|p|h[1-3]|table)[ >]|[\w.,!?]<br ?/?>"));

pub fn inspect(text: &str, place: Place) -> Vec<Warning> {
    // `[Link](https://…)` is a link, and what a customer wrote is not the agent's slip.
    let placeholders = PLACEHOLDER.find_iter(text).filter(|found| !found.as_str().ends_with('(')).take(MOST_OF_A_KIND);
    let mut found: Vec<_> = placeholders
        .filter(|found| !text[..found.start()].rsplit('\n').next().is_some_and(|line| line.starts_with('>')))
        .map(|found| Warning::new(Code::Placeholder, place, found.as_str(), format!("It reads “{}”.", found.as_str())))
        .collect();
    if text.contains('\\')
        && let Some(escape) = ESCAPE.find(&PATH.replace_all(text, "")).map(|found| found.as_str().to_owned())
    {
        let code = if escape.contains("\\n") { "\\n" } else { escape.trim_start() };
        found.push(Warning::new(Code::LiteralEscape, place, code, format!("“{code}” is sent just as it is written.")));
    }
    found.extend(invisible_in(text, place));
    found
}

pub fn invisible_in(text: &str, place: Place) -> Option<Warning> {
    let kinds: BTreeSet<_> = invisible::find(text).into_iter().map(|(_, c)| c).collect();
    let named = kinds.into_iter().take(5).map(invisible::code_point).collect::<Vec<_>>().join(", ");
    let detail = format!("They can hide or reorder text: {named}.");
    (!named.is_empty()).then(|| Warning::new(Code::InvisibleCharacters, place, &named, detail))
}

pub fn markdown_in(text: &str) -> Option<Warning> {
    let marks = MARKDOWN.find(text)?.as_str().trim();
    let detail = format!("The customer will see “{marks}” as it stands. The markdown field formats it.");
    Some(Warning::new(Code::MarkdownInText, Place::Body, marks, detail))
}

pub fn html_in(text: &str) -> Option<Warning> {
    let tag = HTML.find(text)?.as_str().trim_start_matches(|c| c != '<').trim();
    let detail = format!("“{tag}” is sent just as it is written. The html field formats it.");
    Some(Warning::new(Code::HtmlInText, Place::Body, tag, detail))
}
