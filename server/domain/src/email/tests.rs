use base64::{Engine, prelude::BASE64_STANDARD};
use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::fixtures::{self, draft};

const PIXEL: &str = "R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw==";

fn email(overrides: Value) -> Email {
    draft(overrides).unwrap().email
}

#[test]
fn recipients_are_read_as_they_are_really_written() {
    for (written, expected) in [
        (json!("x@example.org; y@example.org;"), "x@example.org|y@example.org"),
        (json!("x@example.org\ny@example.org"), "x@example.org|y@example.org"),
        (json!(["x@example.org, Y <y@example.org>"]), "x@example.org|Y <y@example.org>"),
        (json!(["Doe, Sam <x@example.org>"]), "\"Doe, Sam\" <x@example.org>"),
        (json!("x@example.org (Doe, Sam)"), "\"Doe, Sam\" <x@example.org>"),
        (json!("Sam (x@example.org)"), "Sam <x@example.org>"),
        (json!("[x@example.org](mailto:x@example.org)"), "x@example.org"),
        (json!(" MAILTO:x@Example.ORG. "), "x@example.org"),
        (json!("[\"x@example.org\", \"X@example.org\"]"), "x@example.org"),
        (json!([{"address": "x@münchen.example", "name": "Sam"}]), "Sam <x@xn--mnchen-3ya.example>"),
    ] {
        let to: Vec<_> = email(json!({"to": written})).to.iter().map(Mailbox::to_string).collect();
        assert_eq!(to.join("|"), expected);
    }
}

#[test]
fn ambiguous_or_unsafe_arguments_are_refused_by_field() {
    let file = |name: &str| json!([{"filename": name, "text": "x"}]);
    for (field, value) in [
        ("to", json!("x@example.org y@example.org")),
        ("to", json!("x@example.org <y@example.org>")),
        ("to", json!("sam, Y <y@example.org>")),
        ("to", json!("x@exam\u{200b}ple.org")),
        ("to", json!("x%other.example@example.org")),
        ("to", json!(",")),
        ("to", json!((0..101).map(|n| format!("a{n}@example.org")).collect::<Vec<_>>().join(","))),
        ("bcc", json!("none")),
        ("from", json!("boss@example.org")),
        ("subject", json!("One\nTwo")),
        ("text", json!("a\0b")),
        ("html", json!("<script>only()</script>")),
        ("html", json!("<div>".repeat(5000))),
        ("references", json!(["4471"])),
        ("attachments", file("a\u{202e}fdp.exe")),
        ("attachments", file("12/2026.pdf")),
        ("attachments", json!([{"filename": "a.pdf", "content_base64": "<base64 here>"}])),
        ("attachments", json!([{"filename": "a.pdf", "upload_id": "nothing"}])),
        ("attachments", json!([{"filename": "a", "text": "x", "content_type": "a/b\r\nBcc: x"}])),
    ] {
        let faults = draft(json!({field: value})).unwrap_err();
        assert!(faults.within(&format!("arguments.{field}")).next().is_some(), "{field}: {faults}");
    }
}

#[test]
fn base64_is_taken_in_each_common_spelling() {
    for written in ["+/8=", "-_8", "+/\n8=", "data:application/octet-stream;base64,+/8="] {
        let files = email(json!({"attachments": {"filename": "/tmp/x.bin", "content_base64": written}})).attachments;
        assert_eq!((files[0].filename.as_str(), &files[0].bytes[..]), ("x.bin", &[0xfb, 0xff][..]));
    }
}

#[test]
fn markdown_gives_both_parts_and_loses_no_word() {
    let email = email(
        json!({"markdown": "**Done**, see [it](https://acme.example/r) for <order id>\n\n1. a\n2. b\n\nBye,\nSam"}),
    );
    assert!(email.html.unwrap().starts_with("<p><strong>Done</strong>"));
    assert_eq!(email.text, "Done, see it (https://acme.example/r) for <order id>\n\n1. a\n2. b\n\nBye,\nSam");
}

#[test]
fn nothing_that_runs_or_fetches_survives_in_html() {
    let html = r#"<p onclick="x" style="color:red;background:u\72l(//far.example);position:fixed">Hi</p><style>@import "//far.example"</style>
        <img src="https://far.example/p"><a href="javascript:x">go</a><table background="//far.example"></table><form><input></form>"#;
    let request = draft(json!({"html": html})).unwrap();
    let clean = request.email.html.unwrap();
    assert!(clean.starts_with("<p style=\"color:red\">Hi</p>"), "{clean}");
    for gone in ["far.example", "javascript", "<form", "<input"] {
        assert!(!clean.contains(gone), "{clean}");
    }
    assert!(request.source.removed.contains(&"images that are not attached".to_owned()));
}

#[test]
fn an_inline_image_needs_its_file() {
    let html = "<p>Hi</p><img src=\"cid:logo\">";
    assert!(draft(json!({"html": html})).unwrap_err().to_string().contains("cid:logo"));
    let files = json!([{"filename": "a.txt", "text": "a"}, {"filename": "l.gif", "content_base64": PIXEL, "content_id": "<logo>"}]);
    let email = email(json!({"html": html, "attachments": files}));
    assert_eq!(email.attachments[0].preview(), Preview::Image("image/gif"));
    let (envelope, payload) = email.freeze(Format::Mime, Uuid::nil());
    assert_eq!(Email::thaw(&envelope, &payload), Some(email));
}

