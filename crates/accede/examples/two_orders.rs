//! Two agents each order for 800 against a budget of 1,000, at the same moment. One order is placed.

use accede::ops::budget::{BudgetSet, BudgetShow};
use accede::ops::effect::{EffectBegin, EffectFinish, EffectRun};
use accede::{Actor, Caller, Result};
use serde_json::json;

const POLICY: &str = r#"
[agents]
may = ["effect:place-order"]

[effects.place-order]
caller = true
approval = false
spends = { budget = "launch", amount = "args.amount" }
key = "args.order_id"
"#;

fn order(agent: &Caller) -> Result<()> {
    let name = &agent.actor.name;
    let args = Some(json!({"order_id": name, "amount": 800}));
    let call = EffectRun { name: "place-order".into(), args, ..Default::default() };
    let begun = agent.perform(&EffectBegin { call })?;
    let Some(attempt) = begun.attempt else {
        begun.findings.iter().for_each(|finding| println!("{name} may not order: {}", finding.message));
        return Ok(());
    };
    println!("{name} places its order");
    agent.perform(&EffectFinish { id: begun.effect.id, attempt, ..Default::default() }).map(drop)
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let project = tempfile::tempdir()?;
    std::fs::write(project.path().join("accede.toml"), POLICY)?;
    let owner = Caller::open(project.path(), Actor::person("owner"))?;
    owner.perform(&BudgetSet { name: "launch".into(), amount: "1000".parse()?, ..Default::default() })?;

    let agents = [owner.acting_as(Actor::agent("laptops"))?, owner.acting_as(Actor::agent("monitors"))?];
    for thread in agents.map(|agent| std::thread::spawn(move || order(&agent))) {
        thread.join().expect("an agent does not panic")?;
    }
    let balance = owner.perform(&BudgetShow { name: "launch".into(), ..Default::default() })?;
    println!("spent {} of {}", balance.spent, balance.limit);
    Ok(())
}
