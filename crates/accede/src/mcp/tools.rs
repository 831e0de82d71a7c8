//! The catalogue's tools, as MCP describes them.

use schemars::generate::SchemaSettings;
use schemars::{Schema, SchemaGenerator};
use serde_json::{Value, json};

use crate::ops::{Access, CATALOGUE, Listing};

pub const INSTRUCTIONS: &str = "\
accede decides which of several agents' work becomes real: code, spending and outside actions.
1. `start` a unit, and edit only in the `workspace` that it gives you.
2. `submit` it, with `commit` set to a message and `wait` true.
3. While it is `queued`, call `status` with `wait` true. `committed` is done. `held` waits for someone else.
   `returned` needs you: read the findings, `update`, repair, and `submit` again.
Always name the unit. Where a hint says `accede budget show NAME`, use the tool `budget_show`, and so on.";

/// Tools that can only add: they overwrite nothing, and make nothing real.
const ADDITIVE: [&str; 3] = ["start", "task new", "fact learn"];
/// Tools that write, and whose repetition is a replay.
const REPLAYED: [&str; 4] = ["effect run", "start", "task new", "withdraw"];
/// Tools that may send effects, or use a remote.
const OPEN_WORLD: [&str; 9] =
    ["flow run", "submit", "status", "effect run", "review", "start", "update", "fact sync", "fact promote"];

/// What `tools/list` gives. A server leaves out those that work on the caller's own files.
pub fn tools(served_only: bool) -> Vec<Value> {
    CATALOGUE.iter().filter(|listing| is_offered(listing, served_only)).map(describe).collect()
}

pub fn is_offered(listing: &Listing, served_only: bool) -> bool {
    listing.is_tool && (listing.is_served || !served_only)
}

fn describe(listing: &Listing) -> Value {
    let name = listing.name;
    // `status` moves a queued unit on and `check` runs the project's checks, so neither only reads.
    let only_reads = listing.access == Access::Read && !["status", "check"].contains(&name);
    json!({
        "name": listing.identifier(),
        "description": listing.description(),
        "inputSchema": schema(listing.request),
        "outputSchema": schema(listing.response),
        "annotations": {
            "readOnlyHint": only_reads,
            "destructiveHint": listing.access != Access::Read && !ADDITIVE.contains(&name),
            "idempotentHint": listing.access == Access::Read || REPLAYED.contains(&name),
            "openWorldHint": OPEN_WORLD.contains(&name),
        },
    })
}

/// With nothing left to look up, since several clients do not follow `$ref`.
fn schema(make: fn(&mut SchemaGenerator) -> Schema) -> Value {
    let mut generator =
        SchemaSettings::draft2020_12().with(|settings| settings.inline_subschemas = true).into_generator();
    let mut schema = make(&mut generator);
    schema.remove("description");
    schema.insert("type".to_owned(), "object".into());
    let recursive = generator.take_definitions(true);
    if !recursive.is_empty() {
        schema.insert("$defs".to_owned(), recursive.into());
    }
    schema.to_value()
}
