use reqwest::{Client, RequestBuilder, header::HeaderMap};
use serde_json::{Value, json};

use crate::eventually;

pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub bytes: axum::body::Bytes,
}

impl Answer {
    pub async fn to(request: RequestBuilder) -> Self {
        let mut response = request.send().await.unwrap();
        Self {
            status: response.status().as_u16(),
            headers: std::mem::take(response.headers_mut()),
            bytes: response.bytes().await.unwrap(),
        }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.bytes).unwrap_or_else(|_| panic!("not JSON: {} {}", self.status, self.text()))
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

fn client() -> Client {
    Client::builder().redirect(reqwest::redirect::Policy::none()).no_proxy().tls_certs_only([]).build().unwrap()
}

/// The path of a proposal under `prefix`.
fn path_of(prefix: &str, proposal: &Value, rest: &str) -> String {
    format!("{prefix}/{}{rest}", proposal["id"].as_str().unwrap())
}

#[derive(Clone)]
pub struct Agent {
    pub url: String,
    pub key: String,
    client: Client,
}

impl Agent {
    pub fn new(url: &str, key: String) -> Self {
        Self { url: url.to_owned(), key, client: client() }
    }

    pub fn request(&self, method: &str, path: &str) -> RequestBuilder {
        self.client.request(method.parse().unwrap(), format!("{}{path}", self.url)).bearer_auth(&self.key)
    }

    pub async fn about(&self, method: &str, proposal: &Value, rest: &str) -> Answer {
        Answer::to(self.request(method, &path_of("/v1/proposals", proposal, rest))).await
    }

    pub async fn submit(&self, request: &Value) -> Answer {
        Answer::to(self.request("POST", "/v1/proposals").json(request)).await
    }

    pub async fn propose(&self, request: &Value) -> Value {
        let answer = self.submit(request).await;
        assert_eq!(answer.status, 201, "{}", answer.text());
        answer.json()
    }

    pub async fn read(&self, proposal: &Value) -> Value {
        self.about("GET", proposal, "").await.json()
    }

    pub async fn reaches(&self, proposal: &Value, status: &str) -> Value {
        eventually(&format!("{} is {status}", proposal["id"]), async || {
            Some(self.read(proposal).await).filter(|now| now["status"] == status)
        })
        .await
    }

    /// The status and reason code that it settles with, as "invalidated: target_changed".
    pub async fn outcome(&self, proposal: &Value) -> String {
        let now = self.about("GET", proposal, "?wait=45").await.json();
        [&now["status"], &now["reason"]["code"]].into_iter().filter_map(Value::as_str).collect::<Vec<_>>().join(": ")
    }

    pub async fn report(&self, target: &str, revision: &str) -> Answer {
        Answer::to(self.request("PUT", &format!("/v1/targets/{target}")).json(&json!({"revision": revision}))).await
    }
}

/// A browser without JavaScript, which follows no redirect.
#[derive(Clone)]
pub struct Browser {
    pub url: String,
    cookie: String,
    client: Client,
}

impl Browser {
    pub fn new(url: &str) -> Self {
        Self { url: url.to_owned(), cookie: String::new(), client: client() }
    }

    pub fn request(&self, method: &str, path: &str) -> RequestBuilder {
        self.client.request(method.parse().unwrap(), format!("{}{path}", self.url)).header("cookie", &self.cookie)
    }

    pub async fn get(&self, path: &str) -> Answer {
        Answer::to(self.request("GET", path)).await
    }

    pub async fn review_page(&self, proposal: &Value) -> String {
        self.get(&path_of("/proposals", proposal, "")).await.text()
    }

    pub fn form_post(&self, function: &str, fields: &[(&str, &str)]) -> RequestBuilder {
        self.request("POST", &format!("/fn/{function}"))
            .header("origin", &self.url)
            .header("sec-fetch-site", "same-origin")
            .form(fields)
    }

    pub async fn post(&self, function: &str, fields: &[(&str, &str)]) -> Answer {
        Answer::to(self.form_post(function, fields)).await
    }

    pub async fn sign_in(&mut self, email: &str, password: &str) -> Answer {
        let answer = self.post("sign-in", &[("email", email), ("password", password)]).await;
        answer.header("set-cookie").split(';').next().unwrap().clone_into(&mut self.cookie);
        answer
    }

    /// Posts a proposal's id and digest, with `more`.
    pub async fn act(&self, function: &str, proposal: &Value, more: &[(&str, &str)]) -> Answer {
        let identity = ["id", "digest"].map(|name| (name, proposal[name].as_str().unwrap()));
        self.post(function, &[&identity, more].concat()).await
    }

    pub async fn approve(&self, proposal: &Value) {
        let answer = self.act("approve", proposal, &[]).await;
        assert!(
            answer.header("location").starts_with("/next"),
            "not approved: {} {}",
            answer.status,
            answer.header("location")
        );
    }
}
