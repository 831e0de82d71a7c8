//! A ledger and a fact store of each stored format open whole, and work goes on from them. `make.sh` made them.

use std::fs;
use std::path::{Path, PathBuf};

use accede_testkit::Postgres;
use serde_json::Value;

use crate::sandbox::{Sandbox, Shell};

fn formats() -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli/stored");
    let entries = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let formats: Vec<_> = entries.filter(|path| path.is_dir()).collect();
    assert!(!formats.is_empty());
    formats
}

fn restore(format: &Path) -> Sandbox {
    let sandbox = Sandbox::folder(&[]);
    let (owner, bundle) = (sandbox.owner(), format.join("repository.bundle"));
    owner.git(&["init", "--quiet"]);
    owner.git(&["fetch", "--quiet", "--update-head-ok", bundle.to_str().unwrap(), "refs/*:refs/*"]);
    owner.git(&["reset", "--quiet", "--hard"]);
    fs::create_dir(sandbox.project.join(".git/accede")).unwrap();
    fs::copy(format.join("ledger.db"), sandbox.project.join(".git/accede/ledger.db")).unwrap();
    // It was stored in the middle of a landing.
    assert_eq!(sandbox.on_trunk("last.txt"), None);
    sandbox
}

/// All that was said then is said now. A later release may say more, and may word its advice anew.
fn require_within(then: &Value, now: &Value, place: &str) {
    match (then, now) {
        (Value::Object(fields), Value::Object(_)) => {
            for (name, field) in fields.iter().filter(|(name, _)| *name != "hints") {
                require_within(field, &now[name], &format!("{place}.{name}"));
            }
        }
        (Value::Array(then), Value::Array(now)) if then.len() == now.len() => {
            // Facts of equal rank come in the order in which they were indexed.
            for (item, same_place) in then.iter().zip(now) {
                let same_id = now.iter().find(|other| place.ends_with(".facts") && other["id"] == item["id"]);
                require_within(item, same_id.unwrap_or(same_place), &format!("{place}[]"));
            }
        }
        _ => assert_eq!(now, then, "{place}; if this format is not yet released, run stored/make.sh"),
    }
}

fn require_whole(format: &Path, sandbox: &Sandbox, owner: &Shell) {
    assert_eq!(owner.ok(&["log", "--verify"])["verified"], true);
    owner.accede(&["land"]);
    assert_eq!(sandbox.on_trunk("last.txt").unwrap(), "last\n");

    for line in fs::read_to_string(format.join("answers.jsonl")).unwrap().lines() {
        let noted: Value = serde_json::from_str(line).unwrap();
        let question = noted["question"].as_str().unwrap();
        require_within(&noted["answer"], &owner.ok(&Vec::from_iter(question.split(' '))), question);
    }

    let coder = owner.clone().with("ACCEDE_AGENT", "coder");
    let replay = coder.ok(&["effect", "run", "order", "--args", r#"{"id": "L-17", "amount": 120.5}"#]);
    assert_eq!(replay["result"]["id"], 7);
    let waiting = owner.ok(&["flow", "show", "waiting"]);
    owner.ok(&["approve", waiting["nodes"]["confirm"]["units"][0].as_str().unwrap()]);
    assert_eq!(owner.ok(&["flow", "resume", "waiting"])["state"], "done");
    assert_eq!(owner.ok(&["budget", "show", "launch"])["spent"], "690.5");
    assert_eq!(owner.ok(&["fact", "learn", "--title", "Regions differ"])["sources"], 2);
    assert_eq!(owner.ok(&["log", "--verify"])["verified"], true);
}

#[test]
fn each_opens_in_sqlite() {
    for format in formats() {
        let sandbox = restore(&format);
        require_whole(&format, &sandbox, &sandbox.owner());
    }
}

#[test]
fn each_moves_to_postgresql() {
    for format in formats() {
        let (sandbox, url) = (restore(&format), Postgres::shared().new_database());
        sandbox.owner().ok(&["ledger", "move", &url]);
        require_whole(&format, &sandbox, &sandbox.owner().with("ACCEDE_DATABASE", &url));
    }
}
