//! Times are rendered in UTC, and a script puts them in the viewer's own zone.

use std::time::{Duration, SystemTime};

use countersign_domain::{Timestamp, counted};
use leptos::prelude::*;

pub fn now() -> Timestamp {
    SystemTime::now().into()
}

pub fn at(time: Timestamp) -> AnyView {
    let written = time.to_rfc3339();
    view! { <time data-local datetime=written.clone()>{format!("{} {} UTC", &written[..10], &written[11..16])}</time> }
        .into_any()
}

/// To the second, and always in UTC.
pub fn exactly(time: Timestamp) -> AnyView {
    let written = time.to_rfc3339();
    view! { <time datetime=written.clone()>{format!("{} {} UTC", &written[..10], &written[11..19])}</time> }.into_any()
}

/// ", starts in 7 s", which a script counts down.
pub fn countdown(due: Timestamp) -> AnyView {
    let seconds = (due - now()).num_seconds();
    let words = if seconds > 0 { format!(", starts in {seconds} s") } else { ", waiting to start".to_owned() };
    view! { <time data-countdown aria-live="off" datetime=due.to_rfc3339()>{words}</time> }.into_any()
}

/// The distance between now and `time`, in its largest unit.
pub fn distance(time: Timestamp) -> String {
    match (now() - time).num_minutes().abs() {
        0 => "<1 min".to_owned(),
        minutes @ ..120 => format!("{minutes} min"),
        minutes @ ..2880 => format!("{} h", minutes / 60),
        minutes => format!("{} d", minutes / 1440),
    }
}

pub fn span(span: Duration) -> String {
    match span.as_secs() as usize {
        seconds @ ..120 => counted(seconds, "second"),
        seconds @ ..7200 => counted(seconds / 60, "minute"),
        seconds => counted(seconds / 3600, "hour"),
    }
}
