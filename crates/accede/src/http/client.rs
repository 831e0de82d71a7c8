//! Asking a server, or whichever of several is alive.

use std::fmt::Display;
use std::io::ErrorKind as Io;
use std::os::unix::ffi::OsStrExt;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use accede_core::{Actor, Context, Error, ErrorKind, Result};
use accede_engine::adapters::http_agent;
use accede_ledger::network::is_loopback;
use axum::body::Bytes;
use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use ureq::Timeout;
use ureq::http::{StatusCode, Uri};

use super::{AGENT, DIRECTORY, EXIT, SESSION};
use crate::Caller;
use crate::mutex::lock;
use crate::ops::Operation;

const LONGEST_CONNECT: Duration = Duration::from_secs(10);
/// A call may wait for the queue, and so for any number of checks.
const LONGEST_CALL: Duration = Duration::from_secs(24 * 3600);
/// A server that is paused or cut off keeps its connections open, so a long call asks this often whether it lives.
const PULSE: Duration = Duration::from_secs(5);
const LONGEST_PROBE: Duration = Duration::from_secs(3);
const PROBES_MISSED: u32 = 3;
const TRIES_WHEN_LIMITED: u32 = 30;

pub struct Client {
    servers: Vec<Arc<Server>>,
    /// The one that last answered.
    current: Mutex<Option<Arc<Server>>>,
    token: Option<String>,
}

struct Server {
    url: String,
    agent: ureq::Agent,
}

/// One POST.
#[derive(Clone, Default)]
pub struct Call {
    pub path: String,
    pub headers: Vec<(&'static str, String)>,
    pub body: Bytes,
    /// Performing it twice is as performing it once, so it is sent again if its answer is lost.
    pub is_repeatable: bool,
    /// For a call that is always quick: a server that takes longer is passed over.
    pub longest: Option<Duration>,
}

/// Why a call has no response.
enum Miss {
    /// It was certainly not performed.
    Unsent(Error),
    Lost(Error),
    /// The server answered with this error, and another would too.
    Refused(Error),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Failure {
    error: Error,
}

impl Client {
    /// `urls` are separated by commas, in the order of preference.
    pub fn new(urls: &str, token: Option<&str>) -> Result<Self> {
        let servers = urls.split(',').map(Server::new).collect::<Result<Vec<_>>>()?;
        let current = Mutex::new(servers.first().filter(|_| servers.len() == 1).cloned());
        Ok(Self { servers, current, token: token.map(|token| token.trim().to_owned()) })
    }

    pub fn perform<O: Operation>(&self, caller: &Caller, operation: &O) -> Result<O::Response> {
        let (path, body) =
            (super::operations::path(O::NAME), serde_json::to_vec(operation).context("write JSON")?);
        self.json(&Call {
            path,
            headers: introduce(caller),
            body: body.into(),
            is_repeatable: O::IS_REPEATABLE,
            longest: None,
        })
    }

    /// Who the server takes the caller for.
    pub fn actor(&self, caller: &Caller) -> Result<Actor> {
        let path = super::clients::ACTOR.to_owned();
        self.json(&Call { path, headers: introduce(caller), is_repeatable: true, ..Call::default() })
    }

    /// Like [`Self::post`], for a response in JSON.
    pub fn json<T: DeserializeOwned>(&self, call: &Call) -> Result<T> {
        serde_json::from_slice(&self.post(call)?)
            .map_err(|cause| lost(&self.urls(), cause).hint("the server may be another release of accede"))
    }

    /// The response's body. An error that the server gave is this call's error.
    pub fn post(&self, call: &Call) -> Result<Vec<u8>> {
        let token = self.token.as_ref().ok_or_else(|| {
            Error::refused(
                "bad-token",
                format!("the ledger is on {}, and ACCEDE_TOKEN is not set", self.urls()),
            )
            .hint("an owner makes one: accede token issue NAME --agent, or --person")
        })?;
        let mut call = call.clone();
        call.headers.push(("authorization", format!("Bearer {token}")));
        let current = || lock(&self.current);
        let known = current().clone();
        let mut server = known.or_else(|| self.choose()).unwrap_or_else(|| self.servers[0].clone());
        // Once it may have been performed, no later error may say that nothing was done.
        let mut doubt = None;
        let mut tries = 0;
        loop {
            *current() = Some(server.clone());
            let error = match server.watch(&call) {
                Ok(body) => return Ok(body),
                Err(Miss::Refused(error)) => return Err(error),
                Err(Miss::Unsent(error)) => doubt.clone().unwrap_or(error),
                Err(Miss::Lost(error)) => doubt.insert(error).clone(),
            };
            *current() = None;
            tries += 1;
            let may_repeat = tries <= self.servers.len() && (call.is_repeatable || doubt.is_none());
            server = may_repeat.then(|| self.choose()).flatten().ok_or(error)?;
        }
    }

    /// The first server that is healthy.
    fn choose(&self) -> Option<Arc<Server>> {
        self.servers.iter().find(|server| server.probe() == Some(StatusCode::OK)).cloned()
    }

