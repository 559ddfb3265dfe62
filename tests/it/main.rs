//! Drives the built binary, on real PostgreSQL and real sockets.

#![expect(clippy::unwrap_used, reason = "helpers of tests should stop the test too")]

mod access;
mod api;
mod audit;
mod boundary;
mod commands;
mod layers;
mod notifications;
mod providers;
mod races;
mod recovery;
mod routes;
mod tampering;

use countersign_testkit::{Installation, Node, Team};

async fn installation() -> Installation {
    Installation::new(env!("CARGO_BIN_EXE_countersign")).await
}

/// A server of its own with one tenant. Keep the node, or it stops.
async fn start() -> (Node, Team) {
    let node = installation().await.serve().await;
    let team = Team::on(&node).await;
    (node, team)
}

fn id(proposal: &serde_json::Value) -> &str {
    proposal["id"].as_str().unwrap()
}
