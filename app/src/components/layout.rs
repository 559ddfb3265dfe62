//! The frame around every page.

use countersign_domain::authority::Role;
use countersign_server::{auth::Member, gateway::MOST_COUNTED};
use leptos::prelude::*;
use uuid::Uuid;

use super::{Tone, banner, form, time, toasts};
use crate::{
    assets,
    failure::Failure,
    functions::session::{SignOut, SwitchTenant},
    reply::{Answer, Reply},
    viewer::Viewer,
};

const KEYS: [(&str, &str); 9] = [
    ("Ctrl or ⌘ + Enter", "Approve, or save the form you are typing in"),
    ("j", "Next in the queue"),
    ("k", "Previous in the queue"),
    ("e", "Edit"),
    ("r", "Reject"),
    ("z", "Undo your latest approval"),
    ("/", "Search"),
    ("?", "Show these keys"),
    ("Esc", "Close"),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Section {
    Review,
    Checking,
    History,
    Insights,
    Audit,
    Settings,
    Mailbox,
    Other,
}

pub struct Page {
    title: String,
    section: Section,
    body: AnyView,
    /// The body lays itself out, from edge to edge.
    pub is_wide: bool,
    /// The proposal that is open, and the one that was just left.
    pub open: Option<Uuid>,
    pub last: Option<Uuid>,
}

impl Page {
    pub fn new(title: impl Into<String>, section: Section, body: impl IntoView + 'static) -> Self {
        Self { title: title.into(), section, body: body.into_any(), is_wide: false, open: None, last: None }
    }
}

fn document(title: &str, body: AnyView) -> String {
    let html = view! {
        <!DOCTYPE html>
        <html lang="en">
            <head>
                <meta charset="utf-8" />
                <meta name="viewport" content="width=device-width, initial-scale=1" />
                <title>{format!("{title} · Countersign")}</title>
                <link rel="icon" href=assets::url("icon.svg") />
                <link rel="stylesheet" href=assets::url("style.css") />
                <script type="module" src=assets::url("desk.js")></script>
            </head>
            {body}
        </html>
    };
    html.to_html()
}

/// A page for someone who may not be signed in.
pub fn plain(title: &str, body: AnyView) -> Reply {
    let body = view! { <body><main class="plain"><a class="brand" href="/">"Countersign"</a>{body}</main></body> };
    Reply::html(document(title, body.into_any()))
}

/// The same, at full width.
pub fn public(title: &str, body: AnyView) -> Reply {
    let top = view! { <header class="top"><a class="brand" href="/">"Countersign"</a></header> };
    Reply::html(document(title, view! { <body>{top}<main class="page">{body}</main></body> }.into_any()))
}

impl Viewer {
    pub async fn show(&self, page: Page) -> Answer {
        self.render(page).await.map(Reply::html)
    }

    pub async fn render(&self, page: Page) -> Result<String, Failure> {
        let (is_admin, is_auditor) = (self.member.grant().has(Role::Admin), self.member.grant().has(Role::Auditor));
        let desk = self.gateway().desk(&self.member, page.last).await?;
        let memberships = self.gateway().memberships(&self.session).await?;
        let tab = |section, href: &'static str, name: &'static str, count: i64, class: &'static str| {
            let count = (count > 0)
                .then(|| if count < MOST_COUNTED { count.to_string() } else { format!("{}+", MOST_COUNTED - 1) });
            let count = count.map(|count| view! { " "<span class=class>{count}</span> });
            view! { <a href=href aria-current=(page.section == section).then_some("page")>{name}{count}</a> }.into_any()
        };
        let tabs = vec![
            Some(tab(Section::Review, "/", "Review", desk.counts.to_review, "count")),
            Some(tab(Section::Checking, "/checking", "Needs checking", desk.counts.to_check, "count caution")),
            Some(tab(Section::History, "/history", "History", 0, "")),
            (is_admin || is_auditor).then(|| tab(Section::Insights, "/insights", "Insights", 0, "")),
            (is_admin || is_auditor).then(|| tab(Section::Audit, "/audit", "Audit", 0, "")),
            is_admin.then(|| tab(Section::Settings, "/settings", "Settings", 0, "")),
            self.app.mailbox.is_some().then(|| tab(Section::Mailbox, "/mailbox", "Demo mailbox", 0, "")),
        ];
        let body = view! {
            <body data-source=self.address.clone() data-open=page.open.map(|id| id.to_string())>
                <a class="skip" href="#content">"Skip to the content"</a>
                <header class="top">
                    <a class="brand" href="/">"Countersign"</a>
                    <nav aria-label="Sections" data-live="sections">{tabs}</nav>
                    <form action="/history" role="search" aria-label="All proposals">
                        <input type="search" name="q" placeholder="Search" aria-label="Search proposals" data-key="/" />
                    </form>
                    {account_menu(&self.member, memberships)}
                </header>
                <main id="content" class=if page.is_wide { "wide" } else { "page" }>{pause_notice(&self.member)}{page.body}</main>
                {toasts::toasts(desk, page.open)}
                {key_help()}
            </body>
        };
        Ok(document(&page.title, body.into_any()))
    }
}

fn pause_notice(member: &Member) -> AnyView {
    let tenant = &member.tenant;
    let who = if member.grant().has(Role::Admin) { "Resume it in Settings." } else { "An admin can resume it." };
    let notice = match tenant.restored_at {
        _ if !tenant.paused => None,
        Some(at) => Some(banner(
            Tone::Caution,
            "Paused after a restore.",
            view! {
                "The database was found restored at "{time::at(at)}". Members, keys, rules and customers' content that were removed since the backup are back, so check them first. "{who}
            },
        )),
        None => Some(banner(Tone::Caution, "Paused.", format!("You can still decide, but nothing starts. {who}"))),
    };
    view! { <div class="pause" data-live="pause">{notice}</div> }.into_any()
}

pub fn tenant_switches(memberships: Vec<Member>, next: &str) -> Vec<AnyView> {
    let switch = |other: Member| {
        let fields = [("tenant", other.tenant.tenant.to_string()), ("next", next.to_owned())];
        form::action::<SwitchTenant>(&fields, format!("Switch to {}", other.tenant.slug), "")
    };
    memberships.into_iter().skip(1).map(switch).collect()
}

fn account_menu(member: &Member, memberships: Vec<Member>) -> AnyView {
    view! {
        <details class="menu">
            <summary>{member.tenant.slug.clone()}</summary>
            <div>
                <p class="quiet">{member.grant().email.clone()}</p>
                {tenant_switches(memberships, "/")}
                <a class="button" href="/account">"Your account"</a>
                <button type="button" popovertarget="keys">"Keyboard shortcuts"</button>
                {form::action::<SignOut>(&[], "Sign out", "")}
            </div>
        </details>
    }
    .into_any()
}

fn key_help() -> AnyView {
    view! {
        <div id="keys" popover role="dialog" aria-label="Keyboard shortcuts">
            <h2>"Keyboard shortcuts"</h2>
            <dl class="facts">{KEYS.map(|(key, what)| view! { <div><dt><kbd>{key}</kbd></dt><dd>{what}</dd></div> })}</dl>
            <label class="tick"><input type="checkbox" id="single-keys" checked />"Use single-key shortcuts"</label>
        </div>
    }
    .into_any()
}
