//! How accede connects: one HTTP client.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use accede_ledger::network::{cryptography, is_loopback};
use ureq::Agent;
use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{ConnectionDetails, Connector, DefaultConnector, Transport};

/// A client for the server at `url`. It trusts the system's certificates, follows no redirect,
/// treats no status as an error, and uses the environment's proxy except on loopback.
pub fn http_agent(url: &str, timeout: Duration) -> Agent {
    watched_agent(url, timeout).0
}

/// Also gives a flag that is set once a connection stands. Until then, no request has left.
pub fn watched_agent(url: &str, timeout: Duration) -> (Agent, Arc<AtomicBool>) {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(cryptography());
    let mut config = Agent::config_builder()
        .tls_config(tls.build())
        .http_status_as_error(false)
        .max_redirects(0)
        .timeout_global(Some(timeout))
        .user_agent(concat!("accede/", env!("CARGO_PKG_VERSION")));
    if url.parse::<Uri>().is_ok_and(|uri| uri.host().is_some_and(is_loopback)) {
        config = config.proxy(None);
    }
    let connected = Arc::<AtomicBool>::default();
    let connector = DefaultConnector::new().chain(Witness(connected.clone()));
    (Agent::with_parts(config.build(), connector, DefaultResolver::default()), connected)
}

#[derive(Debug)]
struct Witness(Arc<AtomicBool>);

impl<T: Transport> Connector<T> for Witness {
    type Out = T;

    fn connect(&self, _: &ConnectionDetails, transport: Option<T>) -> Result<Option<T>, ureq::Error> {
        self.0.store(true, Ordering::Relaxed);
        Ok(transport)
    }
}
