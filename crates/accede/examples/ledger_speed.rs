//! Times durable commits through the Rust API, for `bench/ledger.py`.
//!
//! `ledger_speed WORK COUNT TAG` does the work so many times in the project of the current folder, and prints
//! the seconds that it took and the longest single call. `TAG` keeps the keys of separate runs apart.

use std::error::Error;
use std::path::Path;
use std::time::{Duration, Instant};

use accede::ops::budget::BudgetCharge;
use accede::ops::effect::{EffectBegin, EffectFinish, EffectRun};
use accede::ops::status::Status;
use accede::ops::value::ValueSet;
use accede::ops::{Exit, Operation};
use accede::{Actor, Caller};
use serde_json::json;

fn perform<O: Operation>(caller: &Caller, operation: O) -> Result<O::Response, Box<dyn Error>> {
    let response = caller.perform(&operation)?;
    match operation.exit(&response) {
        Exit::Done => Ok(response),
        _ => Err(format!("{} was refused: {}", O::NAME, json!(response)).into()),
    }
}

fn work(caller: &Caller, kind: &str, key: String) -> Result<(), Box<dyn Error>> {
    match kind {
        "set" => perform(caller, ValueSet { key, value: json!(1), if_version: Some(0) }).map(drop),
        "charge" => {
            let charge = BudgetCharge { name: "tokens".into(), amount: "1.5".parse()?, key, estimate: false };
            perform(caller, charge).map(drop)
        }
        "effect" => {
            let call =
                EffectRun { name: "step".into(), args: Some(json!({"id": key})), ..Default::default() };
            let begun = perform(caller, EffectBegin { call })?;
            let (id, attempt) = (begun.effect.id, begun.attempt.ok_or("the call was a replay")?);
            perform(caller, EffectFinish { id, attempt, result: Some(json!(1)), ..Default::default() })
                .map(drop)
        }
        "status" => perform(caller, Status::default()).map(drop),
        _ => Err("the work is set, charge, effect or status".into()),
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let [kind, count, tag] = &words[..] else { return Err("usage: ledger_speed WORK COUNT TAG".into()) };
    let caller = Caller::open(Path::new("."), Actor::agent("bench"))?;
    work(&caller, kind, format!("{tag}-warm"))?;
    let (started, mut longest) = (Instant::now(), Duration::ZERO);
    for index in 0..count.parse::<u64>()? {
        let call = Instant::now();
        work(&caller, kind, format!("{tag}-{index}"))?;
        longest = longest.max(call.elapsed());
    }
    println!("{} {}", started.elapsed().as_secs_f64(), longest.as_secs_f64());
    Ok(())
}
