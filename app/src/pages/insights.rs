//! Where review earns its cost.

use std::collections::BTreeMap;

use axum::extract::Query;
use chrono::{Days, NaiveDate};
use countersign_server::gateway::{HASTY_SECONDS, Tally, WAITS};
use leptos::prelude::*;
use serde::Deserialize;

use crate::{
    components::{
        card, charts, headings,
        layout::{Page, Section},
        table, time, values,
    },
    reply::Answer,
    viewer::Viewer,
};

const PERIODS: [u64; 3] = [7, 30, 90];
const COMMONEST: usize = 8;
const OUTCOMES: [(&str, &[&str]); 4] = [
    ("Succeeded", &["succeeded"]),
    ("Rejected or denied", &["rejected", "denied"]),
    ("Expired or cancelled", &["expired", "cancelled"]),
    ("Failed or stopped by a check", &["failed", "partial", "invalidated"]),
];

#[derive(Deserialize)]
pub struct Period {
    days: Option<u64>,
}

struct Tallies(Vec<Tally>);

impl Tallies {
    fn by_key(&self, measure: &str) -> BTreeMap<&str, i64> {
        let mut totals = BTreeMap::new();
        self.0
            .iter()
            .filter(|tally| tally.measure == measure)
            .for_each(|tally| *totals.entry(tally.key.as_str()).or_default() += tally.count);
        totals
    }

    fn commonest(&self, measure: &str) -> AnyView {
        let mut rows: Vec<_> =
            self.by_key(measure).into_iter().map(|(key, count)| (values::label(key), count)).collect();
        rows.sort_by_key(|(_, count)| -count);
        rows.truncate(COMMONEST);
        charts::bars(rows)
    }

    /// A row for each key of `whole`, with each of `parts` as a share of it.
    fn shares(&self, columns: &[&str], whole: &str, parts: &[&str]) -> AnyView {
        let parts: Vec<_> = parts.iter().map(|part| self.by_key(part)).collect();
        let row = |(key, total): (&str, i64)| {
            let counts = parts.iter().map(|part| part.get(key).copied().unwrap_or(0));
            let shares = counts.map(|count| format!("{count} ({:.0}%)", 100.0 * count as f64 / total as f64));
            [key.to_owned(), total.to_string()].into_iter().chain(shares).map(IntoAny::into_any).collect()
        };
        let rows: Vec<_> = self.by_key(whole).into_iter().map(row).collect();
        if rows.is_empty() { charts::bars(Vec::new()) } else { table(columns[0], headings(columns), rows) }
    }

    fn volume(&self, first: NaiveDate, days: u64) -> AnyView {
        let mut by_day: BTreeMap<_, _> =
            first.iter_days().take(days as usize).map(|day| (day, vec![0; OUTCOMES.len()])).collect();
        for tally in self.0.iter().filter(|tally| tally.measure == "outcome") {
            if let Some((counts, which)) = by_day
                .get_mut(&tally.day)
                .zip(OUTCOMES.iter().position(|(_, statuses)| statuses.contains(&tally.key.as_str())))
            {
                counts[which] += tally.count;
            }
        }
        charts::columns(
            &OUTCOMES.map(|(name, _)| name),
            by_day.into_iter().map(|(day, counts)| (day.to_string(), counts)).collect(),
        )
    }
}

pub async fn page(viewer: Viewer, Query(period): Query<Period>) -> Answer {
    let days = period.days.filter(|days| PERIODS.contains(days)).unwrap_or(30);
    let first = time::now().date_naive() - Days::new(days - 1);
    let tallies = Tallies(viewer.gateway().tallies(&viewer.member.auditor()?, first).await?);
    let tabs = PERIODS.map(|length| view! { <a href=format!("/insights?days={length}") aria-current=(length == days).then_some("page")>{format!("{length} days")}</a> });
    let waits = WAITS.map(|(_, band)| (band.to_owned(), tallies.by_key("wait").get(band).copied().unwrap_or(0)));
    let body = view! {
        <h1>"Insights"</h1>
        <nav class="tabs" aria-label="Period">{tabs}</nav>
        {card("Outcomes", "By day, in UTC", tallies.volume(first, days))}
        {card("What reviewers changed", "An agent that is seldom corrected may have earned an allow rule", tallies.shares(&["Agent", "Proposed", "Edited", "Rejected", "Reads"], "proposed", &["edited", "rejected", "read"]))}
        <div class="halves">
            {card("Time to decide", (), charts::bars(waits.into()))}
            {card("Too fast to have been read", format!("Under {HASTY_SECONDS} seconds"), tallies.shares(&["Reviewer", "Approvals", "Too fast"], "approvals", &["hasty"]))}
            {card("Commonest reasons to reject", (), tallies.commonest("reason"))}
            {card("Commonest warnings", (), tallies.commonest("warning"))}
        </div>
    };
    viewer.show(Page::new("Insights", Section::Insights, body)).await
}
