//! Random graphs, with failures, kills, and leases that are lost while their holder lives on.

use std::collections::HashMap;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use accede_core::{Actor, Event, Span};
use accede_engine::Engine;
use accede_flow::{
    Definition, NewRun, Node, NodeState, OnFailure, RunState, RunView, Runner, Step, Workflow,
};
use accede_testkit::Receiver;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

#[derive(Clone, Debug)]
struct Plan {
    kind: u8,
    /// One bit for each earlier node.
    after: u16,
    is_routed_around: bool,
    failures: usize,
    retries: u8,
}

fn plan() -> impl Strategy<Value = Plan> {
    let parts = (0..8_u8, any::<u16>(), any::<u16>(), prop::bool::weighted(0.1), 0..12_usize, 0..3_u8);
    parts.prop_map(|(kind, one, other, is_routed_around, failures, retries)| Plan {
        kind,
        after: one & other,
        is_routed_around,
        failures: failures.saturating_sub(9),
        retries,
    })
}

/// The node of each call to a closure, and the length of the log just before it.
type Calls = Arc<Mutex<Vec<(String, u64)>>>;

fn build(plans: &[Plan], engine: &Arc<Engine>, calls: &Calls) -> Workflow {
    let (mut definition, mut effects) = (Definition::new("random"), Vec::new());
    for (index, plan) in plans.iter().enumerate() {
        let name = |index: usize| format!("n{index}");
        let mut after: Vec<String> =
            (0..index).filter(|other| plan.after >> other & 1 == 1).map(name).collect();
        let (calls, engine, failures, tries) =
            (calls.clone(), engine.clone(), plan.failures, AtomicUsize::new(0));
        let closure = move |step: &Step| {
            let next_entry = engine.ledger.next().unwrap().number;
            calls.lock().unwrap().push((step.name().to_owned(), next_entry));
            if tries.fetch_add(1, Ordering::SeqCst) < failures {
                Err("planned".to_owned())
            } else {
                Ok(json!(index))
            }
        };
        let mut node = match plan.kind {
            0 | 1 => {
                after = (0..index).map(name).collect();
                Node::effect("send", &format!("{{'from': {index}}}")).unwrap()
            }
            2 if !after.is_empty() => {
                Node { on_failure: OnFailure::Degrade, ..Node::join(std::mem::take(&mut after)) }
            }
            3 if !after.is_empty() => Node::join(std::mem::take(&mut after)),
            4 => Node::expr("1").unwrap(),
            _ => Node::function(closure),
        };
        node = Node { retries: plan.retries, ..node }.after(after).after(effects.last().cloned());
        if plan.is_routed_around {
            node = node.when("false").unwrap();
        }
        effects.extend(node.effect.is_some().then(|| name(index)));
        definition = definition.node(name(index), node);
    }
    definition.build().unwrap()
}

fn new_run() -> NewRun {
    NewRun { id: Some("r".into()), ..NewRun::default() }
}

fn advance(engine: &Engine, workflow: &Workflow) -> accede_core::Result<RunView> {
    Runner::new(engine).run(&Actor::person("owner"), workflow, new_run())
}

/// Lets the ledger take so many more entries, and then none: what a process that died there leaves behind.
fn die_after(engine: &Engine, entries: u32) {
    let last = engine.ledger.next().unwrap().number + u64::from(entries);
    let trigger = format!(
        "DROP TRIGGER IF EXISTS death;
        CREATE TRIGGER death BEFORE INSERT ON log WHEN new.number >= {last} BEGIN SELECT RAISE(ABORT, 'killed'); END"
    );
    let database = rusqlite::Connection::open(engine.project.state_dir.join("ledger.db")).unwrap();
    database.execute_batch(&trigger).unwrap();
}

