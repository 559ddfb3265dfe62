//! Prometheus metrics. They are served only on an address of their own, and name no tenant.

use axum::{Router, extract::State, http::header::CONTENT_TYPE, response::IntoResponse, routing::get};
use countersign_domain::{Timestamp, outcome::Outcome};
use prometheus_client::{
    metrics::{counter::Counter, family::Family, gauge::ConstGauge},
    registry::Registry,
};

use crate::{Error, Gateway, Result, store};

#[derive(Default)]
pub struct Metrics {
    attempts: Family<[(&'static str, &'static str); 1], Counter>,
    provider_errors: Counter,
}

impl Metrics {
    pub(crate) fn count(&self, proposal: uuid::Uuid, outcome: &Outcome) {
        let (name, is_error) = match outcome {
            Outcome::Done(_) => ("done", false),
            Outcome::GivenBack => ("given_back", false),
            Outcome::Stale(_) => ("target_changed", false),
            Outcome::ProvenUndone(_) => ("proven_undone", false),
            Outcome::NotNow { .. } => ("deferred", true),
            Outcome::Refused(_) => ("refused", true),
            Outcome::Uncertain(_) => ("uncertain", true),
        };
        if is_error {
            // The provider's words can quote an address, so they stay on the proposal.
            tracing::warn!(%proposal, outcome = name, "an attempt did not succeed");
        }
        self.attempts.get_or_create(&[("outcome", name)]).inc();
        self.provider_errors.inc_by(is_error.into());
    }
}

pub fn router(gateway: &Gateway) -> Router {
    Router::new().route("/metrics", get(scrape)).with_state(gateway.clone())
}

async fn scrape(State(gateway): State<Gateway>) -> Result<impl IntoResponse> {
    let health = store::health::read(&mut *gateway.store.db().await?).await?;
    let age = |since: Option<Timestamp>| since.map_or(0, |since| (health.now - since).num_seconds().max(0));
    let (mut registry, mut text) = (Registry::with_prefix("countersign"), String::new());
    for (name, help, value) in [
        (
            "queue_age_seconds",
            "How long the oldest pending proposal has waited for a person",
            age(health.oldest_pending),
        ),
        ("dispatch_lag_seconds", "How long the oldest due action has waited for a worker", age(health.oldest_due)),
        ("seal_lag_seconds", "The age of the oldest event that is not sealed", age(health.oldest_unsealed)),
        ("unknown_proposals", "Proposals whose outcome is unknown", health.unknown),
        ("held_proposals", "Proposals held after a restore", health.held),
    ] {
        registry.register(name, help, ConstGauge::new(value));
    }
    registry.register("attempts", "This node's attempts, by how they ended", gateway.metrics.attempts.clone());
    registry.register(
        "provider_errors",
        "This node's attempts that were deferred, refused or left uncertain",
        gateway.metrics.provider_errors.clone(),
    );
    prometheus_client::encoding::text::encode(&mut text, &registry).map_err(Error::internal)?;
    Ok(([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text))
}
