//! Real servers on loopback, and mutated input, for accede's tests. A server panics if its program is missing.

mod certificate;
mod fuzz;
mod mail;
mod postgresql;
mod receiver;

use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Command;

pub use certificate::Certificate;
pub use fuzz::{fuzz, fuzz_text};
pub use mail::MailServer;
pub use postgresql::Postgres;
pub use receiver::{Received, Receiver, Reply};

const INSTALL: &str = "run .ci/install to install what the tests need";

/// A loopback port that nothing listened on a moment ago.
pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// A program, such as `python`, from the environment that holds `.ci/requirements.txt`.
pub fn python_program(name: &str) -> PathBuf {
    let venv = succeed(&mut Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../.ci/venv")));
    PathBuf::from(venv.trim_end()).join("bin").join(name)
}

fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|cause| panic!("{command:?}: {cause}; {INSTALL}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The folder of the embedding model, which `.ci/model` fetches.
pub fn model() -> PathBuf {
    succeed(&mut Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../.ci/model"))).trim_end().into()
}
