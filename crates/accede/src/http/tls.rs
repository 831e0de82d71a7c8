//! The server's certificate, read again whenever its file is renewed.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use accede_core::{Error, Result};
use accede_ledger::network::cryptography;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};

pub struct Tls {
    files: [PathBuf; 2],
    written: [Option<SystemTime>; 2],
    acceptor: TlsAcceptor,
}

impl Tls {
    /// `files` are the certificate chain and its key.
    pub fn read(files: [PathBuf; 2]) -> Result<Self> {
        let (written, [chain, key]) = (written(&files), &files);
        let unreadable = |file: &PathBuf, what: &str, cause| {
            Error::input("bad-file", format!("{} holds no {what} in PEM: {cause}", file.display()))
        };
        let certificates: Vec<_> = CertificateDer::pem_file_iter(chain)
            .and_then(Iterator::collect)
            .map_err(|cause| unreadable(chain, "certificate", cause))?;
        let secret =
            PrivateKeyDer::from_pem_file(key).map_err(|cause| unreadable(key, "private key", cause))?;
        let config = ServerConfig::builder_with_provider(cryptography())
            .with_safe_default_protocol_versions()
            .and_then(|config| config.with_no_client_auth().with_single_cert(certificates, secret))
            .map_err(|cause| {
                let (chain, key) = (chain.display(), key.display());
                Error::input("bad-file", format!("{chain} and {key} are no certificate and its key: {cause}"))
            })?;
        Ok(Self { files, written, acceptor: Arc::new(config).into() })
    }

    /// Halfway through a renewal the two files do not match, and the old pair goes on.
    pub fn acceptor(&mut self) -> TlsAcceptor {
        if written(&self.files) != self.written
            && let Ok(renewed) = Self::read(self.files.clone())
        {
            *self = renewed;
        }
        self.acceptor.clone()
    }
}

fn written(files: &[PathBuf; 2]) -> [Option<SystemTime>; 2] {
    files.each_ref().map(|file| file.metadata().and_then(|file| file.modified()).ok())
}
