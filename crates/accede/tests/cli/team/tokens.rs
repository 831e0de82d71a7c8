//! Every operation and every other path, against each kind of token.

use std::collections::BTreeSet;

use accede::ops::{CATALOGUE, Listing};
use serde_json::{Value, json};

use crate::sandbox::Sandbox;
use crate::server::Served;

/// The columns: no token, and an agent's, a worker's, a person's and an owner's.
/// `y` is let in, whatever the verdict. `-` is refused for who it is. `x` finds no such path.
const TABLE: &[(&str, &str)] = &[
    (
        "- y - y y",
        "task new, start, submit, land, status, update, check, review, waive, observed, withdraw, log, jobs, \
         inbox, unit list, unit queue, unit clashes, budget list, budget history, POST /whoami, \
         budget show, budget charge, budget settle, value set, value get, grant revoke, grant list, \
         approval list, effect run, effect list, effect show, effect begin, effect finish, effect keep, \
         effect drop, mcp record, record unit, record run, record bypass, fact learn, fact recall, \
         fact explain, fact update, fact retract, fact subsume, fact review, fact sync, fact promote, \
         fact status, flow check, flow run, flow resume, flow cancel, flow list, flow show, flow verify, \
         POST /v1/client/actor, POST /v1/client/state, POST /v1/client/upload, GET /v1/events?after=x, \
         GET /metrics, GET /openapi.json, POST /mcp, POST /a2a/none",
    ),
    (
        "- - - - y",
        // A holder may pass on part of a grant, but this request has no `from`.
        "grant add, approve, budget set, approval issue, approval revoke, effect resolve, token issue, token revoke, token list",
    ),
    (
        "- - y - -",
        "POST /v1/worker/take, POST /v1/worker/objects, POST /v1/worker/progress, POST /v1/worker/answer, \
         POST /v1/worker/leave",
    ),
    (
        "- x - x x",
        "init, setup, retire, ledger move, doctor, item list, item claim, item release, item add, item block, \
         item refuse, item reopen, tree release, tree warn, guards install, guards remove, guards pre-receive, \
         fact import, fact embed, fact reindex, fact autosync",
    ),
    ("- - - y y", "POST /login"),
    ("y y y y y", "GET /health, GET /"),
];

/// The least that a schema takes, so that the call gets as far as asking who makes it.
fn least(schema: &Value, root: &Value) -> Value {
    if let Some(pointer) = schema["$ref"].as_str() {
        return least(root.pointer(&pointer[1..]).unwrap(), root);
    }
    match schema["type"].as_str() {
        Some("object") => {
            let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
            required.map(|field| (field, least(&schema["properties"][field], root))).collect()
        }
        Some("array") => json!([]),
        Some("integer") => json!(1),
        _ if schema["format"] == "date-time" => json!("2030-01-01T00:00:00Z"),
        _ => json!("1"),
    }
}

#[test]
fn each_kind_of_token_gets_exactly_its_operations() {
    let sandbox = Sandbox::repository(&[("accede.toml", "owners = ['owner']\n")]);
    let served = Served::start(&sandbox, &[]);
    let holders = [("bot", "--agent"), ("rig", "--worker"), ("guest", "--person"), ("owner", "--person")];
    let tokens = [vec![String::new()], holders.map(|(name, kind)| served.token(name, kind)).into()].concat();
    let mut wrong = Vec::new();
    let mut unlisted: BTreeSet<&str> = CATALOGUE.iter().map(|listing| listing.name).collect();
    for (expected, name) in
        TABLE.iter().flat_map(|(row, names)| names.split(", ").map(move |name| (row, name)))
    {
        let (line, body) = match unlisted.remove(name) {
            true => {
                let mut generator = Default::default();
                let mut schema = (Listing::find(name).unwrap().request)(&mut generator).to_value();
                schema["$defs"] = generator.take_definitions(false).into();
                (format!("POST /v1/{}", name.replace(' ', "/")), least(&schema, &schema).to_string())
            }
            false => (name.to_owned(), String::new()),
        };
        let outcome = |token: &String| match served.send(&line, token, &body) {
            (401 | 403, _) => "-",
            (404, answer) if answer.contains("not-served") || answer.contains("no-operation") => "x",
            (_, answer) if !body.is_empty() && answer.contains("not a request") => panic!("{name}: {answer}"),
            _ => "y",
        };
        let found = tokens.iter().map(outcome).collect::<Vec<_>>().join(" ");
        wrong.extend((found != *expected).then_some((name, found)));
    }
    assert!(wrong.is_empty(), "{wrong:#?}");
    assert!(unlisted.is_empty(), "decide who may call these, and add them to the table: {unlisted:?}");
    sandbox.verify();
}
