//! Runs the server and its workers until a signal, then drains them.

use std::{
    net::{IpAddr, Ipv4Addr, SocketAddr},
    time::Duration,
};

use anyhow::{Result, anyhow};
use axum::{
    extract::{Request, State},
    http::header::CONNECTION,
    middleware::Next,
    response::{IntoResponse, Response},
};
use axum::{middleware, serve::ListenerExt};
use countersign_app::{App, Mailbox};
use countersign_server::{Error, Gateway};
use countersign_server::{api, metrics, workers};
use ipnet::IpNet;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::{
    net::{TcpListener, TcpSocket},
    signal::unix::{Signal, SignalKind, signal},
};

use crate::{
    installation::{Installation, Opened, SERVED_AT},
    logging,
};

const BACKLOG: u32 = 4096;
const REQUESTS_DRAIN: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Serve {
    /// The address to listen on
    #[arg(long, env = "COUNTERSIGN_LISTEN", default_value = "127.0.0.1:3000", value_name = "ADDR")]
    listen: String,
    /// The proxies whose X-Forwarded-For header is believed: 127.0.0.1/32,10.0.0.0/8
    #[arg(long, env = "COUNTERSIGN_TRUSTED_PROXIES", value_delimiter = ',', value_name = "LIST", value_parser = network)]
    trusted_proxies: Vec<IpNet>,
    /// Serve Prometheus metrics at /metrics on this address [default: nowhere]
    #[arg(long, env = "COUNTERSIGN_METRICS_LISTEN", value_name = "ADDR")]
    metrics_listen: Option<String>,
}

fn network(written: &str) -> Result<IpNet, &'static str> {
    let network = written.trim().parse().ok().or(written.trim().parse::<IpAddr>().ok().map(IpNet::from));
    network.ok_or("write an address or a network, such as 127.0.0.1 or 10.0.0.0/8")
}

pub struct Server {
    listener: TcpListener,
    metrics: Option<TcpListener>,
    trusted_proxies: Vec<IpNet>,
    stop: Stop,
}

struct Stop([Signal; 2]);

impl Stop {
    async fn asked(&mut self) {
        let [terminate, interrupt] = &mut self.0;
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
    }
}

/// The port stays open until the last send has ended, or a liveness probe would have the process killed in mid-send.
async fn refuse_while_stopping(State(gateway): State<Gateway>, request: Request, next: Next) -> Response {
    if gateway.stopping.is_cancelled() && request.uri().path() != "/livez" {
        return ([(CONNECTION, "close")], Error::Busy).into_response();
    }
    next.run(request).await
}

pub async fn bind(address: &str) -> Result<TcpListener> {
    let listen = async {
        let address = tokio::net::lookup_host(address).await?.min().ok_or(std::io::ErrorKind::AddrNotAvailable)?;
        let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(address)?;
        socket.listen(BACKLOG)
    };
    listen.await.map_err(|error| {
        anyhow!("cannot listen on {address}: {error}. Choose another address for --listen or --metrics-listen, such as 127.0.0.1:3001")
    })
}

impl Serve {
    /// Binds first, so that a taken port is found before anything else starts, and the public URL can name the port.
    pub async fn bind(self, installation: &mut Installation) -> Result<Server> {
        let listener = bind(&self.listen).await?;
        let address = listener.local_addr()?;
        // Passkeys need a name, not an address.
        let is_local = address.ip().is_unspecified() || address.ip() == IpAddr::V4(Ipv4Addr::LOCALHOST);
        let own = if is_local { format!("http://localhost:{}", address.port()) } else { format!("http://{address}") };
        installation.public_url.get_or_insert(own.parse()?);
        // Each long poll holds a socket. Where the limit cannot be raised, the lower one stays.
        let _ = getrlimit(Resource::RLIMIT_NOFILE).and_then(|(_, most)| setrlimit(Resource::RLIMIT_NOFILE, most, most));
        let stop = Stop([signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?]);
        let metrics = match &self.metrics_listen {
            Some(address) => Some(bind(address).await?),
            None => None,
        };
        Ok(Server { listener, metrics, trusted_proxies: self.trusted_proxies, stop })
    }
}

impl Server {
    pub async fn run(mut self, Opened { gateway, postgres }: &Opened, mailbox: Option<Mailbox>) -> Result<()> {
        std::fs::write(gateway.settings.data_dir.join(SERVED_AT), gateway.settings.public_url.as_str())?;
        let app = App { gateway: gateway.clone(), trusted_proxies: self.trusted_proxies.into(), mailbox };
        let router = api::router(gateway)
            .merge(countersign_app::router(app))
            .layer(middleware::from_fn_with_state(gateway.clone(), refuse_while_stopping))
            .layer(middleware::from_fn(logging::each_request));
        let listener = self.listener.tap_io(|socket| drop(socket.set_nodelay(true)));
        let requests = axum::serve(listener, router.into_make_service_with_connect_info::<SocketAddr>());
        let (close, closing) = tokio::sync::oneshot::channel::<()>();
        let requests = tokio::spawn(requests.with_graceful_shutdown(async { drop(closing.await) }).into_future());
        if let Some(listener) = self.metrics {
            tokio::spawn(axum::serve(listener, metrics::router(gateway)).into_future());
        }
        let workers = tokio::spawn(workers::run(gateway.clone()));
        tracing::info!(url = gateway.settings.link("/"), "serving");

        while tokio::time::timeout(Duration::from_secs(2), self.stop.asked()).await.is_err() {
            if let Some(Err(error)) = postgres.as_ref().map(|postgres| postgres.revive()) {
                tracing::error!(%error, "the private PostgreSQL has stopped");
            }
        }
        tracing::info!("finishing what has started. A second signal stops at once");
        gateway.stopping.cancel();
        let drain = async {
            let _ = workers.await;
            drop(close);
            tokio::time::timeout(REQUESTS_DRAIN, requests).await
        };
        tokio::select! {
            _ = drain => Ok(()),
            () = self.stop.asked() => Err(anyhow!("stopped before draining. What was being sent will show as unknown")),
        }
    }
}
