use std::path::{Path, PathBuf};
use std::process::Command;

use crate::succeed;

/// A certificate for `localhost` from an authority that nothing trusts yet.
pub struct Certificate {
    pub authority: PathBuf,
    pub certificate: PathBuf,
    pub key: PathBuf,
}

impl Certificate {
    pub fn create(directory: &Path) -> Self {
        succeed(Command::new("sh").current_dir(directory).arg("-ec").arg(
            "new='openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'
             $new -subj /CN=authority -keyout authority.key -out authority.pem
             $new -subj /CN=localhost -keyout server.key -out server.crt -CA authority.pem -CAkey authority.key \
                 -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE \
                 -addext extendedKeyUsage=serverAuth",
        ));
        let [authority, certificate, key] =
            ["authority.pem", "server.crt", "server.key"].map(|name| directory.join(name));
        Self { authority, certificate, key }
    }
}
