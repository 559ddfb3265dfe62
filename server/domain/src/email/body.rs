//! Turns text, HTML or Markdown into the parts that are sent.

use std::collections::HashMap;

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use super::{Email, Outline, Preview, Source, sanitise::sanitise};
use crate::{
    input::{Faults, Field, Object},
    policy::Domain,
};

const LARGEST_MARKUP: usize = 2 << 20;

pub fn read(
    object: &mut Object,
    signature: Option<&str>,
    image_hosts: &[Domain],
    faults: &mut Faults,
) -> (String, Option<String>, Source) {
    // A model that has no HTML to give may spell that out.
    let is_meant = |field: &Field| !["null", "None", "undefined"].iter().any(|nothing| field.value == *nothing);
    let (text, html, markdown) =
        (object.take("text"), object.take("html").filter(is_meant), object.take("markdown").filter(is_meant));
    match (text.is_some() || html.is_some(), markdown.is_some()) {
        (true, true) => faults.add("arguments.markdown", "Give markdown alone, or text and html. Markdown makes both."),
        (false, false) => faults.add("arguments.text", "This is required. Give the body as text, html or markdown."),
        _ => {}
    }
    let path = if markdown.is_some() { "arguments.markdown" } else { "arguments.html" };
    let text = text.and_then(|field| field.text(faults)).map(|mut text| {
        text.truncate(text.trim_end_matches('\n').len());
        sign(text, signature, |signature| format!("\n\n{signature}"))
    });
    let markdown = markdown.and_then(|field| read_markup(field, faults));
    let markdown = markdown.map(|markdown| sign(markdown, signature, signature_as_markdown));
    let html = markdown
        .as_deref()
        .map(render_markdown)
        .or_else(|| Some(sign(read_markup(html?, faults)?, signature, signature_as_html)));
    let Some(clean) = html.and_then(|html| faults.keep(path, sanitise(&html, image_hosts))) else {
        return (text.unwrap_or_default(), None, Source::default());
    };
    let outline = Outline::of(&clean.html);
    if outline.text.is_empty() && outline.images.is_empty() && outline.remote_images.is_empty() {
        faults.add(path, "Nothing visible is left once scripts, forms and remote images are removed. Add some text.");
    }
    let source = Source { markdown, is_text_derived: text.is_none(), removed: clean.removed };
    (text.unwrap_or(outline.text), Some(clean.html), source)
}

/// Adds the signature, unless the body has it already.
fn sign(body: String, signature: Option<&str>, spelled: fn(&str) -> String) -> String {
    match signature.map(spelled) {
        Some(signature) if !body.contains(signature.trim()) => body + &signature,
        _ => body,
    }
}

fn signature_as_html(signature: &str) -> String {
    format!("<p>{}</p>", html_escape::encode_text(signature).replace('\n', "<br>"))
}

fn signature_as_markdown(signature: &str) -> String {
    let escaped = signature.chars().flat_map(|c| "\\`*_[<#-+>|=".contains(c).then_some('\\').into_iter().chain([c]));
    "\n\n".chars().chain(escaped).collect()
}

fn read_markup(field: Field, faults: &mut Faults) -> Option<String> {
    let path = field.path.clone();
    let markup = Some(field.text(faults)?).filter(|markup| markup.len() <= LARGEST_MARKUP);
    faults.keep(
        &path,
        markup.ok_or_else(|| "Keep this to 2 MB. Attach images, and show them with cid: links.".to_owned()),
    )
}

fn render_markdown(markdown: &str) -> String {
    // Taken as emphasis, "5*12 and 3*4" would read "512 and 34".
    let multiplies = |at: usize| {
        let (before, after) = (markdown[..at].chars().next_back(), markdown[at..].trim_start_matches('*'));
        let is_number = markdown[at..].starts_with('*') && after.starts_with(|c: char| c.is_ascii_digit());
        before.is_some_and(|c| c.is_ascii_digit() || (is_number && (c.is_ascii_alphabetic() || c == ')')))
    };
    let events =
        Parser::new_ext(markdown, Options::ENABLE_TABLES).into_offset_iter().map(|(event, place)| match event {
            Event::Start(Tag::Emphasis) | Event::End(TagEnd::Emphasis) if multiplies(place.start) => {
                Event::Text("*".into())
            }
            Event::Start(Tag::Strong) | Event::End(TagEnd::Strong) if multiplies(place.start) => {
                Event::Text("**".into())
            }
            // In mail a new line is meant: "Regards," and the name are two lines.
            Event::SoftBreak => Event::HardBreak,
            Event::InlineHtml(tag) if ["<br>", "<br/>", "<br />"].contains(&&*tag) => Event::HardBreak,
            // Taken as markup, "<order number>" would vanish.
            Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
            other => other,
        });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, events);
    html
}

/// Whether an edit has changed the HTML's words, and left a text part that they now fit less well.
pub fn leaves_text_behind(old: &Email, new: &Email) -> bool {
    let (Some(old_html), Some(new_html)) = (&old.html, &new.html) else { return false };
    let (before, after) = (Outline::of(old_html).text, Outline::of(new_html).text);
    if new.text != old.text || before == after {
        return false;
    }
    let mut counts = HashMap::<&str, [usize; 3]>::new();
    for (place, part) in [&new.text, &before, &after].into_iter().enumerate() {
        part.split_whitespace().for_each(|word| counts.entry(word).or_default()[place] += 1);
    }
    let mut changed = counts.into_values().filter(|[_, before, after]| before != after).peekable();
    changed.peek().is_none() || changed.any(|[text, before, after]| text.abs_diff(after) > text.abs_diff(before))
}

/// Matches the HTML's images with their files. A file that no image shows is an ordinary attachment.
pub fn place_images(email: &mut Email, faults: &mut Faults) {
    let shown = email.html.as_deref().map(|html| Outline::of(html).images).unwrap_or_default();
    for attachment in &mut email.attachments {
        attachment.content_id.take_if(|id| !shown.contains(id));
    }
    for id in shown {
        let mut files = email.attachments.iter().filter(|file| file.content_id.as_ref() == Some(&id));
        let is_one_image =
            files.next().is_some_and(|file| matches!(file.preview(), Preview::Image(_))) && files.next().is_none();
        if !is_one_image {
            let fix = format!("The body shows cid:{id}. Attach one PNG, JPEG, GIF or WebP image with that content_id.");
            faults.add("arguments.attachments", fix);
        }
    }
    email.attachments.sort_by_key(|attachment| attachment.content_id.is_none());
}
