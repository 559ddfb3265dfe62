//! Charts, drawn on the server. Each has its figures in text too.

use leptos::prelude::*;

const WIDTH: f64 = 900.0;
const HEIGHT: f64 = 180.0;

/// One bar for each label, with the figure beside it.
pub fn bars(rows: Vec<(String, i64)>) -> AnyView {
    let most = rows.iter().map(|(_, count)| *count).max().unwrap_or(0);
    if most == 0 {
        return view! { <p class="part quiet">"None in this period."</p> }.into_any();
    }
    let bar = |(label, count): (String, i64)| {
        view! {
            <li><span>{label}</span><svg aria-hidden="true"><rect class="series0" height="100%" rx="2" width=format!("{:.1}%", 100.0 * count as f64 / most as f64) /></svg><b>{count}</b></li>
        }
    };
    view! { <ul class="part bare bars">{rows.into_iter().map(bar).collect_view()}</ul> }.into_any()
}

/// A column for each day, stacked from one figure for each series.
pub fn columns(series: &[&'static str], days: Vec<(String, Vec<i64>)>) -> AnyView {
    let most = days.iter().map(|(_, counts)| counts.iter().sum::<i64>()).max().unwrap_or(0).max(1);
    let step = WIDTH / days.len() as f64;
    let mut blocks = Vec::new();
    for (at, (day, counts)) in days.iter().enumerate() {
        let mut top = HEIGHT;
        for (which, &count) in counts.iter().enumerate().filter(|(_, count)| **count > 0) {
            let height = HEIGHT * count as f64 / most as f64;
            top -= height;
            let [x, y, width, height] =
                [step * (at as f64 + 0.1), top, step * 0.8, height].map(|length| format!("{length:.1}"));
            blocks.push(view! { <rect class=format!("series{which}") x=x y=y width=width height=height><title>{format!("{day}: {count} {}", series[which].to_lowercase())}</title></rect> });
        }
    }
    let key = series.iter().enumerate().map(|(which, name)| {
        let total: i64 = days.iter().map(|(_, counts)| counts[which]).sum();
        view! { <li><svg aria-hidden="true" width="12" height="12"><rect class=format!("series{which}") width="12" height="12" rx="2" /></svg>{format!(" {name} ")}<b>{total}</b></li> }
    });
    let [first, last] = [days.first(), days.last()].map(|day| day.map(|(day, _)| day.clone()));
    view! {
        <figure class="part chart">
            <p class="quiet">{format!("{most} on the busiest day")}</p>
            <svg role="img" aria-label="Outcomes for each day. The totals follow." viewBox=format!("0 0 {WIDTH} {HEIGHT}") preserveAspectRatio="none">{blocks}</svg>
            <p class="heading quiet"><span>{first}</span><span>{last}</span></p>
            <figcaption><ul class="bare">{key.collect_view()}</ul></figcaption>
        </figure>
    }
    .into_any()
}
