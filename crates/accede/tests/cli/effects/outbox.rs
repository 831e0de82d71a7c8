//! Order, lanes, replay, retries, and taking effects back.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use accede_testkit::Reply;

use super::*;

const TRIP: &str = "
[effects.hold]
class = 'reversible'
http = { url = 'URL/hold' }
undo = { http = { url = 'URL/release/{result.id}' } }
spends = { budget = 'launch', amount = 100 }
[effects.book]
class = 'compensatable'
http = { url = 'URL/book' }
compensate = { http = { url = 'URL/cancel/{result.id}' } }
spends = { budget = 'launch', amount = 20 }
[effects.pay]
http = { url = 'URL/pay/{args.reply}' }
spends = { budget = 'launch', amount = 3 }
approval = false
[effects.tell]
http = { url = 'URL/tell' }
approval = false
";

/// A payment gets the reply that its path asks for.
fn travel_agency() -> Shop {
    let receiver = Receiver::answering(|request| match &*request.target {
        "/pay/refused" => Reply::new(402, "no"),
        "/pay/lost" => Reply::lost(),
        _ => Reply::new(200, json!({"id": request.index})),
    });
    Shop::new(Sandbox::folder, receiver, &[ANYTHING, TRIP])
}

fn trip(reply: &str) -> Value {
    json!([{"effect": "pay", "args": {"reply": reply}}, {"effect": "tell"}, {"effect": "book"}, {"effect": "hold"}])
}

#[test]
fn effects_leave_safest_first_unless_after_says_otherwise() {
    let shop = travel_agency();
    assert_eq!(shop.propose("one", trip("ok")).code, 0);
    let effects = json!([{"effect": "hold", "key": "2", "after": "news"}, {"effect": "tell", "key": "2", "label": "news"}]);
    assert_eq!(shop.propose("two", effects).code, 0);
    assert_eq!(shop.targets(), ["/hold", "/book", "/pay/ok", "/tell", "/tell", "/hold"]);
    shop.verify();
}

#[test]
fn a_failure_cancels_what_follows_and_takes_back_what_came_before() {
    let shop = travel_agency();
    assert_eq!(shop.propose("trip", trip("refused")).code, 1);
    assert_eq!(shop.targets(), ["/hold", "/book", "/pay/refused", "/cancel/1", "/release/0"]);
    let states =
        ["hold compensated", "hold done", "book compensated", "book done", "pay failed", "tell cancelled"];
    assert_eq!(shop.states(), states);
    // Only the compensated booking still costs anything.
    assert_eq!(shop.spent(), "20");
    shop.verify();
}

#[test]
fn an_unknown_outcome_holds_its_task_and_its_lane_and_a_superseded_undo_needs_an_owner() {
    let shop = travel_agency();
    let stuck = shop.propose("trip", trip("lost"));
    assert_eq!(stuck.code, 4);
    assert_eq!(result(&run(&shop.agent("lou"), "pay", json!({"reply": "ok"}))), "pending");
    assert_eq!(result(&run(&shop.agent("lou"), "hold", json!({"seat": 2}))), "done");
    assert_eq!(shop.targets(), ["/hold", "/book", "/pay/lost", "/hold"]);
    let resolved =
        shop.owner().ok(&["effect", "resolve", text(&stuck.json["effects"][2]["id"]), "--not-done"]);
    let mut later = shop.targets().split_off(4);
    later.sort();
    assert_eq!(later, ["/cancel/1", "/pay/ok"]);
    let undo = &resolved["effects"][1];
    assert!(text(&undo["reason"]).contains("has since acted in lane hold"), "{resolved}");
    shop.owner().ok(&["effect", "resolve", text(&undo["id"]), "--not-done", "--retry"]);
    assert_eq!(shop.targets().last().unwrap(), "/release/0");
    shop.verify();
}

#[test]
fn a_lane_can_be_one_for_each_argument() {
    let receiver =
        Receiver::answering(|request| if request.index == 0 { Reply::lost() } else { Reply::new(200, "") });
    let policy = [ANYTHING, "[effects.deploy]\nhttp = { url = 'URL' }\nlane = 'args.to'\n", UNASKED];
    let shop = Shop::new(Sandbox::folder, receiver, &policy);
    for (to, version, expected) in [("eu", 1, "unknown"), ("us", 1, "done"), ("eu", 2, "pending")] {
        assert_eq!(
            result(&run(&shop.agent("kit"), "deploy", json!({"to": to, "version": version}))),
            expected
        );
    }
}

#[test]
fn a_repeated_call_is_a_replay_until_its_identity_is_freed() {
    let ping = "[effects.ping]\nhttp = { url = 'URL/ping' }\ndedupe_for = '1ms'\n";
    let shop = Shop::folder(&[ANYTHING, ORDER, UNASKED, ping, UNASKED]);
    let kit = shop.agent("kit");
    let first = order(&kit, "L-17", 800).json;
    assert_eq!(run(&kit, "order", json!({"amount": 800.0, "id": "L-17"})).json, first);
    assert_eq!(result(&order(&kit, "L-17", 5)), "duplicate-effect");
    for _ in 0..2 {
        assert_eq!(result(&run(&kit, "ping", json!({}))), "done");
    }
    assert_eq!(shop.targets(), ["/orders", "/ping", "/ping"]);
    shop.verify();
}

#[test]
fn a_retry_waits_as_long_as_the_receiver_asks() {
    let first = Mutex::new(None);
    let receiver = Receiver::answering(move |request| {
        let waited = first.lock().unwrap().get_or_insert_with(Instant::now).elapsed();
        match request.index {
            0 => Reply::new(429, "").header("retry-after", "1"),
            _ => Reply::new(200, json!({"waited": waited >= Duration::from_secs(1)})),
        }
    });
    let shop = Shop::new(Sandbox::folder, receiver, &[ANYTHING, ORDER, UNASKED]);
    let done = order(&shop.agent("kit"), "1", 1).json;
    assert_eq!((&done["attempts"], &done["result"]), (&json!(2), &json!({"waited": true})));
    shop.verify();
}

#[test]
fn a_refused_retry_proves_nothing_about_the_first_attempt() {
    let receiver =
        Receiver::answering(|request| if request.index == 0 { Reply::lost() } else { Reply::new(401, "") });
    let keyed = ORDER.replace("/orders'", "/orders', idempotent = true");
    let shop = Shop::new(Sandbox::folder, receiver, &[ANYTHING, &keyed, UNASKED]);
    assert_eq!((order(&shop.agent("kit"), "1", 800).code, shop.spent()), (4, json!("800")));
    shop.verify();
}

#[test]
fn a_closed_window_holds_the_unit_and_an_open_one_does_not() {
    let hour = jiff::Timestamp::now().as_second() / 3600 % 24;
    let window = |from: i64| {
        let [from, to] = [from, from + 6].map(|offset| (hour + 24 + offset) % 24);
        format!("window = {{ from = '{from:02}:00', to = '{to:02}:00' }}\n")
    };
    let shop = Shop::folder(&[ANYTHING, ORDER, UNASKED, &window(6)]);
    assert_eq!((result(&order(&shop.agent("kit"), "1", 800)), shop.spent()), ("window-closed", json!("0")));
    shop.change_policy(&[ANYTHING, ORDER, UNASKED, &window(-3)]);
    shop.owner().ok(&["land"]);
    assert_eq!(shop.receiver.count(), 1);
    shop.verify();
}
