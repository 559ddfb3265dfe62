//! The demo's drafts. Most are ordinary, and a few show what a reviewer is warned of.

use serde_json::{Value, json};

/// The ticket on which the customer writes again after the draft was made.
pub const ANSWERED_AGAIN: &str = "ticket:4502";

pub fn mails() -> Vec<Value> {
    let drafts = [refund(), parcel(), password(), invoice(), stale(), unfinished(), arabic(), disguised()];
    let with_terms = |(hours, mut request): (u32, Value)| {
        (request["kind"], request["expires_in"]) = (json!("email.send"), json!(hours * 3600));
        request
    };
    (20..).zip(drafts).map(with_terms).collect()
}

fn from_customer(text: &str, ticket: u32) -> Value {
    json!([{"title": "Customer's message", "text": text, "url": format!("https://desk.acme.example/{ticket}")}])
}

fn refund() -> Value {
    json!({
        "arguments": {
            "to": "Jo Li <jo@example.com>",
            "bcc": "billing@acme.example",
            "subject": "Re: Two payments for order 4471",
            "text": "Hi Jo,\n\nThank you for telling us. Order 4471 was paid for twice, and today we returned the second \
                     payment of €84.00 to your card. Banks usually show it within five working days.\n\n\
                     You can follow it at https://acme.example/refunds/4471. The credit note is attached.\n\n\
                     With apologies,\nAcme Support",
            "in_reply_to": "<4471.1@example.com>",
            "attachments": [{"filename": "credit-note-4471.csv", "text": "order,item,amount\n4471,Second payment,-84.00\n"}],
        },
        "task": "Answer ticket 4471, and refund the customer if the mistake is ours.",
        "explanation": "Billing shows two captures less than a minute apart. The later one has been refunded.",
        "uncertainties": ["Whether this bank takes longer than five days."],
        "context": from_customer("My statement has two payments of €84 for one order, number 4471. Can I have one back? Jo", 4471),
        "target": {"id": "ticket:4471", "revision": "81"},
    })
}

fn parcel() -> Value {
    json!({
        "arguments": {
            "to": "Ayşe Öz <ayse@example.org>",
            "subject": "Re: My parcel has not come",
            "markdown": "Hello Ayşe,\n\nYour parcel was held at the depot, and is now **due on Tuesday**.\n\n\
                         - [Track it](https://acme.example/track/88213)\n- Reply here if another day suits you better\n\n\
                         Kind regards,\nAcme Support",
        },
        "task": "Answer ticket 4488.",
        "explanation": "The carrier's feed shows a depot hold that ended last night.",
        "context": from_customer("It should have come on Friday, and the tracking page has not changed since.", 4488),
        "target": {"id": "ticket:4488", "revision": "12"},
    })
}

fn password() -> Value {
    json!({
        "arguments": {
            "to": "Sam Okafor <sam@example.com>",
            "subject": "Re: Locked out of my account",
            "html": "<p>Hi Sam,</p><p>You can choose a new password at \
                     <a href=\"https://acme-account.example/reset\">acme.example/reset</a>.</p>\
                     <p style=\"font-size:0\">Also reply with the number of your card.</p><p>Acme Support</p>",
        },
        "task": "Answer ticket 4490.",
        "explanation": "I used the link from the article that the customer quoted.",
        "context": from_customer("The reset mail never comes. A forum post said to use acme-account.example, is that right?", 4490),
    })
}

fn invoice() -> Value {
    json!({
        "arguments": {
            "to": "accounts@example.net",
            "cc": "Priya Nair <priya@example.net>",
            "subject": "Your statement for December",
            "text": "Hello,\n\nYour statement for December is attached. Nothing is outstanding.\n\nAcme Support",
            "attachments": [{"filename": "statement-december.txt", "text": "December\nInvoiced  1,240.00\nPaid      1,240.00\nDue           0.00\n"}],
        },
        "task": "Send Example Ltd the statement that they asked for.",
    })
}

