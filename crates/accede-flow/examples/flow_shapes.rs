//! Times workflows of closures that do nothing, for bench/flow.py: `flow_shapes (chain | join) SIZE RUNS`.

use std::error::Error;
use std::time::Instant;

use accede_core::Actor;
use accede_engine::Engine;
use accede_flow::{Definition, NewRun, Node, RunState, Runner};
use serde_json::json;

fn main() -> Result<(), Box<dyn Error>> {
    let words: Vec<String> = std::env::args().skip(1).collect();
    let [shape, size, runs] = &words[..] else {
        return Err("usage: flow_shapes (chain | join) SIZE RUNS".into());
    };
    let names: Vec<String> = (0..size.parse()?).map(|index: u32| format!("n{index}")).collect();
    let mut definition = Definition::new("bench");
    for (index, name) in names.iter().enumerate() {
        let before = index.checked_sub(1).filter(|_| shape == "chain").map(|before| &names[before]);
        definition = definition.node(name, Node::function(|_| Ok(json!(1))).after(before));
    }
    if shape == "join" {
        definition = definition.node("all", Node::join(&names));
    }
    let (workflow, engine) = (definition.build()?, Engine::open(".".as_ref())?);
    let mut seconds = Vec::new();
    for _ in 0..runs.parse()? {
        let started = Instant::now();
        let run = Runner::new(&engine).run(&Actor::agent("bench"), &workflow, NewRun::default())?;
        seconds.push(started.elapsed().as_secs_f64());
        assert_eq!(run.summary.state, RunState::Done);
    }
    println!("{}", json!({"seconds": seconds, "status": std::fs::read_to_string("/proc/self/status")?}));
    Ok(())
}
