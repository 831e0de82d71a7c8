//! `accede mcp`: the catalogue's tools for an MCP client, and a proxy in front of any other server's.

mod handler;
mod patience;
mod proxy;
mod rounding;
mod tools;

use std::sync::Arc;

use accede_core::{Context, Result};
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};

use crate::Caller;
use handler::Handler;
pub(crate) use proxy::Proxy;
pub use tools::tools;

/// Serves one client until its input ends, and then finishes the work that it began.
pub(crate) fn over_stdio(caller: Caller) -> Result<()> {
    crate::asynchronous::runtime()?.block_on(async {
        let (handler, (input, output)) = (Handler::new(Some(caller)), rmcp::transport::io::stdio_pipes());
        let input = handler.rounded.watch(input);
        match handler.serve((input, output)).await {
            Ok(service) => service.waiting().await.map(drop).context("serve MCP"),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(error).context("begin the MCP session"),
        }
    })
}

/// It keeps no sessions, so any of several servers can take any call. The server's guard has seen each first.
pub(crate) fn over_http() -> StreamableHttpService<Handler, NeverSessionManager> {
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(true)
        .disable_allowed_hosts();
    let handler = Handler::new(None);
    StreamableHttpService::new(move || Ok(handler.clone()), Arc::default(), config)
}
