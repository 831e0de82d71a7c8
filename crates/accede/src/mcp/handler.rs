//! Answering an MCP client. All that knows rmcp's types is here.

use std::sync::Arc;
use std::time::{Duration, Instant};

use accede_core::records::UnitState;
use accede_core::{Error, Result, check_key, digest};
use accede_engine::view::UnitView;
use axum::http::request::Parts;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation, ListToolsResult,
    PaginatedRequestParams, ServerCapabilities, ServerConfig,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde::Deserialize;
use serde_json::{Value, json};

use super::patience::Unfinished;
use super::rounding::Rounded;
use super::tools::{INSTRUCTIONS, is_offered, tools};
use crate::http::Admitted;
use crate::ops::{Exit, Listing, Reply};
use crate::{Caller, text};

const PATIENCE: Duration = Duration::from_secs(45);
/// How long a call that did not ask to wait still gives the queue.
const MOMENT: Duration = Duration::from_millis(20);

#[derive(Clone)]
pub struct Handler {
    /// None over HTTP, where each request brings its own.
    caller: Option<Caller>,
    unfinished: Arc<Unfinished>,
    /// Stays empty over HTTP, where the guard refuses such a call.
    pub rounded: Rounded,
}

impl Handler {
    pub fn new(caller: Option<Caller>) -> Self {
        Self { caller, unfinished: Arc::default(), rounded: Rounded::default() }
    }

    async fn call(
        &self,
        listing: &'static Listing,
        mut request: Value,
        context: &RequestContext<RoleServer>,
    ) -> Result<Reply> {
        self.rounded.check(&json!(context.id))?;
        let (caller, started) = (self.caller(listing, &request, context)?, Instant::now());
        let moves_unit = ["submit", "status"].contains(&listing.name);
        let waits = moves_unit && request["wait"] == true;
        if waits {
            request["wait"] = false.into();
        }
        let reply = self.perform(&caller, listing, request, PATIENCE).await?.ok_or_else(still_running)?;
        let unit = UnitView::deserialize(&reply.response).ok().filter(|_| moves_unit);
        let Some(unit) = unit.filter(|unit| waits || is_moving(unit)) else { return Ok(reply) };

        // With no daemon, whoever asks does the queue's work.
        let (status, name) = (Listing::find("status")?, &unit.unit);
        let patience = if waits { PATIENCE.saturating_sub(started.elapsed()) } else { MOMENT };
        let mut reply =
            match self.perform(&caller, status, json!({"unit": name, "wait": true}), patience).await? {
                Some(reply) => reply,
                None if waits => self
                    .perform(&caller, status, json!({"unit": name}), PATIENCE)
                    .await?
                    .ok_or_else(still_running)?,
                None => reply,
            };
        let unit = UnitView::deserialize(&reply.response).ok();
        if let Some(unit) =
            unit.filter(|unit| waits && listing.name == "submit" && unit.state != UnitState::Queued)
        {
            reply.exit = Exit::of_unit(&unit);
        }
        Ok(reply)
    }

    async fn perform(
        &self,
        caller: &Caller,
        listing: &'static Listing,
        request: Value,
        patience: Duration,
    ) -> Result<Option<Reply>> {
        let (key, caller) = (digest(&(&caller.actor, listing.name, &request)), caller.clone());
        self.unfinished.wait(key, patience, move || listing.perform(&caller, request)).await
    }

    fn caller(
        &self,
        listing: &Listing,
        request: &Value,
        context: &RequestContext<RoleServer>,
    ) -> Result<Caller> {
        let Some(caller) = &self.caller else {
            let admitted =
                context.extensions.get::<Parts>().and_then(|head| head.extensions.get::<Admitted>());
            return Ok(admitted
                .ok_or_else(|| Error::failed("failed", "the call has lost its token"))?
                .caller
                .clone());
        };
        let is_verdict = listing.name == "review" && (request["accept"] == true || request["reject"] == true);
        if is_verdict && !caller.actor.is_agent() {
            return Err(Error::refused("unnamed-reviewer", "accede cannot tell this MCP client from the unit's author")
                .hint("give the verdict from your shell, with accede review; or start accede mcp with ACCEDE_AGENT set"));
        }
        let client = context.client_info().map(|client| client.name);
        Ok(caller.as_agent(client.as_deref().filter(|name| check_key("", name).is_ok()).unwrap_or("mcp")))
    }
}

fn is_moving(unit: &UnitView) -> bool {
    let is_unsent =
        |effect: &accede_engine::view::EffectView| !effect.state.is_finished() && effect.hints.is_empty();
    unit.state == UnitState::Queued
        || (unit.state == UnitState::Committed && unit.effects.iter().any(is_unsent))
}

fn still_running() -> Error {
    Error::refused("still-running", "this is taking a while, and goes on")
        .hint("repeat the same call to wait for it")
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("accede", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = serde_json::from_value(tools(self.caller.is_none()).into());
        tools
            .map(ListToolsResult::with_all_items)
            .map_err(|cause| ErrorData::internal_error(cause.to_string(), None))
    }

    async fn call_tool(
        &self,
        call: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let listing =
            Listing::find(&call.name).ok().filter(|listing| is_offered(listing, self.caller.is_none()));
        let listing = listing
            .ok_or_else(|| ErrorData::invalid_params(format!("there is no tool {:?}", call.name), None))?;
        let outcome = self.call(listing, call.arguments.unwrap_or_default().into(), &context).await;
        let (plain, is_error, structured) =
            match outcome.and_then(|reply| Ok((listing.text(&reply.response)?, reply))) {
                Ok((plain, reply)) => (plain, reply.exit != Exit::Done, Some(reply.response)),
                Err(error) => (text::error(&error), true, None),
            };
        let mut result = CallToolResult::success(vec![ContentBlock::text(plain)]);
        (result.is_error, result.structured_content) = (Some(is_error), structured);
        Ok(result.into())
    }
}
