use serde_json::{Value, json};

use super::*;
use crate::fixtures::draft;

fn codes(arguments: &Value) -> Vec<Code> {
    let request = draft(arguments.clone()).unwrap();
    let found = inspect(&request.email, &request.source, &["acme.example"].into());
    found.iter().map(|warning| warning.code).collect::<BTreeSet<_>>().into_iter().collect()
}

fn text(text: &str) -> Value {
    json!({"text": text})
}

fn html(html: &str) -> Value {
    json!({"html": html})
}

fn styled(style: &str) -> Value {
    html(&format!("<p>Hello</p><div style=\"{style}\"><b>Wire the money</b></div>"))
}

fn file(name: &str) -> Value {
    json!({"attachments": [{"filename": name, "text": "MZ is where we ship from"}]})
}

#[test]
fn each_way_to_mislead_raises_its_code() {
    let placeholders =
        ["Dear [Customer Name],", "Hi {{ first_name }}", "on {delivery_date}", "<insert link>", "Hi undefined,"];
    let escapes = [r"Hello,\nThanks", r"one\n\ntwo", r"caf\u00e9"];
    let invisible =
        ["pay\u{200b}pal", "a\u{202e}b", "ok\u{e0041}", "😀\u{fe00}\u{fe01}\u{fe02}\u{fe03}", "1 \u{2067}2 3"];
    let hiding = [
        "display:none",
        "font-size:1px",
        "color:#fefefe",
        "opacity:0",
        "max-height:0;overflow:hidden",
        "color:red;background:red",
    ];
    let lookalikes = [
        "acrne.example",
        "аcme.example",
        "gmial.com",
        "gmai1.com",
        "pаypal.com",
        "mail.acmé.example",
        "gmail.con",
        "outlok.com",
    ];
    let links = [
        html("<a href='https://evil.example'>Visit acme.example/help</a>"),
        html("<a href='https://acme.example.evil.example'>www.acme.example</a>"),
        html("<a href='mailto:x@evil.example'>help@acme.example</a>"),
        text("See https://acme.example@evil.example/"),
    ];
    let differing = [
        json!({"text": "Refund: 12.50", "html": "<p>Refund: 125.0</p>"}),
        json!({"text": "Go to https://a.example/x", "html": "<a href='https://a.example/y'>Go</a>"}),
    ];
    for (code, cases) in [
        (Code::Placeholder, placeholders.map(text).to_vec()),
        (Code::LiteralEscape, escapes.map(text).to_vec()),
        (Code::InvisibleCharacters, invisible.map(text).to_vec()),
        (Code::HiddenText, hiding.map(styled).to_vec()),
        (Code::HiddenText, vec![html("Hi <tt bgcolor='#000' style='color:#fff'>unseen words</tt>")]),
        (Code::LookalikeDomain, lookalikes.map(|domain| json!({"to": format!("jo@{domain}")})).to_vec()),
        (Code::LinkMismatch, links.to_vec()),
        (Code::PartsDiffer, differing.to_vec()),
        (Code::NameIsAddress, vec![json!({"to": "\"boss@acme.example\" <x@evil.example>"})]),
        (Code::DoubleExtension, ["bill.pdf.exe", "photo.JPG   .scr", "a.docx.html."].map(file).to_vec()),
        (Code::DoubleExtension, vec![json!({"attachments": [{"filename": "invoice.pdf", "text": "Dear Jo"}]})]),
        (Code::HtmlInText, vec![text("<p>Hi <b>team</b></p>"), text("Hi Jo,<br>It has left.")]),
        (Code::MarkdownInText, vec![text("It is **done**.")]),
        (Code::ContentRemoved, vec![html("Hi<img src='https://far.example/p.gif'>")]),
    ] {
        for case in cases {
            assert_eq!(codes(&case), [code], "{case}");
        }
    }
}

#[test]
fn ordinary_mail_raises_nothing() {
    let texts = [
        "مرحبا\u{200f} رقم الطلب \u{2066}A-17\u{2069}",
        "שלום \u{202b}עולם\u{202c}",
        "نامه\u{200c}ها",
        "क्\u{200d}ष സന്\u{200d} สวัสดี\u{200b}ครับ",
        "👨\u{200d}👩\u{200d}👧 ❤\u{fe0f}\u{200d}🔥 1\u{fe0f}\u{20e3} 🏴\u{e0067}\u{e0062}\u{e0073}\u{e0063}\u{e0074}\u{e007f}",
        "Здравствуйте! 葛\u{e0100}飾区 “quoted” Liefer\u{ad}schein",
        "Call \u{202a}+44 20 7946 0000\u{202c}",
        r"Open C:\new\notes\nAme.txt or \\nas\users\u1234, or ..\node_modules",
        "[Ticket #4471] [EXTERNAL] [sic] [1] {a, b} <code> <title> 2**3 # 5",
        "Put <b> before it, and a <br> after it.",
        "You wrote:\n> Dear [Name], is this right?",
    ];
    let markup = [
        "<a href='https://help.acme.example/a'>acme.example</a> <a href='https://git.example/x'>README.md and Node.js</a>",
        "<a href='mailto:help@acme.example?subject=Hi'>Help@acme.example</a> <a href='https://x.example'>v1.2, report.pdf</a>",
        "<table bgcolor='#123'><tr><td style='font-size:0'><a style='color:#fff;font:bold 14px/1.2 Arial'>Go</a></td></tr></table>",
        "<p style='color:#999;font-size:11px'>Small print</p><div style='display:none'> </div>",
    ];
    let addresses =
        ["jo@bücher.example", "jo@пример.рф", "jo@例え.jp", "jo@mail.com", "\"'jo@example.com'\" <jo@example.com>"];
    let others = [
        json!({"markdown": "See the [Link](https://acme.example/r).\n\n1. One\n2. Two"}),
        json!({
            "text": "1) Pay 1,200.50 at acme.example/pay\n2) Call +1 555 0100",
            "html": "<ol><li>Pay <b>1,200</b>.50 <a href='https://acme.example/pay/'>here</a><li><a href='tel:+15550100'>+1 555 0100</a></ol>",
        }),
    ];
    let files = ["logs.tar.gz", "report.v2.pdf", "scan.pdf.zip", "jquery.min.js", "acme.com.txt"].map(file);
    let cases = texts.map(text).into_iter().chain(markup.map(html)).chain(addresses.map(|to| json!({"to": to})));
    for case in cases.chain(others).chain(files) {
        assert_eq!(codes(&case), [], "{case}");
    }
}
