//! Performing an operation by asking a server.

use std::fmt::Display;
use std::os::unix::ffi::OsStrExt;
use std::time::Duration;

use accede_core::{Context, Error, ErrorKind, Result};
use accede_engine::adapters::http_agent;
use accede_ledger::network::is_loopback;
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use serde::Deserialize;
use ureq::http::{Response, StatusCode, Uri};

use super::{AGENT, DIRECTORY, EXIT, SESSION};
use crate::Caller;
use crate::ops::Operation;

const LONGEST_CONNECT: Duration = Duration::from_secs(10);
/// A call may wait for the queue, and so for any number of checks.
const LONGEST_CALL: Duration = Duration::from_secs(24 * 3600);
const TRIES_WHEN_LIMITED: u32 = 30;

pub struct Client {
    url: String,
    token: Option<String>,
    agent: ureq::Agent,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Failure {
    error: Error,
}

impl Client {
    pub fn new(url: &str, token: Option<&str>) -> Result<Self> {
        let url = url.trim().trim_end_matches('/').to_owned();
        let uri = url.parse::<Uri>().unwrap_or_default();
        match (uri.scheme_str(), uri.host()) {
            (Some("https"), Some(_)) => {}
            (Some("http"), Some(host)) if is_loopback(host) => {}
            _ => {
                return Err(Error::input("bad-server", format!("{url:?} cannot be the server"))
                    .hint("it starts with https://, or on this machine with http://127.0.0.1"));
            }
        }
        Ok(Self {
            agent: http_agent(&url, LONGEST_CALL),
            url,
            token: token.map(|token| token.trim().to_owned()),
        })
    }

    pub fn perform<O: Operation>(&self, caller: &Caller, operation: &O) -> Result<O::Response> {
        let request = serde_json::to_vec(operation).context("write JSON")?;
        let mut response = self.send(O::NAME, caller, &request)?;
        for _ in 1..TRIES_WHEN_LIMITED {
            if response.status() != StatusCode::TOO_MANY_REQUESTS {
                break;
            }
            std::thread::sleep(Duration::from_secs(1));
            response = self.send(O::NAME, caller, &request)?;
        }
        let (status, exit) = (response.status(), response.headers().get(EXIT).cloned());
        let exit = exit.ok_or_else(|| self.lost(format_args!("the answer, {status}, is not accede's")))?;
        let body = response.into_body().with_config().read_to_vec().map_err(|cause| self.lost(cause))?;
        if let (false, Ok(Failure { error })) = (status.is_success(), serde_json::from_slice(&body)) {
            let mut kinds = [ErrorKind::Refused, ErrorKind::Input].into_iter();
            let kind = kinds.find(|kind| exit == (*kind as u8).to_string()).unwrap_or_default();
            return Err(Error { kind, ..error });
        }
        serde_json::from_slice(&body)
            .map_err(|cause| self.lost(cause).hint("the server may be another release of accede"))
    }

    fn send(&self, operation: &str, caller: &Caller, body: &[u8]) -> Result<Response<ureq::Body>> {
        let token = self.token.as_ref().ok_or_else(|| {
            Error::refused("bad-token", format!("the ledger is on {}, and ACCEDE_TOKEN is not set", self.url))
                .hint(
                    "an owner makes a token on the server's machine: accede token issue NAME --agent --here",
                )
        })?;
        let encoded = |bytes: &[u8]| percent_encode(bytes, NON_ALPHANUMERIC).to_string();
        let mut request = (self.agent.post(format!("{}{}", self.url, super::operations::path(operation))))
            .content_type("application/json")
            .header("authorization", format!("Bearer {token}"))
            .header(DIRECTORY, encoded(caller.directory.as_os_str().as_bytes()));
        if caller.actor.is_agent() {
            request = request.header(AGENT, encoded(caller.actor.name.as_bytes()));
        }
        if let Some(session) = &caller.actor.session {
            request = request.header(SESSION, encoded(session.as_bytes()));
        }
        request.config().timeout_connect(Some(LONGEST_CONNECT)).build().send(body).map_err(
            |cause| match cause {
                ureq::Error::Io(cause) if cause.kind() == std::io::ErrorKind::ConnectionRefused => {
                    Error::failed(
                        "no-server",
                        format!("nothing listens at {}, so nothing was done", self.url),
                    )
                    .hint("start it there: accede serve")
                }
                cause => self.lost(cause),
            },
        )
    }

    fn lost(&self, cause: impl Display) -> Error {
        Error::failed("no-server", format!("no answer from {}: {cause}", self.url))
            .hint("the call may have been performed; look first: accede status")
    }
}
