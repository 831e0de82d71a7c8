//! Budgets, values and what is read.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use accede_testkit::Reply;

use super::*;

#[test]
fn charges_are_exact_idempotent_and_totalled() {
    let shop = Shop::folder(&[ANYTHING]);
    shop.owner().ok(&["budget", "set", "launch", "0.3", "--unit", "EUR"]);
    for (agent, amount, key) in [("kit", "0.1", "a"), ("lou", "0.2", "b"), ("lou", "0.20", "b")] {
        shop.agent(agent).ok(&["budget", "charge", "launch", amount, "--key", key]);
    }
    shop.agent("kit").exits(2, &["budget", "charge", "launch", "0.2", "--key", "a"]);
    shop.agent("kit").exits(1, &["budget", "charge", "launch", "0.000000001", "--key", "c"]);
    shop.agent("kit").exits(1, &["budget", "set", "launch", "5"]);
    let shown = shop.owner().ok(&["budget", "show", "launch", "--totals"]);
    assert_eq!(
        (&shown["remaining"], &shown["by_actor"]),
        (&json!("0"), &json!({"kit": "0.1", "lou": "0.2"}))
    );
    shop.verify();
}

#[test]
fn the_largest_budget_still_runs_out() {
    let (shop, largest) = (Shop::folder(&[]), "1000000000000000");
    shop.owner().ok(&["budget", "set", "launch", largest]);
    shop.owner().ok(&["budget", "charge", "launch", largest, "--key", "all"]);
    shop.owner().exits(1, &["budget", "charge", "launch", "1", "--key", "more"]);
}

#[test]
fn a_period_renews_a_budget() {
    let shop = Shop::folder(&[]);
    shop.owner().ok(&["budget", "set", "launch", "10", "--period", "1ms"]);
    for key in ["a", "b"] {
        assert_eq!(shop.owner().ok(&["budget", "charge", "launch", "10", "--key", key])["remaining"], "0");
    }
    shop.verify();
}

#[test]
fn an_estimate_is_settled_once_by_its_actor_even_past_the_limit() {
    let shop = Shop::folder(&[ANYTHING]);
    let settle = |amount| ["budget", "settle", "launch", amount, "--key", "call"];
    shop.agent("kit").ok(&["budget", "charge", "launch", "900", "--key", "call", "--estimate"]);
    shop.agent("lou").exits(1, &settle("0"));
    for _ in 0..2 {
        assert_eq!(shop.agent("kit").ok(&settle("1100"))["spent"], "1100");
    }
    shop.agent("kit").exits(1, &settle("5"));
    shop.agent("kit").exits(1, &["budget", "charge", "launch", "1", "--key", "next"]);
    shop.verify();
}

#[test]
fn a_person_is_told_once_and_given_the_choice() {
    let notify = "[notify]\nrun = 'cat >> $SANDBOX/told'\n";
    let shop = Shop::folder(&[ANYTHING, ORDER, "approval = 'args.amount < 10'\n", notify]);
    order(&shop.agent("kit"), "L-17", 800);
    let unit = order(&shop.agent("lou"), "L-18", 800).json["unit"].take();
    for _ in 0..2 {
        order(&shop.agent("kit"), "L-19", 5);
    }
    let told = std::fs::read_to_string(shop.top.join("told")).unwrap();
    let [budget, approval] = told.lines().collect::<Vec<_>>()[..] else { panic!("{told}") };
    assert!(approval.contains("accede approve order-"), "{approval}");
    for choice in [budget, &shop.owner().plain(&["status", text(&unit)])] {
        assert!(
            choice.contains("200 left: raise the budget by 600: accede budget set launch 1600"),
            "{choice}"
        );
        assert!(choice.contains(&format!("drop order L-18: accede withdraw {}", text(&unit))), "{choice}");
    }
}

#[test]
fn invariants_keep_one_alternative_and_unique_names() {
    let shop = Shop::folder(&[r#"
        [invariants.one-venue]
        expr = 'values.filter(key, key.startsWith("venue/") && values[key] == true).size() <= 1'
        [invariants.unique-ports]
        expr = '''values.all(a, values.all(b, a == b || !a.startsWith("port/") || values[a] != values[b]))'''
    "#]);
    for (code, key, value) in [
        (0, "venue/oslo", "true"),
        (1, "venue/lisbon", "true"),
        (0, "venue/oslo", "false"),
        (0, "venue/lisbon", "true"),
        (0, "port/api", "80"),
        (1, "port/web", "80"),
    ] {
        shop.agent("kit").exits(code, &["value", "set", key, value]);
    }
    shop.verify();
}

#[test]
fn a_stale_read_of_a_value_or_a_url_returns_the_unit() {
    let edition = Arc::new(AtomicUsize::new(1));
    let served = edition.clone();
    let receiver = Receiver::answering(move |_| {
        Reply::new(200, "").header("etag", &format!("\"{}\"", served.load(Ordering::SeqCst)))
    });
    let shop = Shop::new(Sandbox::folder, receiver, &[ANYTHING, "resources.prices = ['URL/prices']\n"]);
    let submit = |unit: &str, resource: &str, version: &str| {
        let reads = json!([{"resource": resource, "version": version}]);
        let manifest = json!({"reads": reads, "proposed_effects": [{"spend": "launch", "amount": 1}]});
        shop.agent("kit").accede(&["submit", "--wait", "--manifest", &shop.manifest(unit, manifest)])
    };
    let prices = shop.receiver.url("/prices");
    assert_eq!(result(&submit("a", &prices, "\"1\"")), "committed");
    assert_eq!(result(&submit("b", "value:vendor", "0")), "committed");
    edition.store(2, Ordering::SeqCst);
    shop.owner().ok(&["value", "set", "vendor", "1"]);
    assert_eq!(result(&submit("c", &prices, "\"1\"")), "stale-read");
    assert_eq!(result(&submit("d", "value:vendor", "0")), "stale-read");
    assert_eq!(submit("e", &shop.receiver.url("/unlisted"), "\"2\"").code, 2);
    assert_eq!((shop.spent(), shop.receiver.count()), (json!("2"), 2));
    shop.verify();
}
