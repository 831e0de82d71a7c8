//! Files as people and their editors really save them.

use accede_core::{Error, Manifest, Policy};
use accede_facts::Fact;
use accede_flow::Workflow;
use accede_workspace::items::{ItemFile, ItemState};
use serde_json::json;

const POLICY: &str = "[checks.tests]\nrun = '''\necho café\ntrue'''\npaths = ['src/**']\n";
const MANIFEST: &str =
    "intent: |\n  equip\n  the café\nproposed_effects:\n  - spend: launch\n    amount: 1200.50\n";
const WORKFLOW: &str =
    "name: book\nnodes:\n  first:\n    run: |\n      echo café\n      true\n    timeout: 30s\n";
const ITEM: &str = "# The café\n\n**Status:** blocked\n**Blocked on:** the API\n";
const FACT: &str = "---\ntype: policy\nown: [1]\n---\n# The café\n\nIt moved.\nTwice.\n";

#[test]
fn line_endings_marks_and_blank_lines_change_nothing() {
    let read = |save: fn(&str) -> String| {
        (
            Policy::parse("", save(POLICY).as_bytes()).unwrap().checks,
            Manifest::parse("", save(MANIFEST).as_bytes()).unwrap(),
            json!(Workflow::parse("", save(WORKFLOW).as_bytes()).unwrap().definition),
            ItemFile::parse(&save(ITEM)),
            Fact::parse(save(FACT).as_bytes()).unwrap(),
        )
    };
    let saves: [fn(&str) -> String; 5] = [
        |text| text.replace('\n', "\r\n"),
        |text| format!("\u{feff}{text}"),
        |text| text.trim_end().to_owned(),
        |text| format!("\n\n{text}\n \n"),
        // On a Mac, the key that types `#` is often still down for the space.
        |text| text.replace("# ", "#\u{a0}"),
    ];
    for save in saves {
        assert_eq!(read(save), read(str::to_owned));
    }
}

#[test]
fn yaml_keeps_what_only_looks_like_a_number_or_a_flag() {
    let text = "proposed_effects: [{ effect: ship, key: 007, args: { zip: 01234, country: NO, at: 12:30, count: 10 } }]";
    let manifest = Manifest::parse("", text.as_bytes()).unwrap();
    let call = manifest.calls().next().unwrap();
    assert_eq!(call.args, json!({"zip": "01234", "country": "NO", "at": "12:30", "count": 10}));
    assert_eq!(call.key.as_deref(), Some("007"));
}

#[test]
fn many_nodes_share_settings_by_an_alias() {
    let nodes: String = (0..200).map(|number| format!("  n{number}: {{ <<: *usual }}\n")).collect();
    let text = format!("name: a\nnodes:\n  first: &usual {{ run: 'true', retries: 2 }}\n{nodes}");
    assert_eq!(Workflow::parse("", text.as_bytes()).unwrap().definition.nodes[200].1.retries, 2);
}

#[test]
fn a_refusal_names_a_cause_that_is_hard_to_see() {
    let manifest = |text: &str| Manifest::parse("m", text.as_bytes()).unwrap_err();
    let policy = |text: &str| Policy::parse("p", text.as_bytes()).unwrap_err();
    let paths = |pattern: &str| policy(&POLICY.replace("src/**", pattern));
    let laughs: String =
        (1..12).map(|level| format!("&a{level} [{}],", format!("*a{},", level - 1).repeat(9))).collect();
    for (Error { message, hints, .. }, cause) in [
        (manifest("intent:\u{a0}a"), "no-break space"),
        (policy("\ntrunk\u{a0}= 'main'"), "no-break space"),
        (policy("trunk = “main”"), "curly quotes"),
        (policy("```toml\ntrunk = 'main'\n```"), "code fence"),
        (manifest("```yaml\nintent: a\n```"), "code fence"),
        (manifest("acceptance: tests"), "m:1: expected a list"),
        (manifest("i\0n\0"), "save it as UTF-8"),
        (manifest("proposed_effects:\n- spend: a\n  amount: 1,200"), "not an amount"),
        (manifest(&format!("proposed_effects: [{{ set: a, to: [&a0 b, {laughs}] }}]")), "alias"),
        (policy("[workspace]\nports = 256"), "from 0 to 255"),
        (paths("src/** "), "space"),
        (paths("src/./lib"), "`.`"),
        (paths(&("{a,".repeat(200) + &"}".repeat(200))), "32 braces"),
    ] {
        assert!(format!("{message} {hints:?}").contains(cause), "{cause}: {message} {hints:?}");
    }
}

#[test]
fn an_item_is_open_only_if_a_reader_would_see_it_so() {
    for (text, state) in [
        ("**Status:** `Open` (was blocked)", ItemState::Open),
        ("**Status:** ~~blocked~~ open", ItemState::Open),
        ("**Status:** ~~open~~ done", ItemState::Unknown),
        ("**Status:** open | blocked | refused", ItemState::Unknown),
        ("**Status:** open → blocked", ItemState::Unknown),
        ("<!--\n**Status:** open\n-->", ItemState::Unknown),
        ("<!-- a note -->\n**Status:** open", ItemState::Open),
        ("**Status:** refused\n~~~\n```\n**Status:** open\n~~~", ItemState::Refused),
        ("- so:\n  ```\n  **Status:** open\n  ```\n**Status:** blocked", ItemState::Blocked),
        ("```a``` is code\n**Status:** open", ItemState::Open),
    ] {
        assert_eq!(ItemFile::parse(text).state, state, "{text}");
    }
    let utf16: String = ITEM.chars().flat_map(|letter| [letter, '\0']).collect();
    assert!(ItemFile::parse(&utf16).reason.unwrap().contains("UTF-8"));
}
