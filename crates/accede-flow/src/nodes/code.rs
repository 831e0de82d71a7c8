//! Agents that each prepare a unit, and the commit that lands those units as one task.

use accede_core::records::{Hold, Task, Unit, UnitState};
use accede_core::state::Records;
use accede_core::{Actor, Result};
use accede_engine::Progress;
use accede_engine::plan::Work;
use accede_engine::process::Process;
use accede_engine::view::EffectView;
use serde_json::{Value, json};

use super::{Job, Outcome, Services, agent_of, call, command, failure};
use crate::journal::Slot;
use crate::{NodeState, Step};

/// The worker's side of a unit, which the `accede` crate has.
pub trait Workspaces: Sync {
    /// Starts the unit with a workspace, or finishes a start that was cut short.
    fn open(&self, agent: &Actor, unit: &str, intent: &str) -> Result<()>;

    /// A shell command in the unit's workspace, with an agent's environment.
    fn command(&self, agent: &Actor, unit: &Unit, script: &str) -> Result<Process<'static>>;

    /// Commits what is left in the workspace, and queues it.
    fn submit(&self, agent: &Actor, unit: &Unit) -> Result<()>;

    /// Merges the trunk into a returned unit's workspace, and says what there is to repair.
    fn reopen(&self, agent: &Actor, unit: &Unit) -> Result<String>;
}

fn workspaces<'a>(services: &Services<'a>) -> Result<&'a dyn Workspaces> {
    services.workspaces.ok_or_else(|| failure("this runner was given no workspaces"))
}

pub fn agent(job: &Job, services: &Services, script: &str) -> Result<Outcome> {
    let (step, engine, workflow) = (&job.step, services.engine, &job.step.shared.workflow);
    let (name, author) = (step.unit_name(step.slot, ()), agent_of(step, step.slot.node));
    if let Some(commit) = workflow.commit_of(step.slot.node) {
        let units =
            unit_slots(step, commit, job.items).into_iter().map(|slot| step.unit_name(slot, ())).collect();
        let task = Task {
            name: step.unit_name(commit.into(), ()),
            units,
            accept: workflow.node(commit).accept.clone(),
        };
        engine.create_task(&step.shared.run.actor, task)?;
        hold(step, services, std::slice::from_ref(&name), Some(commit))?;
    }
    if engine.read(|state| state.get::<Unit>(&name))?.is_none_or(|unit| unit.proposal.is_none()) {
        let usual = format!("{} in run {} of {}", step.name(), step.run(), workflow.definition.name);
        workspaces(services)?.open(&author, &name, step.definition().intent.as_ref().unwrap_or(&usual))?;
    }
    let output = work(step, services, script, &name)?;
    let unit = engine.read(|state| Unit::find(state, &name))?;
    let output = json!({"unit": name, "workspace": unit.workspace, "head": unit.head(), "output": output});
    Ok(Outcome::Done(output, None))
}

/// Runs the agent and, if a commit node will take its unit, submits that. Gives what the agent printed.
fn work(step: &Step, services: &Services, script: &str, name: &str) -> Result<Value> {
    let (engine, workspaces, author) =
        (services.engine, workspaces(services)?, agent_of(step, step.slot.node));
    let unit = engine.read(|state| Unit::find(state, name))?;
    let on_line = |line: &str| engine.report(Progress::Output(line));
    let finished = command::prepare(workspaces.command(&author, &unit, script)?, step, services)?
        .on_line(&on_line)
        .run()?;
    if !finished.succeeded() {
        return Err(failure(command::describe(
            "the agent",
            &command::ending(step, &finished),
            &finished.tail,
        )));
    }
    if step.shared.workflow.commit_of(step.slot.node).is_some() {
        engine.read(|state| step.shared.run.fence(state))?;
        workspaces.submit(&author, &unit)?;
    }
    // An agent's work is its unit. What it says is often prose.
    Ok(accede_core::exact_json(&finished.stdout).unwrap_or_else(|_| finished.tail.into()))
}

