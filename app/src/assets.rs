//! Styles and scripts, embedded in the binary.

use std::sync::LazyLock;

use axum::{Router, http::header, routing::get};
use countersign_domain::digest::Digest;

const SCRIPT: &str = "text/javascript; charset=utf-8";
const STYLE: &str = concat!(
    include_str!("../../style/base.css"),
    include_str!("../../style/layout.css"),
    include_str!("../../style/controls.css"),
    include_str!("../../style/review.css"),
    include_str!("../../style/charts.css"),
);

const FILES: &[(&str, &str, &str)] = &[
    ("style.css", "text/css; charset=utf-8", STYLE),
    ("icon.svg", "image/svg+xml", include_str!("../assets/icon.svg")),
    ("desk.js", SCRIPT, include_str!("../assets/desk.js")),
    ("keys.js", SCRIPT, include_str!("../assets/keys.js")),
    ("live.js", SCRIPT, include_str!("../assets/live.js")),
    ("passkeys.js", SCRIPT, include_str!("../assets/passkeys.js")),
    ("times.js", SCRIPT, include_str!("../assets/times.js")),
];

/// Changes with any of the files, so that browsers can keep them for good.
static FOLDER: LazyLock<String> =
    LazyLock::new(|| format!("/assets/{}", &Digest::of_fields(FILES.iter().map(|file| file.2)).to_string()[..12]));

pub fn url(name: &str) -> String {
    format!("{}/{name}", *FOLDER)
}

pub fn router<S: Clone + Send + Sync + 'static>() -> Router<S> {
    FILES.iter().fold(Router::new(), |router, &(name, content_type, content)| {
        let headers =
            [(header::CONTENT_TYPE, content_type), (header::CACHE_CONTROL, "public, max-age=31536000, immutable")];
        router.route(&url(name), get(async move || (headers, content)))
    })
}
