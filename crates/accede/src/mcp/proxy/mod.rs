//! `accede mcp proxy`: any MCP server, behind the commit.
//!
//! It relays messages instead of holding a session, so the client and the server agree on a revision
//! and on capabilities as if it were not there. Only `tools/call` and `tools/list` are looked into.

mod effects;
mod gate;
mod reads;
mod wire;

use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::sync::mpsc;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use accede_core::policy::{OWN_SECRETS, UNLISTED_SERVER};
use accede_core::{Error, Result, check_key};
use accede_engine::process::Process;
use serde_json::Value;

use crate::Caller;
use gate::{Gate, Route};
use wire::Wire;

/// The protocol's other methods, none of which changes anything. A method of a server's own might.
const HARMLESS: [&str; 11] = [
    "initialize",
    "ping",
    "server",
    "resources",
    "prompts",
    "completion",
    "logging",
    "subscriptions",
    "tasks",
    "skills",
    "notifications",
];
const GRACE: Duration = Duration::from_secs(2);

/// Put an MCP server behind the commit: its read-only tools pass through, and all others become effects.
#[derive(clap::Args)]
pub struct Proxy {
    /// The policy's table for it, under `mcp`. Its tool T is the effect NAME.T.
    #[arg(long, default_value = UNLISTED_SERVER)]
    name: String,
    /// The unit that the calls are made for
    #[arg(long, env = "ACCEDE_UNIT")]
    unit: Option<String>,
    /// The command that runs the server; by default, the policy's
    #[arg(last = true, value_name = "SERVER")]
    command: Vec<String>,
}

/// What the proxy's threads share.
struct Relay {
    options: Proxy,
    /// Known from the client's first message.
    caller: OnceLock<Caller>,
    anonymous: Caller,
    wire: Wire,
    gate: Gate,
    reads: reads::Reads,
    calls: effects::Calls,
}

enum Gone {
    Client,
    Server,
}

impl Proxy {
    /// Relays until either side has gone, and then records how every call ended.
    pub(crate) fn run(self, caller: Caller) -> Result<()> {
        let policy = caller.engine.rules()?.policy;
        let process = match (&policy.mcp_server(&self.name)?.command, self.command.is_empty()) {
            (_, false) => Process::program(&self.command, &caller.directory),
            (Some(command), true) => Process::shell(command, &caller.engine.project.root),
            (None, true) => {
                return Err(Error::input("usage", "which server?")
                    .hint("accede mcp proxy -- COMMAND…, or --name one that has a `command`"));
            }
        };
        let (server, input, output) = process.without(OWN_SECRETS).converse(Stdio::inherit())?;
        let (wire, gate) = (Wire::new(input), Gate::new(policy));
        let (reads, calls) = Default::default();
        let relay = Arc::new(Relay {
            options: self,
            caller: <_>::default(),
            anonymous: caller,
            wire,
            gate,
            reads,
            calls,
        });

        let (gone, first_gone) = mpsc::channel();
        let (from_client, client_gone) = (relay.clone(), gone.clone());
        std::thread::spawn(move || {
            lines(std::io::stdin().lock()).for_each(|line| from_client.hear_client(&line));
            client_gone.send(Gone::Client)
        });
        let from_server = relay.clone();
        std::thread::spawn(move || {
            lines(BufReader::new(output)).for_each(|line| from_server.hear_server(line));
            from_server.wire.lose_server();
            gone.send(Gone::Server)
        });
        let recorder = relay.clone();
        std::thread::spawn(move || recorder.keep_recording());

        let first = first_gone.recv();
        relay.finish_calls();
        relay.wire.hang_up();
        if matches!(first, Ok(Gone::Client)) {
            // Reads may still be on their way back.
            let _ = first_gone.recv_timeout(GRACE);
        }
        relay.record_reads();
        server.end(GRACE);
        match first {
            Ok(Gone::Client) => Ok(()),
            _ => Err(Error::failed("server-stopped", "the proxied server has stopped")),
        }
    }
}

impl Relay {
    fn caller(&self) -> &Caller {
        self.caller.get_or_init(|| self.anonymous.as_agent("mcp"))
    }

    fn hear_client(self: &Arc<Self>, line: &[u8]) {
        // What goes on is this value, not the line, so the server cannot read into it what accede did not.
        let message = match serde_json::from_slice::<Value>(line) {
            Ok(message) if message.is_object() => message,
            Ok(_) => {
                return self.wire.refuse(
                    &Value::Null,
                    -32600,
                    "a message is one object; batches are not taken",
                );
            }
            Err(cause) => {
                return self.wire.refuse(&Value::Null, -32700, &format!("this is not JSON: {cause}"));
            }
        };
        let (id, params) = (&message["id"], &message["params"]);
        if let (Some("tools/call"), Err(error)) =
            (message["method"].as_str(), accede_core::check_numbers(line))
        {
            return self.wire.refuse(id, -32602, &crate::text::error(&error));
        }
        let client = params["clientInfo"]["name"]
            .as_str()
            .or(params["_meta"]["io.modelcontextprotocol/clientInfo"]["name"].as_str());
        if let Some(name) = client.filter(|name| check_key("", name).is_ok()) {
            self.caller.get_or_init(|| self.anonymous.as_agent(name));
        }
        match message.get("method").map(|method| method.as_str().unwrap_or_default()) {
            Some("tools/call") => return self.call_tool(message),
            Some("tools/list") => self.gate.expect_list(id),
            Some(method) if !HARMLESS.contains(&method.split('/').next().unwrap_or_default()) => {
                if !id.is_null() {
                    self.wire.refuse(id, -32601, "accede cannot tell whether this method changes anything");
                }
                return;
            }
            _ => {}
        }
        self.wire.tell_server(&message);
    }

    fn call_tool(self: &Arc<Self>, message: Value) {
        let Some(tool) = message["params"]["name"].as_str().filter(|_| !message["id"].is_null()) else {
            return self.wire.refuse(&message["id"], -32602, "a call needs an id and the name of a tool");
        };
        match self.route(tool) {
            Ok(Route::Read) => {
                self.wire.tell_server(&message);
                self.reads.note(tool, &message["params"]["arguments"]);
            }
            route => self.start_call(route, message),
        }
    }

    fn hear_server(&self, line: Vec<u8>) {
        if let Some(line) = self.wire.deliver(line) {
            self.wire.relay_to_client(self.amend_list(&line).unwrap_or(line));
        }
    }
}

fn lines(reader: impl BufRead) -> impl Iterator<Item = Vec<u8>> {
    reader.split(b'\n').map_while(Result::ok).filter(|line| !line.trim_ascii().is_empty())
}
