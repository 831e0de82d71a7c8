//! Sixteen processes race for one thing. `bench/races.py` does the same a hundred times.

use std::sync::Barrier;

use super::*;

const RACERS: usize = 16;
const ROUNDS: usize = 2;

fn race(shop: &Shop, racer: impl Fn(&Shell, usize) -> Outcome + Sync) -> Vec<Outcome> {
    let start = Barrier::new(RACERS);
    let run = |index| {
        start.wait();
        racer(&shop.agent(&format!("agent-{index}")), index)
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = (0..RACERS).map(|index| scope.spawn(move || run(index))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    })
}

/// Runs each round in a plain folder and in a repository, and requires one winner of each.
fn one_wins(policy: &[&str], losers: &str, round: impl Fn(&Shop, usize) -> Vec<Outcome>) {
    for shop in [Shop::folder(policy), Shop::repository(policy)] {
        for index in 0..ROUNDS {
            let outcomes = round(&shop, index);
            let count = |wanted| outcomes.iter().filter(|outcome| result(outcome) == wanted).count();
            assert_eq!((count("done"), count(losers)), (1, RACERS - 1), "{outcomes:?}");
            assert_eq!(shop.receiver.count(), index + 1);
        }
        shop.verify();
    }
}

#[test]
fn one_budget_pays_for_one_order() {
    one_wins(&[ANYTHING, ORDER, UNASKED], "over-budget", |shop, round| {
        shop.owner().ok(&["budget", "set", "launch", &(1000 + 800 * round).to_string()]);
        race(shop, |agent, index| order(agent, &format!("{round}-{index}"), 800))
    });
}

#[test]
fn one_approval_covers_one_order() {
    one_wins(&[ANYTHING, ORDER], "approval-needed", |shop, round| {
        shop.owner().ok(&["approval", "issue", &format!("once-{round}"), "--effect", "order"]);
        race(shop, |agent, index| order(agent, &format!("{round}-{index}"), 1))
    });
}

#[test]
fn one_key_gives_one_order() {
    one_wins(&[ANYTHING, ORDER, UNASKED], "duplicate-effect", |shop, round| {
        race(shop, |agent, _| order(agent, &round.to_string(), 1))
    });
}

#[test]
fn processes_that_resume_one_approval_all_get_the_one_payment() {
    let shop = Shop::folder(&[ANYTHING, ORDER]);
    let held = order(&shop.agent("kit"), "L-17", 800);
    assert_eq!(result(&held), "approval-needed");
    shop.owner().ok(&["approve", text(&held.json["unit"])]);
    for outcome in race(&shop, |_, _| order(&shop.agent("kit"), "L-17", 800)) {
        assert_eq!((outcome.code, &outcome.json["result"]), (0, &json!({"id": 1})), "{outcome:?}");
    }
    assert_eq!((shop.receiver.count(), shop.spent()), (1, json!("800")));
    shop.verify();
}

#[test]
fn each_writer_of_a_value_is_told_its_own_version() {
    let shop = Shop::folder(&[]);
    let outcomes = race(&shop, |agent, index| agent.accede(&["value", "set", "turn", &index.to_string()]));
    for (index, outcome) in outcomes.iter().enumerate() {
        assert_eq!(outcome.json["value"], index);
    }
    let outcomes = race(&shop, |agent, _| agent.accede(&["value", "set", "turn", "0", "--if-version", "16"]));
    assert_eq!(outcomes.iter().filter(|outcome| outcome.code == 0).count(), 1);
    shop.verify();
}
