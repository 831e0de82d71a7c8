//! What is generated from the code cannot drift from it. `UPDATE_DOCS=1` rewrites it all.

mod commands;
mod files;

use accede::ops::{Access, CATALOGUE};
use serde_json::Value;

use crate::manual::checkout;

const MARK: &str = "<!-- generated -->\n";
const REGENERATE: &str = "UPDATE_DOCS=1 cargo test --workspace --test cli references";

/// `path` starts at the top of the checkout.
fn keep_current(path: &str, wanted: &str) {
    let file = checkout().join(path);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&file, wanted).unwrap();
    }
    let is_current = std::fs::read_to_string(file).is_ok_and(|written| written == wanted);
    assert!(is_current, "{path} is out of date. Regenerate it: {REGENERATE}");
}

/// Compares the end of a page, from its mark on.
fn check(page: &str, header: &str, rows: impl Iterator<Item = [String; 4]>) {
    let path = format!("docs/{page}");
    let text = std::fs::read_to_string(checkout().join(&path)).unwrap();
    let mut wanted =
        format!("{}{MARK}{header}\n| --- | --- | --- | --- |\n", text.split_once(MARK).unwrap().0);
    wanted.extend(rows.map(|row| format!("| {} |\n", row.map(|cell| cell.replace('|', "\\|")).join(" | "))));
    keep_current(&path, &wanted);
}

/// A request's fields, the required ones in bold.
fn fields(schema: &Value) -> String {
    let is_required =
        |name: &str| schema["required"].as_array().is_some_and(|names| names.contains(&name.into()));
    let names = schema["properties"].as_object().into_iter().flat_map(|fields| fields.keys());
    let mut names: Vec<_> = names
        .map(|name| if is_required(name) { format!("**`{name}`**") } else { format!("`{name}`") })
        .collect();
    names.sort();
    names.join(", ")
}

#[test]
fn the_http_page_lists_every_served_operation() {
    let rows = CATALOGUE.iter().filter(|listing| listing.is_served).map(|listing| {
        let schema = (listing.request)(&mut Default::default()).to_value();
        let who = if listing.access == Access::Owner { "an owner" } else { "any token" };
        [
            format!("`/v1/{}`", listing.name.replace(' ', "/")),
            who.into(),
            fields(&schema),
            listing.description(),
        ]
    });
    check("http.md", "| POST | who | fields | what it does |", rows);
}

#[test]
fn the_mcp_page_lists_every_tool() {
    let rows = accede::mcp::tools(false).into_iter().map(|tool| {
        let hints = tool["annotations"].as_object().unwrap().iter().filter(|(_, holds)| **holds == true);
        let mut hints: Vec<_> = hints.map(|(name, _)| name.trim_end_matches("Hint")).collect();
        hints.sort_unstable();
        let [name, description] = ["name", "description"].map(|key| tool[key].as_str().unwrap());
        [format!("`{name}`"), hints.join(", "), fields(&tool["inputSchema"]), description.into()]
    });
    check("mcp.md", "| tool | annotations | arguments | what it does |", rows);
}

#[test]
fn every_reference_in_the_openapi_document_resolves() {
    let document = accede::http::openapi();
    let text = document.to_string();
    let targets: Vec<_> =
        text.split("\"$ref\":\"#").skip(1).map(|rest| rest.split('"').next().unwrap()).collect();
    assert!(!targets.is_empty());
    for target in targets {
        assert!(document.pointer(target).is_some(), "{target}");
    }
}
