//! Codex's list of MCP servers. A table can be added at the end of a TOML file, and nothing else touched.

use accede_core::Result;
use accede_core::source::Source;
use serde_json::Value;

use super::draft::{Draft, unusable};
use super::{SERVER_ADDED, SERVER_KEPT, SERVER_REMOVED};

/// Codex hands a server only the variables that it is told to.
const SERVER: &str = r#"[mcp_servers.accede]
command = "accede"
args = ["mcp"]
env_vars = ["ACCEDE_AGENT", "ACCEDE_SERVER", "ACCEDE_TOKEN"]
"#;

fn server_in(name: &str, text: &str) -> Result<Value> {
    Ok(Source::new(name, "bad-settings", text.as_bytes())?.toml::<Value>()?["mcp_servers"]["accede"].clone())
}

fn newline(draft: &Draft) -> &'static str {
    if draft.text.contains("\r\n") { "\r\n" } else { "\n" }
}

pub fn add_server(draft: &mut Draft) -> Result<()> {
    if server_in(draft.name, &draft.text)?.is_null() {
        let gap = if draft.text.is_empty() { "" } else { "\n" };
        draft.text += &format!("{gap}{SERVER}").replace('\n', newline(draft));
        server_in(draft.name, &draft.text).map_err(|_| {
            unusable(draft.name, "`mcp_servers` must be written as [mcp_servers.NAME] tables")
        })?;
        draft.changes.push(SERVER_ADDED.to_owned());
    }
    Ok(())
}

pub fn remove_server(draft: &mut Draft) -> Result<()> {
    let (server, table) = (server_in(draft.name, &draft.text)?, SERVER.replace('\n', newline(draft)));
    match draft.text.split_once(&table) {
        Some((before, after)) if server == server_in(draft.name, SERVER)? => {
            let is_gap = after.is_empty() || before.ends_with(&newline(draft).repeat(2));
            let before = before.strip_suffix(newline(draft)).filter(|_| is_gap).unwrap_or(before);
            draft.text = format!("{before}{after}");
            draft.changes.push(SERVER_REMOVED.to_owned());
        }
        _ if server.is_null() => {}
        _ => draft.changes.push(SERVER_KEPT.to_owned()),
    }
    Ok(())
}
