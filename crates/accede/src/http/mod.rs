//! `accede serve`: the catalogue over HTTP, and the client that points a [`Caller`] at it.

mod a2a;
mod body;
mod client;
mod clients;
mod connection;
mod events;
mod guard;
mod health;
mod limits;
mod metrics;
mod openapi;
mod operations;
mod page;
mod refusal;
mod tls;
pub(crate) mod workers;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use accede_core::records::{Effect, EffectState};
use accede_core::state::{Records, Select};
use accede_core::{Actor, Context, Error, Policy, Result, Span};
use accede_engine::jobs::ProposedCode;
use axum::http::{StatusCode, Uri};
use axum::routing::{any, get};
use axum::{Router, middleware};
use tokio::net::TcpListener;

use crate::ops::{Report, response};
use crate::{Caller, background};
pub use client::{Call, Client};
pub(crate) use guard::Admitted;
pub use openapi::openapi;
use refusal::{Refusal, reply};

/// In a response: the exit status that the same command would have.
const EXIT: &str = "accede-exit";
/// In a request, percent-encoded: where the caller stands, for operations that default to the unit there.
const DIRECTORY: &str = "accede-directory";
/// In a request, percent-encoded: an agent's harness session, from which it may not review its own work.
const SESSION: &str = "accede-session";
/// In a request, percent-encoded: the agent that is using a person's token, and does not get their rights.
const AGENT: &str = "accede-agent";

const LONGEST_FAREWELL: Duration = Duration::from_secs(30);

/// Serve this project over HTTP and MCP, and do the queue's work as it comes.
#[derive(clap::Args)]
pub struct Serve {
    /// Port 0 takes any free port
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7420")]
    listen: SocketAddr,
    /// The https URL that other machines use. The policy must then name its `owners`.
    #[arg(long, value_name = "URL")]
    public_url: Option<Uri>,
    /// Speak TLS, with this certificate chain in PEM. A renewed file is taken up without a restart.
    #[arg(long, value_name = "FILE", requires_all = ["tls_key", "public_url"])]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key, in PEM
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// Listen beyond loopback with no TLS, because a proxy in front does it
    #[arg(long, requires = "public_url", conflicts_with = "tls_cert")]
    behind_proxy: bool,
    /// Run checks and other proposed code here while no worker is connected, though it could read this server's secrets
    #[arg(long)]
    run_checks: bool,
    /// The most calls a second for one token
    #[arg(long, value_name = "COUNT", default_value_t = 2000, value_parser = clap::value_parser!(u32).range(1..))]
    rate: u32,
    /// How long a client may take to send a request's head, and again its body
    #[arg(long, value_name = "DURATION", default_value = "30s")]
    request_timeout: Span,
    /// A workflow that clients may run, and that is an A2A agent at /a2a/NAME. The path starts at the project's root.
    #[arg(long, value_name = "FILE")]
    flow: Vec<PathBuf>,
    /// Open the page in a browser, logged in as you. For one person, on this machine.
    #[arg(long, conflicts_with = "public_url")]
    open: bool,
}

response! {
    pub struct Listening {
        pub url: String,
        pub address: SocketAddr,
        /// With --open, the link that logs you in to the page, once.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub login: Option<String>,
    }
}

impl Report for Listening {
    fn write(&self, out: &mut dyn std::fmt::Write) -> std::fmt::Result {
        let Self { url, address, login } = self;
        let behind =
            if url.ends_with(&address.to_string()) { String::new() } else { format!(", on {address}") };
        writeln!(out, "listening at {url}{behind}")?;
        if let Some(login) = login {
            return writeln!(out, "  log in, once and within ten minutes: {login}");
        }
        writeln!(out, "  its page takes a token from: accede token issue NAME --person --here")?;
        writeln!(out, "  next: accede token issue NAME --agent --here")?;
        writeln!(out, "        give that agent ACCEDE_SERVER={url} and ACCEDE_TOKEN")
    }
}

/// What all requests share.
struct Server {
    /// The server itself. A request gets a caller of its own, from its token.
    caller: Caller,
    options: Serve,
    limits: limits::Limits,
    metrics: metrics::Metrics,
    head: events::Head,
    logins: Arc<crate::web::Logins>,
}

impl Serve {
    pub(crate) fn proposed_code(&self) -> ProposedCode {
        match (self.run_checks, &self.public_url) {
            (true, _) => ProposedCode::RunsHere,
            // Without one, it can neither listen beyond loopback nor have a TLS key.
            (false, Some(_)) => ProposedCode::StaysAway,
            (false, None) => ProposedCode::RunsHereUnlessSecrets,
        }
    }

