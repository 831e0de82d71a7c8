//! A writer's key, its name, and the signatures on its commits. `git verify-commit` accepts them.

use std::io::{ErrorKind, Write};
use std::path::Path;

use accede_core::{Context, Result};
use ssh_key::private::Ed25519Keypair;
use ssh_key::{HashAlg, LineEnding, PrivateKey, PublicKey, SshSig};

const NAMESPACE: &str = "git";

pub struct Identity {
    key: PrivateKey,
    /// `HOST-KEY`. It is kept with the key, so it survives a change of the host's name.
    pub writer: String,
}

impl Identity {
    pub fn load_or_create(path: &Path) -> Result<Self> {
        if !path.exists() {
            create(path)?;
        }
        let key = PrivateKey::read_openssh_file(path).context(format_args!("read {}", path.display()))?;
        Ok(Self { writer: key.comment().as_str_lossy().to_owned(), key })
    }

    pub fn fingerprint(&self) -> String {
        self.key.fingerprint(HashAlg::Sha256).to_string()
    }

    /// A commit object from its headers and message, with the signature between them.
    pub fn sign_commit(&self, headers: &str, message: &str, sha256: bool) -> Result<Vec<u8>> {
        let signature = self.key.sign(NAMESPACE, HashAlg::Sha512, format!("{headers}\n{message}").as_bytes());
        let armoured =
            signature.and_then(|signature| signature.to_pem(LineEnding::LF)).context("sign a commit")?;
        let name = if sha256 { "gpgsig-sha256" } else { "gpgsig" };
        Ok(format!("{headers}{name} {}\n\n{message}", armoured.trim_end().replace('\n', "\n ")).into_bytes())
    }
}

fn create(path: &Path) -> Result<()> {
    let mut seed = [0; 32];
    ssh_key::getrandom::fill(&mut seed).context("make a key")?;
    let mut key = PrivateKey::from(Ed25519Keypair::from_seed(&seed));
    let system = rustix::system::uname();
    let host = system.nodename().to_string_lossy().to_ascii_lowercase();
    let words: Vec<&str> =
        host.split(|next: char| !next.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    let host = if words.is_empty() { "host".to_owned() } else { words.join("-") };
    key.set_comment(format!("{host}-{}", tag(key.public_key())));
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path)).context("store a key")?;
    file.write_all(key.to_openssh(LineEnding::LF).context("store a key")?.as_bytes())
        .context("store a key")?;
    file.as_file().sync_all().context("store a key")?;
    match file.persist_noclobber(path) {
        Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => {
            Err(failure).context("store a key")
        }
        _ => Ok(()),
    }
}

fn tag(key: &PublicKey) -> String {
    hex::encode(&key.fingerprint(HashAlg::Sha256).as_bytes()[..6])
}

/// Checks that a commit is signed by the key that `writer` is named after, and gives that key's fingerprint.
pub fn verify_commit(commit: &[u8], writer: &str) -> Result<String, &'static str> {
    let text = str::from_utf8(commit).map_err(|_| "is not signed")?;
    let (headers, message) = text.split_once("\n\n").ok_or("is not signed")?;
    let (mut signed, mut armoured, mut inside) = (String::new(), String::new(), false);
    for line in headers.split('\n') {
        let opening = line.strip_prefix("gpgsig ").or_else(|| line.strip_prefix("gpgsig-sha256 "));
        let part = opening.or_else(|| line.strip_prefix(' ').filter(|_| inside));
        inside = part.is_some();
        let target = if inside { &mut armoured } else { &mut signed };
        target.extend([part.unwrap_or(line), "\n"]);
    }
    let signature = SshSig::from_pem(&armoured).map_err(|_| "has no SSH signature")?;
    let key = PublicKey::from(signature.public_key().clone());
    key.verify(NAMESPACE, format!("{signed}\n{message}").as_bytes(), &signature)
        .map_err(|_| "has a bad signature")?;
    match writer.ends_with(&format!("-{}", tag(&key))) {
        true => Ok(key.fingerprint(HashAlg::Sha256).to_string()),
        false => Err("is signed by another key than the one that its branch is named after"),
    }
}
