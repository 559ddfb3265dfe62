//! One connection that proposes and approves. It is bare hyper, because the load shares its cores with the server.

use axum::{
    body::{Body, Bytes, to_bytes},
    http::{HeaderMap, Request, Response, header},
};
use countersign_testkit::Team;
use hyper::client::conn::http1::{Connection, SendRequest, handshake};
use hyper_util::rt::TokioIo;
use serde::Deserialize;
use serde_json::Value;
use tokio::net::TcpStream;

#[derive(Deserialize)]
pub struct Proposed {
    pub id: String,
    digest: String,
}

pub struct Client {
    connection: SendRequest<String>,
    /// Polled in place, to stay on the load's thread.
    driver: Connection<TokioIo<TcpStream>, String>,
    as_agent: HeaderMap,
    as_reviewer: HeaderMap,
}

impl Client {
    pub async fn connect(team: &Team) -> Self {
        let address = team.agent.url.trim_start_matches("http://");
        let socket = TcpStream::connect(address).await.unwrap();
        socket.set_nodelay(true).unwrap();
        let (connection, driver) = handshake(TokioIo::new(socket)).await.unwrap();

        let headers_of =
            |request: reqwest::RequestBuilder| request.header(header::HOST, address).build().unwrap().headers().clone();
        Self {
            connection,
            driver,
            as_agent: headers_of(team.agent.request("POST", "/").json(&())),
            as_reviewer: headers_of(team.reviewer.form_post("approve", &[])),
        }
    }

    pub async fn propose(&mut self, request: &Value) -> Proposed {
        let response = self.post("/v1/proposals", self.as_agent.clone(), request.to_string()).await;
        assert_eq!(response.status(), 201);
        serde_json::from_slice(response.body()).unwrap()
    }

    pub async fn approve(&mut self, Proposed { id, digest }: &Proposed) {
        let response = self.post("/fn/approve", self.as_reviewer.clone(), format!("id={id}&digest={digest}")).await;
        assert!(response.headers()[header::LOCATION].as_bytes().starts_with(b"/next"));
    }

    async fn post(&mut self, path: &'static str, headers: HeaderMap, body: String) -> Response<Bytes> {
        let mut request = Request::post(path).body(body).unwrap();
        *request.headers_mut() = headers;
        let exchange = async {
            self.connection.ready().await.unwrap();
            let (head, body) = self.connection.send_request(request).await.unwrap().into_parts();
            Response::from_parts(head, to_bytes(Body::new(body), usize::MAX).await.unwrap())
        };
        tokio::select! {
            biased;
            response = exchange => response,
            ended = &mut self.driver => unreachable!("the server hung up: {ended:?}"),
        }
    }
}
