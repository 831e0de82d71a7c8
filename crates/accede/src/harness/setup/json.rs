//! Adding to JSON settings and taking away again, with the user's order, layout and comments kept.

use accede_core::{Error, Result};
use jsonc_parser::cst::{CstArray, CstNode, CstObject, CstRootNode};
use jsonc_parser::{ParseOptions, json};

use super::draft::{Draft, unusable};
use super::layout::{HOOK_COMMAND, is_exclusive};
use super::{SERVER_ADDED, SERVER_KEPT, SERVER_REMOVED};
use crate::harness::Harness;

const SERVERS: &str = "mcpServers";

fn edit(draft: &mut Draft, change: impl FnOnce(&CstObject, &mut Draft) -> Result<()>) -> Result<()> {
    let options = ParseOptions {
        allow_loose_object_property_names: false,
        allow_missing_commas: false,
        allow_single_quoted_strings: false,
        ..ParseOptions::default()
    };
    let text = if draft.text.trim().is_empty() { "{}\n" } else { &draft.text };
    let root = CstRootNode::parse(text, &options).map_err(|cause| unusable(draft.name, cause))?;
    let before = root.to_string();
    let top = root.object_value_or_create().ok_or_else(|| unusable(draft.name, "it is not a JSON object"))?;
    change(&top, draft)?;
    let after = root.to_string();
    if after != before {
        let is_bare = after.split_whitespace().collect::<String>() == "{}";
        draft.text = if is_bare && draft.can_vanish() { String::new() } else { after };
    }
    Ok(())
}

fn misshapen(draft: &Draft, key: &str, shape: &str) -> Error {
    unusable(draft.name, format!("{key:?} is not {shape}"))
}

pub fn add_server(draft: &mut Draft) -> Result<()> {
    edit(draft, |top, draft| {
        let servers =
            top.object_value_or_create(SERVERS).ok_or_else(|| misshapen(draft, SERVERS, "an object"))?;
        if servers.get("accede").is_none() {
            servers.append("accede", json!({"command": "accede", "args": ["mcp"]}));
            draft.changes.push(SERVER_ADDED.to_owned());
        }
        Ok(())
    })
}

pub fn remove_server(draft: &mut Draft) -> Result<()> {
    edit(draft, |top, draft| {
        let Some(server) = top.object_value(SERVERS).and_then(|servers| servers.get("accede")) else {
            return Ok(());
        };
        if server.to_serde_value() != Some(serde_json::json!({"command": "accede", "args": ["mcp"]})) {
            draft.changes.push(SERVER_KEPT.to_owned());
            return Ok(());
        }
        server.remove();
        remove_if_empty(top, SERVERS);
        draft.changes.push(SERVER_REMOVED.to_owned());
        Ok(())
    })
}

pub fn add_hooks(draft: &mut Draft, harness: Harness) -> Result<()> {
    edit(draft, |top, draft| {
        if harness.versions_its_hooks() && top.get("version").is_none() {
            top.insert(0, "version", json!(1));
        }
        let hooks =
            top.object_value_or_create("hooks").ok_or_else(|| misshapen(draft, "hooks", "an object"))?;
        let is_theirs = |list: CstArray| list.elements().iter().any(|entry| !holds_ours(entry));
        let makes_worktrees = hooks.array_value("WorktreeCreate").is_some_and(is_theirs);
        let mut added = Vec::new();
        for &(event, matcher) in harness.layout().events {
            if makes_worktrees && is_exclusive(event) {
                continue;
            }
            let list = hooks.array_value_or_create(event).ok_or_else(|| misshapen(draft, event, "a list"))?;
            if !list.elements().iter().any(holds_ours) {
                list.append(harness.hook_entry(event, matcher));
                added.push(event);
            }
        }
        if !added.is_empty() {
            draft.changes.push(format!("added hooks for {}", added.join(", ")));
            draft
                .changes
                .extend(makes_worktrees.then(|| "left worktrees to your own WorktreeCreate hook".to_owned()));
        }
        Ok(())
    })
}

pub fn remove_hooks(draft: &mut Draft, harness: Harness) -> Result<()> {
    edit(draft, |top, draft| {
        let Some(hooks) = top.object_value("hooks") else { return Ok(()) };
        let mut removed = Vec::new();
        for event in hooks.properties().iter().filter_map(|event| event.decoded_name()) {
            if hooks.array_value(&event).is_some_and(|list| remove_ours(&list)) {
                remove_if_empty(&hooks, &event);
                removed.push(event);
            }
        }
        if removed.is_empty() {
            return Ok(());
        }
        remove_if_empty(top, "hooks");
        if harness.versions_its_hooks() && top.properties().len() == 1 {
            top.get("version").into_iter().for_each(|version| version.remove());
        }
        draft.changes.push(format!("removed hooks for {}", removed.join(", ")));
        Ok(())
    })
}

/// Whether a hook, or any in a group of them, runs accede's.
fn holds_ours(entry: &CstNode) -> bool {
    let is_ours = |hook: &serde_json::Value| {
        ["command", "bash"]
            .iter()
            .any(|key| hook[key].as_str().is_some_and(|run| run.starts_with(HOOK_COMMAND)))
    };
    let entry = entry.to_serde_value().unwrap_or_default();
    is_ours(&entry) || entry["hooks"].as_array().is_some_and(|group| group.iter().any(is_ours))
}

/// Says whether there was any. A group stays if the user has put hooks of their own in it.
fn remove_ours(list: &CstArray) -> bool {
    let ours: Vec<CstNode> = list.elements().into_iter().filter(holds_ours).collect();
    for entry in &ours {
        match entry.as_object().and_then(|group| group.array_value("hooks")) {
            Some(group) if !group.elements().iter().all(holds_ours) => drop(remove_ours(&group)),
            _ => entry.clone().remove(),
        }
    }
    !ours.is_empty()
}

/// One that holds a comment is not empty.
fn remove_if_empty(parent: &CstObject, key: &str) {
    let is_empty = |value: CstNode| {
        value.children().iter().all(|node| node.is_token() || node.is_whitespace() || node.is_newline())
    };
    if let Some(property) = parent.get(key).filter(|property| property.value().is_some_and(is_empty)) {
        property.remove();
    }
}

pub fn has_hooks(draft: &Draft) -> bool {
    draft.text.contains(HOOK_COMMAND)
}
