use accede_core::state::Record;
use accede_core::{Error, Event, Result, check_key};
use serde::{Deserialize, Serialize};

use super::record::Noted;
use super::{Access, Operation, request};
use crate::Caller;

pub const MOST_READS: usize = 1000;

request! {
    /// Log calls of an MCP server's read-only tools. The proxy does this.
    pub struct McpRecord {
        pub server: String,
        /// Each a tool's name and the start of its arguments
        pub calls: Vec<String>,
        /// The unit that they were made for
        #[arg(long)]
        pub unit: Option<String>,
    }
}

/// The state keeps only a server's latest. The log keeps all.
#[derive(Serialize, Deserialize)]
struct ToolReads(McpRecord);

impl Record for ToolReads {
    const TABLE: &'static str = "tool-reads";

    fn key(&self) -> String {
        self.0.server.clone()
    }
}

impl Operation for McpRecord {
    const NAME: &'static str = "mcp record";
    const ACCESS: Access = Access::Write;
    type Response = Noted;

    fn run(&self, caller: &Caller) -> Result<Noted> {
        if self.calls.len() > MOST_READS {
            return Err(Error::input("too-many", format!("one entry holds at most {MOST_READS} calls")));
        }
        self.calls
            .iter()
            .chain([&self.server])
            .chain(&self.unit)
            .try_for_each(|text| check_key("a name or a call", text))?;
        Ok(Noted { entry: caller.engine.ledger.log(&caller.actor, Event::record(&ToolReads(self.clone())))? })
    }
}
