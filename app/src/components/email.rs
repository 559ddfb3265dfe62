//! A mail, as read back from its frozen bytes.

use countersign_domain::{
    digest::Digest,
    email::{Attachment, Email, Mailbox, Outline, Preview, domain_of},
    excerpt,
    warnings::{Code, Place, Warning},
};
use countersign_server::{auth::Member, gateway::Review};
use leptos::prelude::*;

use super::{Tone, action, chip, fact, text};

const LONGEST_TEXT_PREVIEW: usize = 4000;

pub fn preview(email: &Email, review: &Review, member: &Member) -> AnyView {
    let (stored, own_domains) = (&review.stored, member.tenant.own_domains());
    let (warnings, base) = (&stored.notes.warnings, format!("/proposals/{}", stored.case.id()));
    let remarks = |mailbox: &Mailbox| {
        let about_it =
            || warnings.iter().filter(|warning| warning.place == Place::Addresses && warning.about == mailbox.address);
        let mut chips: Vec<_> = about_it().filter(|warning| warning.is_serious()).map(flag).collect();
        chips.extend(match review.mail_counts.get(&mailbox.address) {
            Some(_) if own_domains.contains(domain_of(&mailbox.address)) => {
                Some(chip(Tone::Plain, "your organisation"))
            }
            Some(_) if !stored.case.state.status.is_waiting() => None,
            Some(0) => Some(chip(Tone::Plain, "first mail to this address")),
            Some(1) => Some(chip(Tone::Plain, "mailed once before")),
            Some(times) => Some(chip(Tone::Plain, format!("mailed {times} times before"))),
            None => None,
        });
        chips
    };
    let notices = warnings.iter().filter(|warning| !warning.is_serious() && warning.place == Place::Body);
    let notices =
        notices.map(|notice| view! { <p class="part quiet">{text::plain(&notice.message)}</p> }).collect_view();
    let files = email
        .attachments
        .iter()
        .enumerate()
        .map(|(position, file)| attachment(file, format!("{base}/files/{position}"), warnings));
    let body = match &email.html {
        Some(html) => html_body(email, html, &base, stored.notes.source.is_text_derived, warnings),
        None => text_body(&email.text, warnings),
    };
    action::frame(&stored.case, view! { {headers(email, warnings, remarks)}{body}{notices}{files.collect_view()} })
}

fn flag(warning: &Warning) -> AnyView {
    let words = match warning.code {
        Code::LookalikeDomain => "look-alike domain",
        Code::NameIsAddress => "the name is another address",
        _ => "not what it seems",
    };
    chip(Tone::Caution, words)
}

pub fn headers(email: &Email, warnings: &[Warning], remarks: impl Fn(&Mailbox) -> Vec<AnyView>) -> AnyView {
    let line = |mailbox: &Mailbox| {
        let unicode = mailbox.unicode_domain().map(|domain| chip(Tone::Plain, format!("reads as {domain}")));
        let name =
            (!mailbox.name.is_empty()).then(|| view! { " "<span class="quiet">{text::plain(&mailbox.name)}</span> });
        view! { <p><b>{mailbox.address.clone()}</b>{name}{unicode}{remarks(mailbox)}</p> }
    };
    let lists = [
        ("From", std::slice::from_ref(&email.from)),
        ("To", &email.to),
        ("Cc", &email.cc),
        ("Bcc", &email.bcc),
        ("Reply to", &email.reply_to),
    ];
    let lists = lists
        .into_iter()
        .filter(|(_, list)| !list.is_empty())
        .map(|(label, list)| fact(label, list.iter().map(line).collect_view()));
    let archive = email
        .archive
        .clone()
        .map(|address| fact("Bcc", view! { <b>{address}</b>{chip(Tone::Plain, "the sender's archive")} }));
    let thread = email.in_reply_to.clone().map(|id| fact("In reply to", view! { <span class="quiet">{id}</span> }));
    let subject = fact("Subject", view! { <b><bdi>{text::annotated(&email.subject, warnings)}</bdi></b> });
    let files: Vec<_> = email.attachments.iter().map(|file| file.filename.as_str()).collect();
    let files = (!files.is_empty()).then(|| fact("Attached", text::plain(&files.join(", "))));
    view! { <dl class="part facts">{lists.collect_view()}{archive}{subject}{files}{thread}</dl> }.into_any()
}

pub fn text_body(body: &str, warnings: &[Warning]) -> AnyView {
    view! { <div class="part prose message">{text::annotated(body, warnings)}</div> }.into_any()
}

fn html_body(email: &Email, html: &str, base: &str, is_text_derived: bool, warnings: &[Warning]) -> AnyView {
    let outline = Outline::of(html);
    let list = |title: &'static str, items: Vec<AnyView>| {
        let items = (!items.is_empty()).then(|| items.into_iter().map(|item| view! { <li>{item}</li> }).collect_view());
        items.map(|items| view! { <div class="part"><h3>{title}</h3><ul class="bare">{items}</ul></div> })
    };
    let must_be_read = !is_text_derived
        || warnings.iter().any(|warning| matches!(warning.code, Code::Placeholder | Code::LiteralEscape));
    view! {
        <iframe title="The message, as HTML" sandbox="allow-same-origin" src=format!("{base}/preview")></iframe>
        {list("Hidden in the HTML, and sent too", outline.hidden.iter().map(|words| view! { <mark>{text::plain(words)}</mark> }.into_any()).collect())}
        {list("Links", outline.links.iter().map(|link| text::link_with_host(link, warnings)).collect())}
        {list("Images that the recipient will load, not shown here", outline.remote_images.iter().map(|url| text::plain(url)).collect())}
        <details class="part" open=must_be_read>
            <summary>{if is_text_derived { "Text version, made from the HTML" } else { "Text version" }}</summary>
            <div class="prose message">{text::annotated(&email.text, warnings)}</div>
        </details>
    }
    .into_any()
}

fn attachment(file: &Attachment, href: String, warnings: &[Warning]) -> AnyView {
    let (hash, preview_url) = (Digest::of(&file.bytes), format!("{href}/preview"));
    let flags = warnings
        .iter()
        .filter(|warning| warning.place == Place::Attachments && warning.about == file.filename)
        .map(flag);
    let preview = match file.preview() {
        Preview::Image(_) => view! { <a href=preview_url.clone()><img src=preview_url.clone() alt=format!("Preview of {}", file.filename) /></a> }.into_any(),
        Preview::Text(content) => {
            let start = excerpt(content, LONGEST_TEXT_PREVIEW);
            let rest = (start != content).then(|| view! { <a href=preview_url>"Read all of it"</a> });
            view! { <details><summary>"Preview"</summary><div class="code">{text::prose(&start)}</div>{rest}</details> }.into_any()
        }
        Preview::None => ().into_any(),
    };
    let shown = if file.content_id.is_some() { " · shown in the message" } else { "" };
    view! {
        <div class="part file">
            <p>
                <a href=href>{text::plain(&file.filename)}</a>{flags.collect_view()}" "
                <span class="quiet">
                    {format!("{} · {}{shown} · sha256 ", file.detected_type(), text::file_size(file.bytes.len()))}
                    <code title=hash.to_string()>{hash.short()}</code>
                </span>
            </p>
            {preview}
        </div>
    }
    .into_any()
}
