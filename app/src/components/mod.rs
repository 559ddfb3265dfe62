//! Domain values as markup.

pub mod action;
pub mod brief;
pub mod charts;
pub mod checks;
pub mod decision;
pub mod diff;
pub mod email;
pub mod form;
pub mod layout;
pub mod lists;
pub mod operation;
pub mod outcome;
pub mod text;
pub mod time;
pub mod timeline;
pub mod toasts;
pub mod values;
pub mod view;

use leptos::prelude::*;
use serde::Serialize;

/// A path with a query. Values that are `None` are left out.
pub fn link(path: &str, query: impl Serialize) -> String {
    match serde_urlencoded::to_string(query).unwrap_or_default().as_str() {
        "" => path.to_owned(),
        query => format!("{path}?{query}"),
    }
}

/// The sign-in page that leads on to `next`.
pub fn sign_in_link(next: &str) -> String {
    link("/login", [("next", Some(next).filter(|next| *next != "/"))])
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Good,
    Caution,
    Bad,
}

impl Tone {
    fn class(self, base: &str) -> String {
        let tone = match self {
            Self::Plain => "",
            Self::Good => " good",
            Self::Caution => " caution",
            Self::Bad => " bad",
        };
        format!("{base}{tone}")
    }
}

pub fn chip(tone: Tone, words: impl Into<String>) -> AnyView {
    view! { <span class=tone.class("chip")>{words.into()}</span> }.into_any()
}

pub fn banner(tone: Tone, headline: impl Into<String>, rest: impl IntoView + 'static) -> AnyView {
    view! { <div class=tone.class("banner")><strong>{headline.into()}</strong>" "{rest}</div> }.into_any()
}

pub fn card(title: impl Into<String>, aside: impl IntoView + 'static, body: impl IntoView + 'static) -> AnyView {
    view! {
        <section class="card">
            <header><h2>{title.into()}</h2><span>{aside}</span></header>
            {body}
        </section>
    }
    .into_any()
}

pub fn empty(headline: &'static str, rest: impl IntoView + 'static) -> AnyView {
    view! { <div class="empty"><h2>{headline}</h2><p>{rest}</p></div> }.into_any()
}

/// One labelled value of a `<dl>`.
pub fn fact(label: impl Into<String>, value: impl IntoView + 'static) -> AnyView {
    view! { <div><dt>{label.into()}</dt><dd>{value}</dd></div> }.into_any()
}

/// A table that scrolls sideways on a narrow screen.
pub fn table(label: impl Into<String>, headings: Vec<String>, rows: Vec<Vec<AnyView>>) -> AnyView {
    let headings = headings.into_iter().map(|heading| view! { <th scope="col">{heading}</th> }).collect_view();
    let row = |cells: Vec<AnyView>| view! { <tr>{cells.into_iter().map(|cell| view! { <td>{cell}</td> }).collect_view()}</tr> };
    view! {
        <div class="table" tabindex="0" role="group" aria-label=label.into()>
            <table><thead><tr>{headings}</tr></thead><tbody>{rows.into_iter().map(row).collect_view()}</tbody></table>
        </div>
    }
    .into_any()
}

pub fn headings(names: &[&str]) -> Vec<String> {
    names.iter().map(ToString::to_string).collect()
}

pub fn older(href: Option<String>) -> AnyView {
    href.map(|href| view! { <p class="more"><a class="button" rel="next" href=href>"Next page"</a></p> }).into_any()
}