/// Any text, salted with what trips up mail software.
fn awkward(most: usize) -> impl Strategy<Value = String> {
    let pieces =
        ["=?utf-8?q?x?=", " ", "  ", "\"", "\\", ",", "(", "<", ".", "=", "%41", "'", ";", "é", "語", "👩‍💻", "From "];
    let piece = prop_oneof![prop::sample::select(pieces.to_vec()).prop_map(str::to_owned), "[a-z]{1,9}", "\\PC"];
    prop::collection::vec(piece, 1..most).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 600, ..fixtures::seeded() })]

    #[test]
    fn whatever_is_accepted_reads_back_as_it_went_in(
        name in awkward(8),
        subject in awkward(40),
        lines in prop::collection::vec(prop_oneof![awkward(60), Just(String::new()), Just(".".to_owned())], 1..5),
        filename in awkward(4),
        extension in "txt|bin|html|eml",
        bytes in prop::collection::vec(any::<u8>(), 1..200),
        format in prop::sample::select(&[Format::Mime, Format::Resend][..]),
    ) {
        let text = lines.join("\n");
        let file = json!({"filename": format!("{filename}.{extension}"), "content_base64": BASE64_STANDARD.encode(&bytes)});
        let mut arguments = json!({
            "to": {"name": name, "email": "jo@example.com"}, "bcc": "Archive <log@acme.example>",
            "subject": subject, "text": text, "in_reply_to": "a@b", "attachments": [file],
        });
        let accepted = draft(arguments.clone()).or_else(|_| {
            arguments["attachments"].take();
            draft(arguments)
        });
        prop_assume!(accepted.is_ok());
        let email = accepted.unwrap().email;
        prop_assert_eq!((email.subject.as_str(), email.text.as_str()), (subject.trim(), text.trim_end_matches('\n')));
        let (envelope, payload) = email.freeze(format, Uuid::nil());
        if format == Format::Mime {
            let wire = str::from_utf8(&payload).unwrap();
            prop_assert!(wire.is_ascii() && wire.ends_with("\r\n") && !wire.contains("log@"));
            prop_assert!(wire.split("\r\n").all(|line| line.len() <= 998 && !line.contains(['\r', '\n'])));
        }
        prop_assert_eq!(Mailbox::parse_list(&email.to[0].to_string()).collect::<Vec<_>>(), [Ok(email.to[0].clone())]);
        prop_assert_eq!(Email::thaw(&envelope, &payload), Some(email));
    }
}

#[test]
fn making_one_part_from_another_changes_no_number_and_drops_no_word() {
    let text_of = |arguments| crate::fixtures::draft(arguments).map(|draft| draft.email.text);
    for (arguments, text) in [
        (json!({"markdown": "$5*12 months, for 3*4 *new* seats"}), "$5*12 months, for 3*4 new seats"),
        (
            json!({"markdown": "2**10 or 2**20, cost*12 or qty*4, **5** left"}),
            "2**10 or 2**20, cost*12 or qty*4, 5 left",
        ),
        (json!({"html": "<script>for(i=0;i<n;i++){}</script><title>To <jo@x.example></title>Hi"}), "Hi"),
        (json!({"html": "10<sup>-3</sup>"}), "10^-3"),
        (json!({"html": "10<sup>2</sup> on the 1<sup>st</sup>"}), "10^2 on the 1st"),
        (json!({"html": "Was <s>$20</s> $10"}), "Was [struck out: $20] $10"),
        (json!({"html": "<body><o:p>Hi</o:p> <x-card>Jo</x-card>"}), "Hi Jo"),
    ] {
        assert_eq!(text_of(arguments).unwrap(), text);
    }
    for html in ["<p>Write to <help@acme.example></p>", "<style>p{}</style>Pay at <https://acme.example/pay/>"] {
        assert!(text_of(json!({"html": html})).unwrap_err().to_string().contains("&lt;"), "{html}");
    }
    assert_eq!(crate::fixtures::draft(json!({"text": "Hi", "html": "null"})).unwrap().email.html, None);
}

#[test]
fn html_that_the_parser_would_multiply_is_refused_and_sloppy_html_is_not() {
    let read = |html: String| crate::fixtures::draft(json!({"html": html})).map(drop).map_err(|no| no.to_string());
    let (link, lines) = (format!("<p><a href='https://x.example/{}'>", "a".repeat(4000)), "<p>x".repeat(500));
    assert!(read(format!("{link}{lines}")).unwrap_err().contains("in the paragraph that opens it"));
    assert!(read(format!("<svg><style>{link}{lines}")).unwrap_err().contains("in the paragraph that opens it"));
    assert!(read("<div>".repeat(257) + "x").unwrap_err().contains("256 deep"));
    let attributes: String = (0..257).map(|number| format!(" a{number}")).collect();
    assert!(read(format!("<p{attributes}>x")).unwrap_err().contains("256 attributes"));

    assert_eq!(read("<div>".repeat(256) + "x"), Ok(()));
    assert_eq!(read(format!("<p><font face='Helvetica, Arial, sans-serif' color='#333333'>{lines}")), Ok(()));
    assert_eq!(read("<div><span>Unclosed</div>".repeat(500)), Ok(()));
}

#[test]
fn an_edit_may_bring_the_html_nearer_to_the_text_and_not_take_it_further() {
    let mail = |html| crate::fixtures::draft(json!({"text": "We pay $10 of $20", "html": html})).unwrap().email;
    let is_refused = |old, new| super::leaves_text_behind(&mail(old), &mail(new));
    assert!(!is_refused("We pay $100 of $20", "We pay $10 of $20"));
    assert!(!is_refused("We pay $10 of $20", "We pay <b>$10</b> of $20"));
    for new in ["We never pay $10 of $20", "We pay $10", "We pay $20 of $10"] {
        assert!(is_refused("We pay $10 of $20", new), "{new}");
    }
}
