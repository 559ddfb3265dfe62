//! Which addresses a tenant's connections may reach.

use std::{
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    str::FromStr,
    sync::LazyLock,
};

use ipnet::IpNet;
use strum::{Display, EnumString};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Display, EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Purpose {
    Sender,
    Webhook,
    Connection,
}

/// The operator's exceptions to "public addresses, over TLS".
#[derive(Clone, Debug, Default)]
pub struct AllowedNetworks(Vec<(Option<Purpose>, IpNet)>);

#[derive(Debug, thiserror::Error)]
#[error(
    "{address} {why}. If that is intended, add {purpose}={address} to COUNTERSIGN_ALLOW_NETWORKS, for commands and for the server, which must then be restarted"
)]
pub struct Forbidden {
    address: IpAddr,
    purpose: Purpose,
    why: &'static str,
}

impl AllowedNetworks {
    pub fn extend(&mut self, more: Self) {
        self.0.extend(more.0);
    }

    pub fn check(&self, purpose: Purpose, address: IpAddr, uses_tls: bool) -> Result<(), Forbidden> {
        let address = address.to_canonical();
        let covers = |(only, network): &(Option<Purpose>, IpNet)| {
            only.is_none_or(|only| only == purpose) && network.contains(&address)
        };
        let why = match (is_public(address), uses_tls) {
            (true, true) => return Ok(()),
            (true, false) => "would be reached without TLS",
            (false, _) => "is not a public address",
        };
        if self.0.iter().any(covers) { Ok(()) } else { Err(Forbidden { address, purpose, why }) }
    }
}

impl FromStr for AllowedNetworks {
    type Err = String;

    fn from_str(list: &str) -> Result<Self, String> {
        let entry = |entry: &str| {
            let (purpose, network) = match entry.split_once('=') {
                Some((purpose, network)) => (Some(purpose.parse().ok()?), network),
                None => (None, entry),
            };
            Some((purpose, network.parse().ok().or_else(|| network.parse::<IpAddr>().ok().map(IpNet::from))?))
        };
        let fault = |text| format!("\"{text}\" is not a network: write 10.0.0.0/8, or sender=10.0.0.5/32");
        let entries = list.split([',', ' ']).filter(|text| !text.is_empty());
        entries.map(|text| entry(text).ok_or_else(|| fault(text))).collect::<Result<_, _>>().map(Self)
    }
}

/// IANA's special-purpose blocks that are not globally reachable, and the tunnels that embed an IPv4 address.
static RESERVED: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 \
     192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 \
     2001::/23 2001:db8::/32 2002::/16 3fff::/20"
        .split(' ')
        .map(|network| network.parse().expect("a valid network"))
        .collect()
});

fn is_public(address: IpAddr) -> bool {
    if let IpAddr::V6(v6) = address {
        if let Some(v4) = behind_nat64(v6) {
            return is_public(v4.into());
        }
        let is_global_unicast = v6.segments()[0] >> 13 == 1;
        if !is_global_unicast {
            return false;
        }
    }
    !RESERVED.iter().any(|network| network.contains(&address))
}

fn behind_nat64(address: Ipv6Addr) -> Option<Ipv4Addr> {
    let [.., a, b, c, d] = address.octets();
    (address.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0]).then_some(Ipv4Addr::new(a, b, c, d))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn passes(list: &str, purpose: Purpose, address: &str, uses_tls: bool) -> bool {
        list.parse::<AllowedNetworks>().unwrap().check(purpose, address.parse().unwrap(), uses_tls).is_ok()
    }

    #[test]
    fn inner_addresses_are_refused_however_they_are_written() {
        let inner = "127.0.0.1 0.0.0.0 10.1.2.3 169.254.0.1 100.64.0.1 255.255.255.255 ::1 :: fe80::1 fd00::1 \
                     ::ffff:127.0.0.1 ::127.0.0.1 64:ff9b::10.0.0.1 2002:7f00:1::";
        for address in inner.split(' ') {
            assert!(!passes("", Purpose::Sender, address, true), "{address}");
        }
    }

    #[test]
    fn a_public_address_needs_tls() {
        for address in ["93.184.216.34", "2606:2800::1", "64:ff9b::93.184.216.34"] {
            assert!(passes("", Purpose::Sender, address, true));
            assert!(!passes("", Purpose::Sender, address, false));
        }
    }

    #[test]
    fn an_exception_can_be_kept_to_one_purpose() {
        let list = "sender=10.0.0.5, 127.0.0.0/8";
        assert!(passes(list, Purpose::Sender, "10.0.0.5", false));
        assert!(!passes(list, Purpose::Webhook, "10.0.0.5", true));
        assert!(passes(list, Purpose::Webhook, "::ffff:127.0.0.9", false));
        assert!("mail=10.0.0.5".parse::<AllowedNetworks>().is_err());
    }
}