/// The slots whose units a commit takes. An agent that fans out has its commit to itself.
fn unit_slots(step: &Step, commit: usize, items: Option<usize>) -> Vec<Slot> {
    let workflow = &step.shared.workflow;
    let agents = workflow.node(commit).commit.iter().flatten().map(|name| workflow.numbers[name]);
    match items {
        Some(count) => {
            agents.flat_map(|node| (0..count).map(move |item| Slot { node, item: Some(item) })).collect()
        }
        None => agents.map(Slot::from).collect(),
    }
}

/// Keeps the units from committing until the run reaches a node, whoever submits or lands them; or lets them go.
fn hold(step: &Step, services: &Services, units: &[String], until: Option<usize>) -> Result<()> {
    let run = &step.shared.run;
    let until = until.map(|node| format!("run {} reaches {}", run.id, step.shared.workflow.name(node)));
    services.engine.ledger.write(&run.actor, |transaction| {
        let hold = Hold { until, ..Hold::default() };
        units.iter().try_for_each(|unit| call::take_charge(transaction, run, unit, Some(hold.clone())))
    })
}

pub fn commit(job: &Job, services: &Services, agents: &[String], note: &dyn Fn(Value)) -> Result<Outcome> {
    let (step, engine) = (&job.step, services.engine);
    let items = step.node(&agents[0]).map_err(failure)?.as_array().map(Vec::len);
    let slots = unit_slots(step, step.slot.node, items);
    let names: Vec<String> = slots.iter().map(|&slot| step.unit_name(slot, ())).collect();
    let has_run = |slot: &Slot| step.ending(slot.node).state == NodeState::Done;
    if !slots.iter().any(has_run) {
        return Ok(Outcome::Done(json!({"units": [], "commit": null, "effects": []}), None));
    }
    // The task was made before it was known that these would be skipped.
    for (_, name) in slots.iter().zip(&names).filter(|(slot, _)| !has_run(slot)) {
        call::propose(job, services, name, None, None)?;
    }
    let mut repairs = job.memo.as_u64().unwrap_or(0);
    let units = loop {
        hold(step, services, &names, None)?;
        let unseen = engine.ledger.next()?.number;
        engine.wait_for(&step.shared.run.actor, &names[0])?;
        let units = engine.read(|state| Work::of(state, &Unit::find(state, &names[0])?))?.units;
        let returned = |(slot, name): (&Slot, &String)| {
            let unit = units.iter().find(|unit| unit.name == *name && unit.state == UnitState::Returned)?;
            has_run(slot).then_some((*slot, unit))
        };
        let returned: Vec<_> = slots.iter().zip(&names).filter_map(returned).collect();
        if units.iter().all(|unit| unit.state == UnitState::Committed) {
            break units;
        } else if returned.is_empty() || repairs >= u64::from(step.definition().repairs) {
            return Ok(call::undecided(job, &units, unseen));
        }
        repairs += 1;
        note(repairs.into());
        hold(step, services, &names, Some(step.slot.node))?;
        returned.into_iter().try_for_each(|(slot, unit)| repair(step, services, slot, unit))?;
    };
    let effects = call::send(job, services, &units[0])?;
    Ok(call::unsent(&effects).unwrap_or_else(|| {
        let commit = units.iter().rev().find_map(|unit| unit.landed.as_ref());
        let effects: Vec<_> = effects.iter().map(EffectView::of).collect();
        let remark = (repairs > 0).then(|| format!("committed after repair {repairs}"));
        Outcome::Done(json!({"units": names, "commit": commit, "effects": effects}), remark)
    }))
}

/// Runs an agent again, with its first input and with the reason for which its unit was returned.
fn repair(commit: &Step, services: &Services, slot: Slot, unit: &Unit) -> Result<()> {
    let mut step = Step::new(&commit.shared, slot);
    let node = commit.shared.workflow.node(slot.node);
    let brief = workspaces(services)?.reopen(&agent_of(&step, slot.node), unit)?;
    if let Some((list, index)) = node.for_each.as_ref().zip(slot.item) {
        step.item = step.evaluate(list).map_err(failure)?[index].take();
    }
    step.previous = json!({"error": brief, "output": null, "findings": unit.findings});
    step.args = node.args.as_ref().map(|args| step.evaluate(args)).transpose().map_err(failure)?;
    work(&step, services, node.agent.as_deref().unwrap_or_default(), &unit.name).map(drop)
}
