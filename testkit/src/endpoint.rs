use std::sync::Arc;

use axum::{
    Json, Router,
    http::{HeaderMap, StatusCode, Uri},
    serve::ListenerExt,
};
use parking_lot::Mutex;
use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Call {
    pub path: String,
    pub headers: HeaderMap,
    pub body: String,
}

impl Call {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }
}

/// An HTTP server that records its calls.
pub struct Endpoint {
    pub address: String,
    calls: Arc<Mutex<Vec<Call>>>,
}

impl Endpoint {
    /// `answer` gets the call and all those before it.
    pub async fn start(answer: impl Fn(&Call, &[Call]) -> (u16, Value) + Clone + Send + Sync + 'static) -> Self {
        let (listener, calls) =
            (tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::<Mutex<Vec<Call>>>::default());
        let endpoint = Self { address: listener.local_addr().unwrap().to_string(), calls: calls.clone() };
        let handler = async move |uri: Uri, headers, body| {
            let (call, mut calls) = (Call { path: uri.path().to_owned(), headers, body }, calls.lock());
            let (status, body) = answer(&call, &calls);
            calls.push(call);
            (StatusCode::from_u16(status).unwrap(), Json(body))
        };
        tokio::spawn(
            axum::serve(listener.tap_io(|socket| socket.set_nodelay(true).unwrap()), Router::new().fallback(handler))
                .into_future(),
        );
        endpoint
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    pub fn calls(&self) -> Vec<Call> {
        self.calls.lock().clone()
    }
}