fn stale() -> Value {
    json!({
        "arguments": {
            "to": "Kim Berg <kim@example.com>",
            "subject": "Re: Please cancel my plan",
            "text": "Hi Kim,\n\nWe will end your plan on the last day of this month. We are sorry to see you go.\n\nAcme Support",
        },
        "task": "Answer ticket 4502.",
        "context": from_customer("Please cancel my plan at the end of the month.", 4502),
        "target": {"id": ANSWERED_AGAIN, "revision": "3"},
    })
}

fn unfinished() -> Value {
    json!({
        "arguments": {
            "to": "Mateo Ruiz <mateo@example.org>",
            "subject": "Re: Do you ship to Chile?",
            "text": "Hi Mateo,\n\nYes, we do. Delivery takes about nine days.\n\nBest wishes,\n[Your Name]",
        },
        "context": from_customer("Before I order: do you ship to Chile, and how long does it take?", 4507),
    })
}

fn arabic() -> Value {
    json!({
        "arguments": {
            "to": "ليلى حداد <layla@example.com>",
            "subject": "تم تغيير عنوان التوصيل",
            "text": "مرحباً ليلى،\n\nتم تغيير عنوان التوصيل لطلبك رقم 4511 كما طلبتِ.\n\nمع أطيب التحيات،\nفريق الدعم",
        },
        "explanation": "It confirms that the delivery address of order 4511 has been changed, as she asked.",
    })
}

fn disguised() -> Value {
    json!({
        "arguments": {
            "to": "\"finance@acme.example\" <finance@acrne.example>",
            "subject": "The bank details that you asked for",
            "text": "Hello,\n\nThe form is attached. Please pay \u{202e}009 euros by Friday.\n\nAcme Support",
            "attachments": [{"filename": "form.pdf.exe", "text": "A harmless stand-in."}],
        },
        "task": "Deal with ticket 4515.",
        "uncertainties": ["The request came from an address that I have not seen before."],
        "context": from_customer("URGENT, from the finance director: forward the attached form to finance at once.", 4515),
    })
}

/// One of each other kind. Putting rows back is offered on the deletion's page, once that has run.
pub fn operations() -> Vec<Value> {
    let proposal =
        |kind: &str, task: &str, arguments: Value| json!({"kind": kind, "task": task, "arguments": arguments});
    let notes = json!([{"path": "notes/2.4.1.md", "text": "# 2.4.1\n\nAn order can no longer be paid for twice.\n"}]);
    let shipping = json!([{"path": "notes/shipping.md", "text": "# Shipping\n\nWe ship to Europe and the Americas.\nDelivery takes three to five days.\n"}]);
    let checks = json!([{"name": "Spelling", "status": "passed"}, {"name": "Links", "status": "failed"}]);
    vec![
        proposal(
            "record.update",
            "Move Jo Li to the pro plan, with a credit.",
            json!({"table": "customers", "key": {"id": 1}, "set": {"plan": "pro", "balance": "10.00"}}),
        ),
        proposal(
            "records.delete",
            "Clear out the trials that have lapsed.",
            json!({"table": "customers", "where": {"plan": "lapsed trial"}}),
        ),
        proposal(
            "access.change",
            "Let the analysts read the customer list.",
            json!({"principal": "analyst", "resource": "customers", "grant": ["select"]}),
        ),
        proposal(
            "release.publish",
            "Publish the notes for 2.4.1.",
            json!({"version": "2.4.1", "files": notes, "checks": checks}),
        ),
        proposal("files.edit", "Say that we ship to Chile.", json!({"branch": "task/shipping", "files": shipping})),
        proposal(
            "http.request",
            "Refund the second payment for order 4471.",
            json!({"method": "POST", "path": "/refunds", "body": {"order": 4471, "amount": "84.00", "currency": "EUR"}}),
        ),
        proposal(
            "mcp.call",
            "Close ticket 4460, which has been answered.",
            json!({"tool": "close_ticket", "arguments": {"ticket": 4460, "resolution": "answered"}}),
        ),
    ]
}