/// The entry at which each node ended. It panics if one ended twice.
fn endings(engine: &Engine) -> HashMap<String, u64> {
    let mut ended = HashMap::new();
    for entry in engine.ledger.entries(0, u64::MAX).unwrap() {
        let Event::Recorded { body: Some(Value::Object(body)), .. } = entry.event else { continue };
        for change in body.get("changes").and_then(Value::as_array).into_iter().flatten() {
            let node = change["node"].as_str().unwrap().to_owned();
            assert!(!ended.contains_key(&node), "{node} went on after its end: {change}");
            if ["done", "failed", "skipped"].iter().any(|end| change["what"].get(end).is_some()) {
                ended.insert(node, entry.number);
            }
        }
    }
    ended
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn each_node_ends_once_and_in_order_and_no_effect_is_repeated(
        plans in prop::collection::vec(plan(), 1..14),
        lifetimes in prop::collection::vec(0..16_u32, 0..6),
    ) {
        let (scratch, receiver, calls) = (tempfile::tempdir().unwrap(), Receiver::start(), Calls::default());
        let folder = scratch.path();
        let policy = format!("[effects.send]\nhttp = {{ url = '{}' }}\napproval = false", receiver.url("/"));
        std::fs::write(folder.join("accede.toml"), policy).unwrap();
        let engine = Arc::new(Engine::open(folder).unwrap());
        let workflow = build(&plans, &engine, &calls);
        for lifetime in lifetimes {
            die_after(&engine, lifetime);
            if let Err(error) = advance(&engine, &workflow) {
 prop_assert!(error.message.contains("killed"), "{error}"); }
        }
        die_after(&engine, u32::MAX);
        let run = advance(&engine, &workflow).unwrap();
        let ended = endings(&engine);

        prop_assert!(run.summary.state.is_over() && ended.len() == plans.len() || run.unknown, "{run:#?}");
        for (node, next_entry) in calls.lock().unwrap().iter() {
            prop_assert!(ended.get(node).is_none_or(|end| end >= next_entry), "{node} ran after its end");
            let is_durable = |earlier: &String| ended.get(earlier).is_some_and(|end| end < next_entry);
            prop_assert!(run.nodes[node].after.iter().all(is_durable), "{node} ran early");
        }
        let sent: Vec<u64> = receiver.requests().iter().map(|request| request.json()["from"].as_u64().unwrap()).collect();
        prop_assert!(sent.is_sorted_by(|one, other| one < other), "{sent:?}");
        for (name, node) in run.nodes.iter().filter(|(_, node)| node.effect.is_some() && node.state.is_over()) {
            prop_assert_eq!(sent.contains(&name[1..].parse().unwrap()), node.state == NodeState::Done);
        }
    }
}

#[test]
fn a_process_that_lost_its_lease_can_write_nothing_more() {
    let scratch = tempfile::tempdir().unwrap();
    let (folder, receiver) = (scratch.path().to_owned(), Receiver::start());
    let policy = format!("[effects.send]\nhttp = {{ url = '{}' }}\napproval = false", receiver.url("/"));
    std::fs::write(folder.join("accede.toml"), policy).unwrap();
    let with = |first: Node| {
        let send = Node::effect("send", "{'from': nodes.first}").unwrap().after(["first"]);
        Definition::new("fenced").node("first", first).node("send", send).build().unwrap()
    };
    let rival = with(Node::function(|_| Ok(json!("rival"))));
    let stalled = with(Node::function(move |_| {
        std::fs::remove_dir_all(folder.join(".accede/leases")).unwrap();
        assert_eq!(advance(&Engine::open(&folder).unwrap(), &rival).unwrap().summary.state, RunState::Done);
        Ok(json!("stalled"))
    }));
    let engine = Engine::open(scratch.path()).unwrap();
    assert_eq!(advance(&engine, &stalled).unwrap_err().code, "run-taken-over");
    assert_eq!(
        receiver.requests().iter().map(|request| request.json()).collect::<Vec<_>>(),
        [json!({"from": "rival"})]
    );
    assert_eq!(endings(&engine).len(), 2);
}

#[test]
fn a_closure_that_panics_or_overruns_fails_only_its_node() {
    let is_over = Arc::new(AtomicBool::new(false));
    let waits_for = is_over.clone();
    let slow = Node::function(move |_| {
        while !waits_for.load(Ordering::SeqCst) {
            std::thread::sleep(Duration::from_millis(5));
        }
        Ok(json!("late"))
    });
    let workflow = Definition::new("closures")
        .node("slow", Node { timeout: Some(Span(Duration::from_millis(20))), ..slow })
        .node("wild", Node::function(|_| resume_unwind(Box::new(()))))
        .node("nosy", Node::function(|step| step.node("slow").cloned()));
    let scratch = tempfile::tempdir().unwrap();
    let run = advance(&Engine::open(scratch.path()).unwrap(), &workflow.build().unwrap()).unwrap();
    is_over.store(true, Ordering::SeqCst);
    let reasons = ["slow", "wild", "nosy"].map(|name| run.nodes[name].reason.clone().unwrap());
    assert_eq!(
        reasons,
        ["it timed out after 20ms", "it panicked", "slow need not have finished: add it to `after` of nosy"]
    );
}
