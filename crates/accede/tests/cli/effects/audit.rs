//! `log --verify` refuses a log whose hashes are sound but whose entries break the promise.

use accede::Actor;
use accede_core::{Entry, Event};

use super::*;

/// Appends an entry past every validator, and gives the objection.
fn objection(shop: &Shop, forge: impl FnOnce(&[Entry]) -> Event) -> String {
    shop.verify();
    let caller = shop.caller(Actor::agent("kit"));
    let event = forge(&caller.engine.ledger.entries(0, 1000).unwrap());
    caller.engine.ledger.log(&caller.actor, event).unwrap();
    text(&shop.owner().exits(1, &["log", "--verify"])["error"]["message"]).to_owned()
}

#[test]
fn a_repeated_entry_is_found_out() {
    type Kind = fn(&Event) -> bool;
    let cases: [(Kind, &str); 3] = [
        (|event| matches!(event, Event::Committed(_)), "has committed already"),
        (|event| matches!(event, Event::EffectAttempted { .. }), "may have happened twice"),
        (|event| matches!(event, Event::BudgetSet { .. }), "an agent, did what only an owner may"),
    ];
    for (is_kind, expected) in cases {
        let shop = Shop::folder(&[ANYTHING, ORDER, UNASKED]);
        order(&shop.agent("kit"), "1", 100);
        let found =
            objection(&shop, |log| log.iter().find(|entry| is_kind(&entry.event)).unwrap().event.clone());
        assert!(found.contains(expected), "{found}");
    }
}

#[test]
fn a_landing_must_be_on_the_trunk_until_the_log_says_that_it_was_rewritten() {
    let shop = Shop::repository(&[]);
    shop.submitted("one", &[("one", "1")]);
    shop.owner().ok(&["land"]);
    shop.verify();
    shop.owner().git(&["reset", "--hard", "HEAD^"]);
    let refusal = shop.owner().exits(1, &["log", "--verify"]);
    assert!(text(&refusal["error"]["message"]).contains("which main no longer has"), "{refusal}");
    shop.submitted("two", &[("two", "2")]);
    shop.owner().ok(&["land"]);
    shop.verify();
}
