//! Requests to a tenant's HTTP API.

use countersign_domain::{
    excerpt,
    input::parse_json,
    network::Purpose,
    operation::http::{Call, Found, Resource},
    outcome::Outcome,
};
use reqwest::{Method, RequestBuilder, Response, StatusCode, header};
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::{
    Connectors, LARGEST_ANSWER, Reach, Trouble,
    guard::{body_of, describe, outcome_of, retry_after},
};
use crate::claimed::Claimed;

impl Reach<'_> {
    /// The header that carries the secret, and its value.
    pub(super) fn credential(&self) -> Option<(&str, String)> {
        let secret = self.secret?.expose_secret();
        Some(
            self.service
                .secret_header
                .as_deref()
                .map_or(("authorization", format!("Bearer {secret}")), |name| (name, secret.to_owned())),
        )
    }

    /// An answer goes to the agent, who must never learn the secret, even from a server that echoes it.
    pub(super) fn scrubbed(&self, text: String) -> String {
        self.secret
            .map(ExposeSecret::expose_secret)
            .filter(|secret| secret.len() >= 8 && text.contains(secret))
            .map_or(text.clone(), |secret| text.replace(secret, "[secret]"))
    }

    /// JSON can spell one string in many ways, so it is scrubbed once it is parsed.
    pub(super) fn scrubbed_json(&self, value: Value) -> Value {
        match value {
            Value::String(text) => self.scrubbed(text).into(),
            Value::Array(items) => items.into_iter().map(|item| self.scrubbed_json(item)).collect(),
            Value::Object(fields) => {
                fields.into_iter().map(|(key, item)| (self.scrubbed(key), self.scrubbed_json(item))).collect()
            }
            Value::Number(number) if self.scrubbed(number.to_string()) != number.to_string() => "[secret]".into(),
            other => other,
        }
    }

    async fn read_body(&self, response: Response) -> Result<Value, String> {
        let bytes = body_of(response, LARGEST_ANSWER).await?;
        Ok(self.scrubbed_json(parse_json(&bytes).unwrap_or_else(|_| String::from_utf8_lossy(&bytes).into())))
    }
}

impl Connectors {
    fn api_request(&self, reach: Reach<'_>, method: &str, url: &str) -> Result<RequestBuilder, Trouble> {
        let method = Method::from_bytes(method.as_bytes()).map_err(|_| Trouble::wrong_system())?;
        let request = self.guard.request(Purpose::Connection, method, url).map_err(Trouble::Forbidden)?;
        let request =
            reach.credential().into_iter().fold(request, |request, (name, value)| request.header(name, value));
        Ok(request.header(header::ACCEPT, "application/json, */*;q=0.5").timeout(self.timeout))
    }

    pub(super) async fn test_api(&self, reach: Reach<'_>) -> Result<String, Trouble> {
        let answer = self.api_request(reach, "OPTIONS", &reach.service.url)?.send().await;
        let status =
            answer.map_err(|error| Trouble::Unreachable(format!("Connecting failed: {}", describe(error))))?.status();
        Ok(format!(
            "Connected, and an OPTIONS request was answered with {status}. The secret is only proven by a real request."
        ))
    }

    pub(super) async fn read_api(&self, reach: Reach<'_>, call: &Call) -> Result<Found, Trouble> {
        let url = format!("{}{}", reach.service.url.trim_end_matches('/'), call.path);
        if call.replaces_resource() {
            self.resource_at(reach, url).await
        } else {
            Ok(Found { url, current: None, is_absent: false })
        }
    }

    async fn resource_at(&self, reach: Reach<'_>, url: String) -> Result<Found, Trouble> {
        let unreadable = |why: String| Trouble::Unreachable(format!("The resource could not be read: {why}"));
        let response =
            self.api_request(reach, "GET", &url)?.send().await.map_err(|error| unreadable(describe(error)))?;
        let etag = response.headers().get(header::ETAG).and_then(|etag| etag.to_str().ok()).map(str::to_owned);
        match response.status() {
            StatusCode::NOT_FOUND | StatusCode::GONE => Ok(Found { url, current: None, is_absent: true }),
            StatusCode::METHOD_NOT_ALLOWED | StatusCode::NOT_IMPLEMENTED => {
                Ok(Found { url, current: None, is_absent: false })
            }
            status if status.is_success() => {
                let body = reach.read_body(response).await.map_err(unreadable)?;
                Ok(Found { url, current: Some(Resource { etag, body }), is_absent: false })
            }
            status => Err(unreadable(status.to_string())),
        }
    }

    /// Without a claim, this is a read that policy has allowed.
    pub(super) async fn call_api(
        &self,
        reach: Reach<'_>,
        call: &Call,
        found: &Found,
        claimed: Option<&Claimed>,
    ) -> Result<Value, Outcome> {
        let mut request = self.api_request(reach, &call.method, &found.url)?;
        let etag = found.current.as_ref().and_then(|current| current.etag.as_ref());
        // A replay skips this: if the first try went through, it has changed the resource itself.
        if call.replaces_resource() && !claimed.is_some_and(|claimed| claimed.ticket.follows_uncertainty) {
            let now = self.resource_at(reach, found.url.clone()).await?.current;
            if if etag.is_some() { now.and_then(|now| now.etag).as_ref() != etag } else { now != found.current } {
                return Err(Outcome::target_changed("The resource changed after the review."));
            }
        }
        // If-Match never matches a weak tag (RFC 9110, 13.1.1).
        if let Some(etag) = etag.filter(|etag| !etag.starts_with("W/")) {
            request = request.header(header::IF_MATCH, etag);
        }
        if call.method == "PUT" && found.is_absent {
            request = request.header(header::IF_NONE_MATCH, "*");
        }
        if let Some(body) = &call.body {
            request = request.json(body);
        }
        if let Some(claimed) = claimed {
            claimed.lease().check()?;
            request = request.header("idempotency-key", claimed.idempotency_key());
        }
        let response = request.send().await.map_err(outcome_of)?;
        let (status, wait_at_least) = (response.status(), retry_after(&response));
        let after = response.headers().get(header::ETAG).and_then(|etag| etag.to_str().ok()).map(str::to_owned);
        let body = reach.read_body(response).await;
        let words = || {
            excerpt(
                &format!(
                    "The API answered {status}. {}",
                    body.as_ref()
                        .map(|body| body.as_str().map_or_else(|| body.to_string(), str::to_owned))
                        .unwrap_or_default()
                ),
                1000,
            )
        };
        match (status, &body) {
            (_, Err(why)) if claimed.is_none() => Err(Outcome::Refused(why.clone())),
            _ if status.is_success() => Ok(
                json!({"status": status.as_u16(), "body": body.as_ref().ok(), "body_unread": body.as_ref().err(), "revision_before": etag, "revision_after": after}),
            ),
            (StatusCode::PRECONDITION_FAILED, _) => Err(Outcome::target_changed(words())),
            (StatusCode::TOO_MANY_REQUESTS, _) => Err(Outcome::NotNow { words: words(), wait_at_least }),
            // To a replay, this says that the first try is still running.
            (StatusCode::CONFLICT, _) if claimed.is_some_and(|claimed| claimed.ticket.follows_uncertainty) => {
                Err(Outcome::no_answer(words()))
            }
            _ if status.is_client_error() => Err(Outcome::Refused(words())),
            _ => Err(Outcome::no_answer(words())),
        }
    }
}
