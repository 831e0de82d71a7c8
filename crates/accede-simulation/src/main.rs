//! A seeded simulation of the real commit and outbox: `simulate COUNT [FIRST]`. One seed also prints its log.
//! `simulate queues` is another simulation: see [`queues`].
//!
//! # The fault model
//!
//! - **Processes** crash, or pause while others work and hours pass, at any point between two ledger
//!   transactions. Leases exclude nobody. A transaction is atomic, and durable once it returns.
//! - **The trunk** is a compare-and-swap. A push may be refused, or lost, or lose its reply, or arrive at any later
//!   time. Reading the trunk may fail. Others commit to it and change its policy, but never rewind it.
//! - **Receivers** may refuse a request or not be reached, and then it has no effect. A request may be lost, or lose
//!   its reply, or arrive late. A receiver that deduplicates gets it within the time-out, and forgets a key when its
//!   lifetime ends. One that can be asked gets it within `lookup_after`. Any other may get it at any time.
//!   A lookup may fail, but does not lie.
//! - **Owners** grant, revoke, approve, deny and change budgets at any moment. They resolve an effect truthfully,
//!   once no request for it is under way.
//! - **Agents** propose anything that is well formed, on reads that may be stale, and review their own work.
//!   A coordinator may count a check that failed, or that ran on another tree.
//!
//! After the faults comes a calm in which everything must finish. Then the auditor judges the log, and the log is
//! compared with what the trunk and the receivers really saw.

mod agents;
mod coordinator;
mod judge;
mod marks;
mod owners;
mod policies;
mod queues;
mod receiver;
mod trunk;
mod world;

use std::ops::Range;
use std::process::ExitCode;

use marks::Marks;
use world::World;

fn run(seeds: Range<u64>) -> Result<Marks, String> {
    let (policies, mut marks) = (policies::all(), Marks::default());
    let is_alone = seeds.end - seeds.start == 1;
    for seed in seeds {
        let world = World::new(seed, &policies);
        let outcome = world.live().map_err(|error| error.message);
        for entry in if is_alone { world.ledger.entries(0, u64::MAX).unwrap_or_default() } else { vec![] } {
            println!("{}", serde_json::json!(entry));
        }
        outcome.and_then(|()| world.judge()).map_err(|fault| format!("seed {seed}: {fault}"))?;
        marks.add(&world.marks.lock().expect("nothing crashes while it marks"));
    }
    Ok(marks)
}

fn main() -> ExitCode {
    if std::env::args().skip(1).eq(["queues"]) {
        print!("{}", queues::table());
        return ExitCode::SUCCESS;
    }
    let numbers: Result<Vec<u64>, _> = std::env::args().skip(1).map(|word| word.parse()).collect();
    let outcome = match numbers.as_deref() {
        Ok(&[count]) => run(0..count),
        Ok(&[count, first]) => run(first..first.saturating_add(count)),
        _ => Err("usage: simulate COUNT [FIRST], or simulate queues".to_owned()),
    };
    match &outcome {
        Ok(marks) => print!("{marks}"),
        Err(fault) => eprintln!("{fault}"),
    }
    ExitCode::from(u8::from(outcome.is_err()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_promise_holds_and_every_recovery_branch_runs() {
        let mut marks = run(0..60).unwrap();
        for first in (60..1000).step_by(10) {
            if marks.missing().is_empty() {
                return;
            }
            marks.add(&run(first..first + 10).unwrap());
        }
        panic!("no seed reached {:?}", marks.missing());
    }

    #[test]
    fn a_seed_replays_exactly() {
        let policies = policies::all();
        let hash = || {
            let world = World::new(7, &policies);
            world.live().unwrap();
            world.ledger.verify(|_| Ok(())).unwrap().hash
        };
        assert_eq!(hash(), hash());
    }
}
