use std::convert::Infallible;

use axum::response::{IntoResponse, Sse, sse::Event};
use futures_util::stream;

use crate::viewer::Viewer;

/// An event says only that something changed. The page then asks for itself again, and is checked as usual.
pub async fn changes(viewer: Viewer) -> impl IntoResponse {
    let ticks = stream::unfold(viewer.gateway().changes(&viewer.member), async |mut ticks| {
        ticks.recv().await.map(|()| (Ok::<_, Infallible>(Event::default().data("changed")), ticks))
    });
    ([("x-accel-buffering", "no")], Sse::new(ticks))
}
