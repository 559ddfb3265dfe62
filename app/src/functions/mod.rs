//! Server functions. Each is a public route: it authenticates, makes one gateway call, and maps the error.

pub mod account;
pub mod audit;
pub mod decide;
pub mod revise;
pub mod session;
pub mod settings;

use std::net::{IpAddr, SocketAddr};

use axum::{
    body::{Body, to_bytes},
    extract::{ConnectInfo, Request},
    http::{HeaderMap, header},
    response::{IntoResponse, Response},
};
use countersign_server::Error;
use ipnet::IpNet;
use leptos::{
    prelude::*,
    server_fn::{
        ServerFn,
        error::{FromServerFnError, SERVER_FN_ERROR_HEADER},
    },
};

use crate::{
    failure::Failure,
    viewer::{Viewer, Visitor},
};

const LARGEST_FORM: usize = 1 << 20;
/// A 2 MB body can take three times that once it is percent-encoded, and an edit can hold two.
const LARGEST_EDIT: usize = 16 << 20;

#[derive(Clone, Copy)]
struct Client(IpAddr);

pub async fn call(
    visitor: Visitor,
    ConnectInfo(peer): ConnectInfo<SocketAddr>,
    request: Request,
) -> Result<Response, Failure> {
    let (mut parts, body) = request.into_parts();
    let limit = if parts.uri.path() == revise::SaveEdit::PATH { LARGEST_EDIT } else { LARGEST_FORM };
    let too_large = |_| Error::TooLarge(format!("The form is larger than {} MB. Go back and shorten it.", limit >> 20));
    let body = to_bytes(body, limit).await.map_err(too_large)?;
    let client = Client(client_address(peer.ip(), &parts.headers, &visitor.app.trusted_proxies));
    // Given this header, Leptos would redirect to the Referer and put any error's text in the URL.
    parts.headers.remove(header::ACCEPT);
    let context = move || {
        provide_context(visitor.clone());
        provide_context(client);
    };
    let response = leptos_axum::handle_server_fns_with_context(context, Request::from_parts(parts, Body::from(body)))
        .await
        .into_response();
    if !response.headers().contains_key(SERVER_FN_ERROR_HEADER) {
        return Ok(response);
    }
    Err(Failure::de(to_bytes(response.into_body(), LARGEST_FORM).await.map_err(Error::internal)?))
}

/// The nearest address that is not one of the operator's own proxies.
fn client_address(peer: IpAddr, headers: &HeaderMap, proxies: &[IpNet]) -> IpAddr {
    let forwarded =
        headers.get_all("x-forwarded-for").into_iter().flat_map(|line| line.to_str().unwrap_or_default().split(','));
    let hops = [peer]
        .into_iter()
        .chain(forwarded.rev().map_while(|hop| hop.trim().parse().ok()))
        .map(|hop: IpAddr| hop.to_canonical());
    hops.reduce(|nearer, farther| if proxies.iter().any(|proxy| proxy.contains(&nearer)) { farther } else { nearer })
        .unwrap_or(peer)
}

fn visitor() -> Result<Visitor, Failure> {
    Ok(use_context().ok_or(Error::Internal)?)
}

fn client() -> Result<IpAddr, Failure> {
    Ok(use_context::<Client>().ok_or(Error::Internal)?.0)
}

async fn viewer() -> Result<Viewer, Failure> {
    visitor()?.signed_in().await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_forwarded_address_is_believed_only_from_a_trusted_proxy() {
        let headers = HeaderMap::from_iter([(
            "x-forwarded-for".parse().unwrap(),
            "192.0.2.9, 192.0.2.1, 127.0.0.2".parse().unwrap(),
        )]);
        let client = |proxies: &[IpNet]| client_address([127, 0, 0, 1].into(), &headers, proxies).to_string();
        assert_eq!(client(&[]), "127.0.0.1");
        assert_eq!(client(&["127.0.0.0/8".parse().unwrap()]), "192.0.2.1");
    }
}
