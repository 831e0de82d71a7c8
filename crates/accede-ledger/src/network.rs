//! What every connection of accede's shares: what counts as this machine, and the cryptography.

use std::net::IpAddr;
use std::sync::Arc;

use rustls::crypto::CryptoProvider;

pub fn is_loopback(host: &str) -> bool {
    host == "localhost"
        || host.trim_matches(['[', ']']).parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

#[allow(
    deprecated,
    reason = "ring has no post-quantum key exchange, but is far lighter to build than aws-lc"
)]
pub fn cryptography() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}
