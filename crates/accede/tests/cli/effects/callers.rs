//! Effects that the caller's own code performs.

use std::time::Duration;

use super::*;

fn begin(shop: &Shop, id: u32) -> Outcome {
    shop.agent("kit").accede(&["effect", "begin", "own", "--args", &json!({"id": id}).to_string()])
}

fn finish(shell: &Shell, begun: &Outcome, words: &[&str]) -> Outcome {
    let (id, attempt) = (text(&begun.json["id"]), begun.json["attempt"].to_string());
    shell.accede(&[&["effect", "finish", id, "--attempt", &attempt], words].concat())
}

fn shop(caller: &str) -> Shop {
    let spends = "spends = { budget = 'launch', amount = 100 }\n";
    Shop::folder(&[ANYTHING, "[effects.own]\n", caller, spends, UNASKED])
}

#[test]
fn only_the_first_call_performs_it_and_a_failure_costs_nothing() {
    let shop = shop("caller = true\n");
    let begun = begin(&shop, 1);
    assert_eq!(finish(&shop.agent("lou"), &begun, &[]).json["error"]["code"], "not-begun");
    assert_eq!(result(&finish(&shop.agent("kit"), &begun, &["--result", "7"])), "done");
    let replay = begin(&shop, 1).json;
    assert_eq!((&replay["attempt"], &replay["result"]), (&Value::Null, &json!(7)));
    assert_eq!(result(&finish(&shop.agent("kit"), &begin(&shop, 2), &["--failed", "no"])), "failed");
    assert_eq!(shop.spent(), "100");
    shop.verify();
}

#[test]
fn a_caller_that_died_is_not_let_in_again_and_a_late_success_counts() {
    let shop = shop("caller = true\ntimeout = '50ms'\n");
    let begun = begin(&shop, 1);
    let again = begin(&shop, 1);
    assert_eq!((again.code, &again.json["attempt"]), (4, &Value::Null));
    assert_eq!(result(&finish(&shop.agent("kit"), &begun, &[])), "done");
    shop.verify();
}

#[test]
fn a_deserted_effect_goes_to_an_owner_and_its_caller_can_still_settle_it() {
    let shop = shop("caller = { idempotent = true }\ntimeout = '50ms'\n");
    let first = begin(&shop, 1);
    shop.owner().accede(&["land"]);
    std::thread::sleep(Duration::from_millis(100));
    shop.owner().exits(4, &["land"]);
    let second = begin(&shop, 1);
    assert_eq!(second.json["attempt"], 2);
    assert_eq!(second.json["idempotency_key"], first.json["idempotency_key"]);
    assert_eq!(result(&finish(&shop.agent("kit"), &second, &[])), "done");
    shop.verify();
}

#[test]
fn a_success_that_comes_after_an_owner_gave_it_up_is_logged_and_announced() {
    let caller = "caller = true\ntimeout = '50ms'\n";
    let notify = "[notify]\nrun = 'echo \"$ACCEDE_MESSAGE\" > $SANDBOX/told'\n";
    let shop = Shop::folder(&[ANYTHING, "[effects.own]\n", caller, UNASKED, notify]);
    let begun = begin(&shop, 1);
    assert_eq!(begin(&shop, 1).code, 4);
    let id = text(&begun.json["id"]);
    shop.owner().accede(&["effect", "resolve", id, "--not-done"]);
    assert_eq!(finish(&shop.agent("kit"), &begun, &["--result", "7"]).json["error"]["code"], "late-answer");
    assert!(shop.owner().plain(&["log"]).contains(&format!("{id} happened after all")));
    let shown = shop.owner().accede(&["effect", "show", id]).json;
    assert_eq!((text(&shown["state"]), &shown["result"]), ("failed", &json!(7)));
    assert!(std::fs::read_to_string(shop.top.join("told")).unwrap().contains("said that it happened"));
    shop.verify();
}

#[test]
fn an_approved_effect_waits_for_its_caller_and_lets_its_lane_go_on() {
    let policy = "caller = true\napproval = 'args.id > 100'\nspends = { budget = 'launch', amount = 100 }\n";
    let shop = Shop::folder(&[ANYTHING, "[effects.own]\n", policy]);
    let [wanted, forgotten] = [101, 102].map(|id| begin(&shop, id).json);
    for held in [&wanted, &forgotten] {
        shop.owner().ok(&["approve", text(&held["unit"])]);
    }
    shop.owner().accede(&["land"]);
    let perform = |id| finish(&shop.agent("kit"), &begin(&shop, id), &[]);
    assert_eq!(result(&perform(1)), "done");
    let late = perform(101);
    assert_eq!((result(&late), &late.json["id"]), ("done", &wanted["id"]));
    assert_eq!(shop.spent(), "300");
    assert_eq!(shop.owner().ok(&["inbox"])["effects"][0]["id"], forgotten["id"]);
    shop.owner().accede(&["effect", "resolve", text(&forgotten["id"]), "--not-done"]);
    assert_eq!(shop.spent(), "200");
    shop.verify();
}

#[test]
fn a_task_whose_caller_is_gone_frees_every_lane_and_goes_on_in_order_later() {
    let note = "[effects.note]\nrun = 'cat >> $SANDBOX/notes'\n";
    let shop =
        Shop::folder(&[ANYTHING, "[effects.own]\ncaller = true\ntimeout = '1s'\n", UNASKED, note, UNASKED]);
    let effects = json!([{"effect": "own", "args": {"id": 1}}, {"effect": "note", "args": {"n": 1}}]);
    shop.owner()
        .write(&[("both.json", &json!({"work_unit": "both", "proposed_effects": effects}).to_string())]);
    shop.agent("kit").accede(&["submit", "--manifest", "both.json", "--wait"]);
    std::thread::sleep(Duration::from_millis(1100));
    shop.agent("lou").ok(&["effect", "run", "note", "--args", r#"{"n":2}"#]);
    let follower = shop.owner().accede(&["status", "both"]).json["effects"][1]["id"].clone();
    shop.owner().exits(1, &["effect", "resolve", text(&follower), "--not-done"]);
    assert_eq!(result(&finish(&shop.agent("kit"), &begin(&shop, 1), &[])), "done");
    let notes = std::fs::read_to_string(shop.top.join("notes")).unwrap();
    assert_eq!(notes.replace('\n', ""), r#"{"n":2}{"n":1}"#);
    shop.verify();
}

#[test]
fn what_a_caller_reports_holds_no_secret() {
    let shop = shop("caller = true\nsecrets = ['SHOP_TOKEN']\n");
    let kit = shop.agent("kit").with("SHOP_TOKEN", "sekrit-12345");
    finish(&kit, &begin(&shop, 1), &["--result", r#"{"token": "sekrit-12345"}"#]);
    finish(&kit, &begin(&shop, 2), &["--failed", "sekrit-12345 has expired"]);
    let log = shop.owner().ok(&["log"]).to_string();
    assert_eq!((log.contains("sekrit"), log.matches("[redacted]").count()), (false, 2), "{log}");
}
