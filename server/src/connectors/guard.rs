//! The one way out. A name is resolved once, and the connection goes to the very addresses that were checked.

use std::{
    collections::HashMap,
    net::{IpAddr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use countersign_domain::{
    network::{AllowedNetworks, Forbidden, Purpose},
    outcome::Outcome,
};
use parking_lot::Mutex;
use reqwest::{
    Client, Method, RequestBuilder, Response,
    dns::{Addrs, Name, Resolve, Resolving},
};
use url::{Host, Url};

pub const CONNECT_TIMEOUT: Duration = Duration::from_secs(30);

pub struct Guard {
    allowed: Arc<AllowedNetworks>,
    clients: Mutex<HashMap<(Purpose, bool), Client>>,
}

#[derive(Debug, thiserror::Error)]
pub enum Unreachable {
    #[error("Looking up {0} failed: {1}")]
    Lookup(String, std::io::Error),
    #[error(transparent)]
    Forbidden(#[from] Forbidden),
}

impl From<Unreachable> for Outcome {
    fn from(error: Unreachable) -> Self {
        match error {
            Unreachable::Lookup(..) => Self::not_now(error.to_string()),
            Unreachable::Forbidden(_) => Self::Refused(error.to_string()),
        }
    }
}

#[derive(Clone)]
struct Resolver {
    allowed: Arc<AllowedNetworks>,
    purpose: Purpose,
    uses_tls: bool,
}

impl Resolver {
    /// A name may have several addresses, such as `localhost`. Those that are allowed are kept.
    async fn addresses(&self, host: &str, port: u16) -> Result<Vec<SocketAddr>, Unreachable> {
        let host = host.trim_matches(['[', ']']);
        let found =
            tokio::net::lookup_host((host, port)).await.map_err(|error| Unreachable::Lookup(host.to_owned(), error))?;
        let (mut kept, mut refusal) = (Vec::new(), None);
        for address in found {
            match self.allowed.check(self.purpose, address.ip(), self.uses_tls) {
                Ok(()) => kept.push(address),
                Err(forbidden) => refusal = Some(forbidden),
            }
        }
        refusal.filter(|_| kept.is_empty()).map_or(Ok(kept), |forbidden| Err(forbidden.into()))
    }
}

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let resolver = self.clone();
        Box::pin(async move { Ok(Box::new(resolver.addresses(name.as_str(), 0).await?.into_iter()) as Addrs) })
    }
}

impl Guard {
    pub fn new(allowed: AllowedNetworks) -> Self {
        Self { allowed: Arc::new(allowed), clients: Mutex::default() }
    }

    fn resolver(&self, purpose: Purpose, uses_tls: bool) -> Resolver {
        Resolver { allowed: self.allowed.clone(), purpose, uses_tls }
    }

    pub async fn addresses(
        &self,
        purpose: Purpose,
        host: &str,
        port: u16,
        uses_tls: bool,
    ) -> Result<Vec<SocketAddr>, Unreachable> {
        self.resolver(purpose, uses_tls).addresses(host, port).await
    }

    /// For setting something up. A name that cannot be looked up now passes, since every use checks again.
    pub async fn check_host(&self, purpose: Purpose, host: &str, uses_tls: bool) -> Result<(), String> {
        match self.addresses(purpose, host, 0, uses_tls).await {
            Err(Unreachable::Forbidden(forbidden)) => Err(forbidden.to_string()),
            _ => Ok(()),
        }
    }

    pub async fn check_url(&self, purpose: Purpose, written: &str) -> Result<Url, String> {
        let url = web_url(written)?;
        if !url.username().is_empty() || url.password().is_some() {
            return Err("Leave the user name and password out of the URL.".to_owned());
        }
        self.check_host(purpose, url.host_str().unwrap_or_default(), url.scheme() == "https").await.map(|()| url)
    }

    /// A client for `url`'s origin, which follows no redirect, uses no proxy and retries nothing.
    pub fn client(&self, purpose: Purpose, url: &Url) -> Result<Client, String> {
        let uses_tls = url.scheme() == "https";
        // An address written out never reaches the resolver.
        let literal = match url.host() {
            Some(Host::Ipv4(address)) => Some(IpAddr::from(address)),
            Some(Host::Ipv6(address)) => Some(address.into()),
            _ => None,
        };
        literal
            .map_or(Ok(()), |address| self.allowed.check(purpose, address, uses_tls))
            .map_err(|forbidden| forbidden.to_string())?;
        let mut clients = self.clients.lock();
        if let Some(client) = clients.get(&(purpose, uses_tls)) {
            return Ok(client.clone());
        }
        let builder = Client::builder()
            .dns_resolver(Arc::new(self.resolver(purpose, uses_tls)))
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .retry(reqwest::retry::never())
            .connect_timeout(CONNECT_TIMEOUT)
            .pool_idle_timeout(Duration::from_secs(4))
            .user_agent(concat!("countersign/", env!("CARGO_PKG_VERSION")));
        Ok(clients.entry((purpose, uses_tls)).or_insert(builder.build().map_err(describe)?).clone())
    }

    pub fn request(&self, purpose: Purpose, method: Method, url: &str) -> Result<RequestBuilder, String> {
        let url = web_url(url)?;
        Ok(self.client(purpose, &url)?.request(method, url))
    }
}

fn web_url(written: &str) -> Result<Url, String> {
    let url = Url::parse(written.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.ok_or_else(|| "Give a full address that starts with https://.".to_owned())
}

/// The root cause of an HTTP failure, without the URL, which may hold a token.
pub fn describe(error: reqwest::Error) -> String {
    crate::error::root_cause(&error.without_url())
}

/// What a failed request means for an action: only a failure to connect proves that nothing arrived.
pub fn outcome_of(error: reqwest::Error) -> Outcome {
    if error.is_connect() || error.is_builder() {
        Outcome::not_now(format!("Connecting failed: {}", describe(error)))
    } else {
        Outcome::no_answer(format!("The request went out, and no answer came: {}", describe(error)))
    }
}

pub fn retry_after(response: &Response) -> Duration {
    let written =
        response.headers().get("retry-after").and_then(|value| value.to_str().ok()).unwrap_or_default().trim();
    let until_date = || httpdate::parse_http_date(written).ok()?.duration_since(std::time::SystemTime::now()).ok();
    written.parse().ok().map(Duration::from_secs).or_else(until_date).unwrap_or_default().min(Duration::from_hours(24))
}

/// Reads a body of at most `most` bytes.
pub async fn body_of(mut response: Response, most: usize) -> Result<Vec<u8>, String> {
    let mut body = Vec::new();
    while let Some(piece) = response.chunk().await.map_err(describe)? {
        body.extend(piece);
        if body.len() > most {
            return Err(format!("The answer is larger than {most} bytes."));
        }
    }
    Ok(body)
}