    fn urls(&self) -> String {
        self.servers.iter().map(|server| &*server.url).collect::<Vec<_>>().join(", ")
    }
}

impl Server {
    fn new(url: &str) -> Result<Arc<Self>> {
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
        Ok(Arc::new(Self { agent: http_agent(&url, LONGEST_CALL), url }))
    }

    fn probe(&self) -> Option<StatusCode> {
        let request = self.agent.get(format!("{}/health", self.url));
        let mut response = request.config().timeout_global(Some(LONGEST_PROBE)).build().call().ok()?;
        // Read to its end, the connection serves the call too.
        response.body_mut().read_to_vec().ok().map(|_| response.status())
    }

    /// Makes a call, and waits for as long as the server shows life.
    fn watch(self: &Arc<Self>, call: &Call) -> Result<Vec<u8>, Miss> {
        let (sender, answer) = mpsc::channel();
        let (server, call) = (self.clone(), call.clone());
        std::thread::spawn(move || sender.send(server.exchange(&call)));
        let mut missed = 0;
        while missed < PROBES_MISSED {
            match answer.recv_timeout(PULSE) {
                Ok(outcome) => return outcome,
                Err(RecvTimeoutError::Timeout) if self.shows_life() => missed = 0,
                Err(_) => missed += 1,
            }
        }
        answer.try_recv().unwrap_or_else(|_| Err(Miss::Lost(lost(&self.url, "it has stopped answering"))))
    }

    /// A proxy answers for a dead server with other statuses than these.
    fn shows_life(&self) -> bool {
        matches!(self.probe(), Some(StatusCode::OK | StatusCode::SERVICE_UNAVAILABLE))
    }

    fn exchange(&self, call: &Call) -> Result<Vec<u8>, Miss> {
        let send = || {
            let request = self.agent.post(format!("{}{}", self.url, call.path));
            let request =
                call.headers.iter().fold(request, |request, (name, value)| request.header(*name, value));
            let request = request
                .config()
                .timeout_global(call.longest.or(Some(LONGEST_CALL)))
                .timeout_connect(Some(LONGEST_CONNECT))
                .build();
            request.send(&call.body[..]).map_err(|cause| self.unreached(cause))
        };
        let mut response = send()?;
        for _ in 1..TRIES_WHEN_LIMITED {
            if response.status() != StatusCode::TOO_MANY_REQUESTS {
                break;
            }
            std::thread::sleep(Duration::from_secs(1));
            response = send()?;
        }
        let (status, exit) = (response.status(), response.headers().get(EXIT).cloned());
        let lost = |cause: &dyn Display| Miss::Lost(lost(&self.url, cause));
        let body = response.into_body().with_config().read_to_vec().map_err(|cause| lost(&cause))?;
        if status.is_success() {
            return Ok(body);
        }
        let exit = exit.ok_or_else(|| lost(&format_args!("the answer, {status}, is not accede's")))?;
        // A verdict of no has a response like any other.
        let Ok(Failure { error }) = serde_json::from_slice(&body) else { return Ok(body) };
        let mut kinds = [ErrorKind::Refused, ErrorKind::Input].into_iter();
        let error =
            Error { kind: kinds.find(|kind| exit == (*kind as u8).to_string()).unwrap_or_default(), ..error };
        Err(match &*error.code {
            "stopping" => Miss::Unsent(error),
            "database" => Miss::Lost(error),
            _ => Miss::Refused(error),
        })
    }

    fn unreached(&self, cause: ureq::Error) -> Miss {
        let hint = match &cause {
            ureq::Error::Io(cause) if cause.kind() == Io::ConnectionRefused => "start it there: accede serve",
            ureq::Error::Io(cause) if cause.to_string().starts_with("invalid peer certificate") => {
                "to trust your own authority, set SSL_CERT_FILE to its certificate"
            }
            ureq::Error::HostNotFound | ureq::Error::Timeout(Timeout::Resolve | Timeout::Connect) => {
                "check the address and the network"
            }
            _ => return Miss::Lost(lost(&self.url, cause)),
        };
        let message = format!("{} cannot be reached, so nothing was done: {cause}", self.url);
        Miss::Unsent(Error::failed("no-server", message).hint(hint))
    }
}

fn introduce(caller: &Caller) -> Vec<(&'static str, String)> {
    let encoded = |bytes: &[u8]| percent_encode(bytes, NON_ALPHANUMERIC).to_string();
    let mut headers = vec![(DIRECTORY, encoded(caller.directory.as_os_str().as_bytes()))];
    headers.extend(caller.actor.is_agent().then(|| (AGENT, encoded(caller.actor.name.as_bytes()))));
    headers.extend(caller.actor.session.iter().map(|session| (SESSION, encoded(session.as_bytes()))));
    headers
}

fn lost(url: &str, cause: impl Display) -> Error {
    Error::failed("no-server", format!("no answer from {url}: {cause}"))
        .hint("the call may have been performed; look first: accede status")
}
