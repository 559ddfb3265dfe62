//! Resend's HTTP API. A request repeated under its idempotency key gets the first answer again.

use countersign_domain::{connection::Tls, excerpt, network::Purpose, outcome::Outcome};
use reqwest::{Method, RequestBuilder, StatusCode};
use secrecy::ExposeSecret;
use serde_json::{Value, json};

use super::{
    Account, Connectors, Mail,
    guard::{body_of, outcome_of, retry_after},
};

impl Connectors {
    fn resend_request(&self, account: Account<'_>, method: Method, path: &str) -> Result<RequestBuilder, Outcome> {
        let relay = &account.sender.relay;
        let url =
            format!("{}://{}:{}{path}", if relay.tls == Tls::None { "http" } else { "https" }, relay.host, relay.port);
        let request = self.guard.request(Purpose::Sender, method, &url).map_err(Outcome::Refused)?;
        Ok(request.bearer_auth(account.secret.map_or("", |key| key.expose_secret())).timeout(self.timeout))
    }

    pub(super) async fn send_by_resend(&self, account: Account<'_>, mail: &Mail<'_>) -> Result<Value, Outcome> {
        let request = self.resend_request(account, Method::POST, "/emails")?;
        let request =
            request.header("content-type", "application/json").header("idempotency-key", &mail.idempotency_key);
        mail.check_lease()?;
        let response = request.body(mail.payload.to_vec()).send().await.map_err(outcome_of)?;
        let (status, wait_at_least) = (response.status(), retry_after(&response));
        let (answer, words) = read_answer(response).await;
        match status {
            _ if status.is_success() && answer["id"].is_string() => {
                Ok(json!({"provider_id": answer["id"], "reply": words}))
            }
            StatusCode::TOO_MANY_REQUESTS => Err(Outcome::NotNow { words, wait_at_least }),
            // A 409 means that a request with this key did arrive.
            _ if status.is_client_error() && status != StatusCode::CONFLICT => Err(Outcome::Refused(words)),
            _ => Err(Outcome::no_answer(words)),
        }
    }

    pub(super) async fn test_resend(&self, account: Account<'_>) -> Result<String, Outcome> {
        let response = self.resend_request(account, Method::GET, "/domains")?.send().await.map_err(outcome_of)?;
        let (is_success, (answer, words)) = (response.status().is_success(), read_answer(response).await);
        // A key that may only send is refused by this name, which shows that it is a real one.
        if is_success || answer["name"] == "restricted_api_key" {
            Ok("Connected, and Resend accepted the key. No mail was sent.".to_owned())
        } else {
            Err(Outcome::Refused(format!("Signing in failed: {words}")))
        }
    }
}

async fn read_answer(response: reqwest::Response) -> (Value, String) {
    let status = response.status();
    let answer: Value =
        serde_json::from_slice(&body_of(response, 1 << 20).await.unwrap_or_default()).unwrap_or_default();
    let said: Vec<_> = ["id", "name", "message"].iter().filter_map(|key| answer[key].as_str()).collect();
    let words = excerpt(format!("Resend answered {status}. {}", said.join(": ")).trim(), 1000);
    (answer, words)
}