    /// Serves until it is told to stop, by SIGINT or SIGTERM.
    pub(crate) fn run(self, caller: &Caller, announce: impl FnOnce(&Listening) -> Result<()>) -> Result<()> {
        // Offline, it can still serve all that needs no trunk.
        self.check(&caller.engine.fetch_rules().or_else(|_| caller.engine.rules())?.policy)?;
        let tls = self.tls_cert.clone().zip(self.tls_key.clone()).map(|files| tls::Tls::read(files.into()));
        let tls = tls.transpose()?;
        // Creates the ledger, or finds now that it cannot be opened.
        caller.engine.ledger.write(&caller.actor, |_| Ok(()))?;
        let logins = Arc::new(crate::web::Logins::new(caller, self.open)?);
        let mut caller = caller.acting_as(Actor::agent("server"))?;
        caller.offer(&self.flow)?;
        caller.keeps_workspaces = self.public_url.is_none() && !caller.engine.ledger.is_shared();
        if let Some(reason) = caller.engine.keeps_code_away()? {
            caller.note(&format!("this server {reason}, so it leaves checks to `accede worker`"));
        }
        let runtime = crate::asynchronous::runtime()?;
        let outcome = runtime.block_on(async {
            let listener =
                TcpListener::bind(self.listen).await.context(format_args!("listen at {}", self.listen))?;
            let address = listener.local_addr().context("find the address")?;
            let public = self.public_url.as_ref().and_then(Uri::authority);
            let url = public.map_or(format!("http://{address}"), |public| format!("https://{public}"));
            let mut stop = crate::asynchronous::stop_signal()?;
            let (limits, metrics, head) = (limits::Limits::new(self.rate), <_>::default(), <_>::default());
            let server = Arc::new(Server { caller, options: self, limits, metrics, head, logins });
            announce(&Listening { login: server.logins.open(&server.caller, &url)?, url, address })?;
            background::start(&server.caller);
            tokio::spawn(events::follow_head(server.clone()));
            tokio::select! {
                () = connection::accept(listener, tls, router(&server), server.options.request_timeout.0) => {}
                () = stop() => {}
            }
            tokio::select! {
                () = finish_up(&server) => {}
                () = stop() => {}
            }
            Ok(())
        });
        runtime.shutdown_background();
        outcome
    }

    fn check(&self, policy: &Policy) -> Result<()> {
        match &self.public_url {
            Some(url) if url.scheme_str() != Some("https") => Err(Error::input(
                "usage",
                format!("--public-url must start with https://, and {url} does not"),
            )),
            Some(_) if policy.owners.is_none() => Err(Error::input(
                "no-owners",
                "the trunk's policy names no owners, so every person with a token would be one",
            )
            .hint("add to accede.toml on the trunk: owners = [\"NAME\"]")),
            _ if !(self.listen.ip().is_loopback() || self.tls_cert.is_some() || self.behind_proxy) => {
                Err(Error::input(
                    "usage",
                    format!("at {}, tokens would cross the network unencrypted", self.listen),
                )
                .hint("add: --public-url https://HOST --tls-cert FILE --tls-key FILE")
                .hint("or, if a proxy does the TLS: --public-url https://HOST --behind-proxy"))
            }
            _ => Ok(()),
        }
    }
}

fn router(server: &Arc<Server>) -> Router {
    let mcp = crate::mcp::over_http();
    operations::routes()
        .merge(a2a::routes())
        .merge(clients::routes())
        .merge(page::guarded())
        .route("/v1/events", get(events::stream))
        .merge(workers::routes())
        .route("/metrics", get(metrics::show))
        .route("/openapi.json", get(async || reply(StatusCode::OK, &openapi())))
        .route("/mcp", any(async move |request: axum::extract::Request| mcp.handle(request).await))
        .fallback(operations::not_found)
        .method_not_allowed_fallback(operations::wrong_method)
        .layer(middleware::from_fn_with_state(server.clone(), guard::admit))
        // Probes have no token, and it tells them nothing else.
        .route("/health", get(health::show))
        .merge(a2a::cards())
        .merge(page::public(server))
        .layer(middleware::from_fn_with_state(server.clone(), metrics::count))
        .with_state(server.clone())
}

/// Dying at any moment is safe, but an effect that is cut off in mid-send would need an owner.
async fn finish_up(server: &Arc<Server>) {
    let started = Instant::now();
    server.limits.close();
    while started.elapsed() < LONGEST_FAREWELL {
        let engine = server.caller.engine.clone();
        let open = move || engine.read(|state| state.select::<Effect>(Select::Lists(Effect::OPEN)));
        let open = crate::asynchronous::blocking(open).await.unwrap_or_default();
        let is_busy =
            server.limits.is_busy() || open.iter().any(|one| one.progress.state == EffectState::Sending);
        // Also lets the last responses leave.
        tokio::time::sleep(Duration::from_millis(20)).await;
        if !is_busy {
            return;
        }
    }
}
