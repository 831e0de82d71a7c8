use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

use crate::{Certificate, python_program};

/// An aiosmtpd server. It refuses the recipient `nobody@…`, puts off `busy@…`,
/// and for `lost@…` keeps the message and hangs up without a reply.
pub struct MailServer {
    server: Child,
    directory: TempDir,
    /// As the policy's `server`.
    pub url: String,
}

impl MailServer {
    pub const PASSWORD: &str = "mail-password";

    pub fn start() -> Self {
        Self::launch("smtp", "plain", None)
    }

    /// Needs STARTTLS, and a login with [`Self::PASSWORD`].
    pub fn with_starttls(certificate: &Certificate) -> Self {
        Self::launch("smtp", "starttls", Some(certificate))
    }

    pub fn with_tls(certificate: &Certificate) -> Self {
        Self::launch("smtps", "tls", Some(certificate))
    }

    fn launch(scheme: &str, mode: &str, certificate: Option<&Certificate>) -> Self {
        let directory = TempDir::new().unwrap();
        let mut server = Command::new(python_program("python"))
            .args(["-W", "ignore", "-c", include_str!("mail_server.py"), mode, Self::PASSWORD])
            .args(certificate.iter().flat_map(|files| [&files.certificate, &files.key]))
            .current_dir(directory.path())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let port = BufReader::new(server.stdout.take().unwrap()).lines().next();
        let port = port.expect("aiosmtpd did not start").unwrap();
        Self { server, directory, url: format!("{scheme}://localhost:{port}") }
    }

    /// Each message, decoded: `{"recipients", "headers", "body"}`.
    pub fn messages(&self) -> Vec<Value> {
        let lines = fs::read_to_string(self.directory.path().join("messages.jsonl")).unwrap_or_default();
        lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

impl Drop for MailServer {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.server.wait();
    }
}
