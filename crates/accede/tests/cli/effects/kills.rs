//! `kill -9` before, during and after a request, for each kind of receiver.

use std::process::Stdio;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use accede::Actor;
use accede_testkit::Reply;

use super::*;
use crate::sandbox::ACCEDE;

const PLAIN: &str = "http = { url = 'URL/orders', headers = { X-Key = '{key}' } }\n";
const KEYED: &str = "http = { url = 'URL/orders', headers = { X-Key = '{key}' }, idempotent = true }\n";
const ASKED: &str = "lookup = { http = { url = 'URL/orders/{key}' } }\nlookup_after = '100ms'\n";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Moment {
    /// The attempt is recorded, and the receiver never acts on it.
    Before,
    /// The receiver acts once its sender is dead.
    During,
    /// The receiver has acted and answered, and the answer is not recorded.
    After,
}

/// The keys of the orders that the receiver has placed.
type Placed = Arc<Mutex<Vec<String>>>;

/// Submits an order, with code or without, and kills the process that sends it.
fn killed(definition: &[&str], moment: Moment, with_code: bool) -> (Shop, Placed) {
    let (placed, (arrive, arrived), (answer, answered)) =
        (Placed::default(), mpsc::channel(), mpsc::channel());
    let (orders, answered) = (placed.clone(), Mutex::new(answered));
    let receiver = Receiver::answering(move |request| {
        if let Some(key) = request.target.strip_prefix("/orders/") {
            let is_placed = orders.lock().unwrap().iter().any(|placed| placed == key);
            return Reply::new(if is_placed { 200 } else { 404 }, "{}");
        }
        let key = request.headers["x-key"].clone();
        if request.index == 0 {
            arrive.send(key).unwrap();
            answered.lock().unwrap().recv().unwrap_or(());
        } else if !(request.headers.contains_key("idempotency-key") && orders.lock().unwrap().contains(&key))
        {
            orders.lock().unwrap().push(key);
        }
        Reply::new(200, "{}")
    });
    let head = [ANYTHING, "[effects.order]\nspends = { budget = 'launch', amount = 800 }\n", UNASKED];
    let make = if with_code { Sandbox::repository } else { Sandbox::folder };
    let shop = Shop::new(make, receiver, &[&head, definition].concat());
    let agent = if with_code { shop.unit("buy", &[("laptops", "2")]) } else { shop.agent("kit") };
    let manifest = shop.manifest("buy", json!({"proposed_effects": [{"effect": "order"}]}));
    let mut sender = agent.command(ACCEDE);
    sender.args(["submit", "--wait", "--manifest", &manifest]).stdout(Stdio::null()).stderr(Stdio::null());
    let mut sender = sender.spawn().unwrap();
    let key = arrived.recv_timeout(Duration::from_secs(120)).unwrap();
    // While the ledger is held, the sender cannot record what it is told.
    let holder = shop.caller(Actor::person("owner"));
    let kill = holder.engine.ledger.write(&holder.actor, |_| {
        if moment == Moment::After {
            answer.send(()).unwrap();
            std::thread::sleep(Duration::from_millis(100));
        }
        Ok(sender.kill())
    });
    kill.unwrap().unwrap();
    assert_eq!(sender.wait().unwrap().code(), None);
    placed.lock().unwrap().extend((moment != Moment::Before).then_some(key));
    assert_eq!(shop.states(), ["order sending"]);
    (shop, placed)
}

fn each_kill(definition: &[&str], judge: impl Fn(&Shop, &dyn Fn() -> usize, Moment)) {
    for moment in [Moment::Before, Moment::During, Moment::After] {
        for with_code in [false, true] {
            let (shop, placed) = killed(definition, moment, with_code);
            judge(&shop, &|| placed.lock().unwrap().len(), moment);
            shop.verify();
        }
    }
}

#[test]
fn a_receiver_that_deduplicates_acts_exactly_once() {
    each_kill(&[KEYED], |shop, placed, moment| {
        shop.owner().ok(&["land"]);
        let requests = shop.receiver.requests();
        assert_eq!((placed(), requests.len()), (1, 2), "{moment:?}");
        assert_eq!(requests[0].headers["idempotency-key"], requests[1].headers["idempotency-key"]);
    });
}

#[test]
fn a_receiver_that_can_be_asked_acts_exactly_once() {
    each_kill(&[PLAIN, ASKED], |shop, placed, moment| {
        shop.owner().ok(&["land"]);
        let sent = shop.targets().iter().filter(|target| *target == "/orders").count();
        assert_eq!((placed(), sent), (1, if moment == Moment::Before { 2 } else { 1 }), "{moment:?}");
    });
}

#[test]
fn any_other_receiver_acts_at_most_once_and_an_owner_resolves_it() {
    each_kill(&[PLAIN], |shop, placed, moment| {
        let landed = shop.owner().exits(4, &["land"]);
        shop.owner().exits(4, &["land"]);
        assert_eq!((shop.receiver.count(), shop.spent()), (1, json!("800")));
        let id = text(&landed["units"][0]["effects"][0]["id"]);
        shop.agent("kit").exits(1, &["effect", "resolve", id, "--done"]);
        let finding: &[&str] =
            if moment == Moment::Before { &["--not-done", "--retry"] } else { &["--done"] };
        shop.owner().ok(&[&["effect", "resolve", id], finding].concat());
        assert_eq!((placed(), shop.states()), (1, vec!["order done".to_owned()]), "{moment:?}");
    });
}

#[test]
fn a_key_that_the_receiver_may_have_forgotten_is_not_sent_again() {
    let forgetful = KEYED.replace("true", "true, key_lifetime = '1s'");
    let (shop, _) = killed(&[&forgetful], Moment::Before, false);
    let landed = shop.owner().exits(4, &["land"]);
    shop.owner().ok(&["effect", "resolve", text(&landed["units"][0]["effects"][0]["id"]), "--not-done"]);
    assert_eq!((shop.receiver.count(), shop.spent()), (1, json!("0")));
    shop.verify();
}
