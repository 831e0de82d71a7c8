//! Connecting to PostgreSQL, with TLS that is verified wherever it is used.

use std::error::Error;
use std::time::Duration;

use accede_core::{Context, Result};
use percent_encoding::percent_decode_str;
use postgres::Client;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use tokio_postgres::Config;
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::network::{cryptography, is_loopback};

pub(super) const CONNECTING: &str = "connect to PostgreSQL";

/// Connects to a `postgres://` URL. The error never quotes the URL.
///
/// Beyond this machine it needs TLS, unless the URL says `sslmode=disable`. The certificate must name
/// the host, and come from the system's authorities or from those in `sslrootcert`.
pub fn connect_postgres(url: &str, timeout: Duration) -> Result<Client> {
    let (config, tls) = settings(url, timeout)?;
    postgres::Config::from(config).connect(tls).map_err(|cause| describe(&cause)).context(CONNECTING)
}

pub(super) fn settings(url: &str, timeout: Duration) -> Result<(Config, MakeRustlsConnect)> {
    parse(url, timeout).map_err(|cause| describe(&*cause)).context(CONNECTING)
}

fn parse(url: &str, timeout: Duration) -> Result<(Config, MakeRustlsConnect), Box<dyn Error>> {
    // The client library knows neither `sslrootcert` nor the verifying modes.
    let (address, query) = url.split_once('?').unwrap_or((url, ""));
    let mut authorities = None;
    let mut options = Vec::new();
    for option in query.split('&').filter(|option| !option.is_empty()) {
        match option.split_once('=') {
            Some(("sslrootcert", "system")) => {}
            Some(("sslrootcert", path)) => authorities = Some(percent_decode_str(path).decode_utf8()?),
            Some(("sslmode", "verify-ca" | "verify-full")) => options.push("sslmode=require"),
            _ => options.push(option),
        }
    }
    let mut config: Config = format!("{address}?{}", options.join("&")).parse()?;
    config.connect_timeout(config.get_connect_timeout().map_or(timeout, |own| timeout.min(*own)));
    let local = config.get_hosts().iter().all(|host| !matches!(host, Host::Tcp(name) if !is_loopback(name)))
        && config.get_hostaddrs().iter().all(|address| address.is_loopback());
    let mode = config.get_ssl_mode();
    let is_plain = mode == SslMode::Disable || (mode == SslMode::Prefer && local && authorities.is_none());
    config.ssl_mode(if is_plain { SslMode::Disable } else { SslMode::Require });
    let certificates = match authorities {
        _ if is_plain => Vec::new(),
        Some(path) => CertificateDer::pem_file_iter(&*path)
            .and_then(Iterator::collect)
            .map_err(|cause| format!("could not read {path}: {cause}"))?,
        None => rustls_native_certs::load_native_certs().certs,
    };
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(certificates);
    let tls = ClientConfig::builder_with_provider(cryptography())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();
    Ok((config, MakeRustlsConnect::new(tls)))
}

/// The client's errors keep the useful part in their source.
pub fn describe(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), |cause| format!("{error}: {cause}"))
}

#[cfg(test)]
mod tests {
    /// The addresses are only parsed. Nothing connects.
    #[test]
    fn fuzzed_addresses_never_show_their_password() {
        let samples = [
            "@localhost:5432/shop?sslmode=disable&connect_timeout=5",
            "@[::1],%2Ftmp/shop?application_name=a",
        ];
        accede_testkit::fuzz_text(500, &samples, |rest| {
            let outcome =
                super::settings(&format!("postgres://ana:hidden-word{rest}"), std::time::Duration::MAX);
            outcome.inspect_err(|error| assert!(!error.message.contains("hidden-word"))).is_ok()
        });
    }
}
