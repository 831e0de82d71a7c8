//! Questions, approvals and effects. Each is a unit of the engine, named so that a resumed run finds it again.

use accede_core::records::{Approver, Effect, EffectState, Hold, Identity, Unit, UnitState};
use accede_core::state::{Records, State};
use accede_core::validate::effect::{Resolved, canonical};
use accede_core::{Call, Code, Event, Manifest, Proposed, Result};
use accede_engine::outbox::{effects_of, needs_owner};
use accede_engine::plan::Work;
use accede_engine::view::EffectView;
use accede_ledger::Transaction;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{Job, Outcome, Services, failure};
use crate::records::{Owned, Run, Trigger, Wait};

/// When to look again at an effect that is neither over nor an owner's to resolve.
const LOOK_AGAIN: SignedDuration = SignedDuration::from_secs(30);

/// A unit as it was judged, and the first entry that the judgement may not have seen.
pub struct Judged {
    unit: Unit,
    unseen: u64,
}

/// A question with no effect behind it. Its unit commits once an owner says yes.
pub fn ask(job: &Job, services: &Services, question: &str) -> Result<Outcome> {
    let step = &job.step;
    let details = step.args.as_ref().map(|args| format!(" {args}")).unwrap_or_default();
    let question = format!("{} of run {} asks: {question}{details}", step.name(), step.run());
    let name = step.unit_name(step.slot, &question);
    let Judged { unit, unseen } =
        propose(job, services, &name, None, Some(Hold { question: Some(question), ..Hold::default() }))?;
    Ok(match unit.consents.last().filter(|_| unit.state == UnitState::Committed) {
        Some(consent) => Outcome::Done(json!({"approved": true, "by": consent.by.name, "unit": name}), None),
        None => undecided(job, &[unit], unseen),
    })
}

/// Proposes the effect itself, held until the run reaches the node that sends it. So an answer covers exactly that call.
pub fn approval(job: &Job, services: &Services, effect: &str) -> Result<Outcome> {
    let (step, engine, call) = (&job.step, services.engine, call(job, effect)?);
    if let Some(earlier) = earlier_call(job, services, &call)? {
        return ask(
            job,
            services,
            &format!("go on? {effect} will not be sent, since {} was the same call", earlier.id),
        );
    }
    let (name, until) = (
        step.unit_name(step.slot, ()),
        format!("run {0} reaches the node that sends it: accede flow resume {0}", step.run()),
    );
    let hold = Hold { question: Some(format!("send {effect}?")), until: Some(until), ..Hold::default() };
    let Judged { unit, unseen } = propose(job, services, &name, Some(&call), Some(hold))?;
    let by = match engine.reserve_approval(&step.shared.run.actor, &name)? {
        Some(Approver::Owner(by) | Approver::Approval(by)) => by,
        None => return Ok(undecided(job, &[unit], unseen)),
    };
    let output = json!({"approved": true, "by": by, "unit": name, "args": call.args, "key": call.key});
    Ok(Outcome::Done(output, None))
}

pub fn effect(job: &Job, services: &Services, effect: &str) -> Result<Outcome> {
    let (step, engine, call) = (&job.step, services.engine, call(job, effect)?);
    let (approved, is_gated) = approved_unit(job, &call);
    let mut name = approved.unwrap_or_else(|| step.unit_name(step.slot, 0));
    // Only an effect that certainly failed makes way for another.
    for retry in 1..=job.retries {
        let effects =
            engine.read(|state| state.get(&name)?.map(|unit| effects_of(state, &unit)).transpose())?;
        if effects.iter().flatten().any(|effect| effect.progress.state == EffectState::Failed) {
            name = step.unit_name(step.slot, retry);
        }
    }
    let is_ours =
        engine.read(|state| state.get::<Unit>(&name))?.is_some_and(|unit| unit.state == UnitState::Committed);
    let (unit, remark) =
        match earlier_call(job, services, &call)?.filter(|earlier| !is_ours && earlier.unit != name) {
            Some(earlier) => {
                let remark = format!(
                    "nothing was sent: {} was the same call; for a new one each run, add `key: run`",
                    earlier.id
                );
                (engine.read(|state| Unit::find(state, &earlier.unit))?, Some((earlier.id, remark)))
            }
            None => {
                // Past an approval node, a call that differs from the approved one is asked about again.
                let hold =
                    is_gated.then(|| Hold { question: Some(format!("send {effect}?")), ..Hold::default() });
                match propose(job, services, &name, Some(&call), hold)? {
                    Judged { unit, .. } if unit.state == UnitState::Committed => (unit, None),
                    Judged { unit, unseen } => return Ok(undecided(job, &[unit], unseen)),
                }
            }
        };
    let (id, remark) = remark.unzip();
    let mut effects = send(job, services, &unit)?;
    effects.retain(|effect| id.as_ref().is_none_or(|id| effect.id == *id));
    Ok(unsent(&effects).unwrap_or_else(|| {
        Outcome::Done(effects.pop().map(|effect| effect.progress.result).unwrap_or_default(), remark)
    }))
}

fn call(job: &Job, effect: &str) -> Result<Call> {
    let key =
        job.step.definition().key.as_ref().map(|key| job.step.evaluate(key)).transpose().map_err(failure)?;
    let key = match key {
        Some(Value::Null) => return Err(failure("`key` is null")),
        Some(Value::String(text)) => Some(text),
        other => other.map(|key| canonical(&key).to_string()),
    };
    Ok(Call { effect: effect.to_owned(), args: canonical(&job.args()), key, ..Call::default() })
}

/// The effect of which this call is a replay. Within one run, two equal calls are a mistake, and no replay.
fn earlier_call(job: &Job, services: &Services, call: &Call) -> Result<Option<Effect>> {
    let (run, identity) =
        (&job.step.shared.run, Resolved::new(&services.engine.rules()?.policy, call)?.identity);
    services.engine.read(|state| {
        let Some(holder) = Identity::latest(state, &identity)? else { return Ok(None) };
        let is_replay = holder.holds_identity(Timestamp::now())
            && canonical(&holder.args) == call.args
            && Unit::find(state, &holder.unit)?.actor().name == run.actor.name
            && state.get::<Owned>(&holder.unit)?.is_none_or(|owned| owned.run != run.id);
        Ok(is_replay.then_some(holder))
    })
}

/// The unit in which an earlier node had this call approved, and whether any had its effect approved.
fn approved_unit(job: &Job, call: &Call) -> (Option<String>, bool) {
    let (step, workflow) = (&job.step, &job.step.shared.workflow);
    let gates = workflow
        .ancestors(step.slot.node)
        .filter(|&node| workflow.node(node).approval.as_ref() == Some(&call.effect));
    let outputs = gates
        .map(|node| step.ending(node))
        .filter(|ending| ending.state != crate::NodeState::Skipped || ending.failure.is_some());
    let answers: Vec<&Value> = outputs
        .flat_map(|ending| {
            ending.output.as_array().map_or(std::slice::from_ref(&ending.output), Vec::as_slice)
        })
        .collect();
    let covers =
        |answer: &&&Value| answer["args"] == call.args && answer["key"].as_str() == call.key.as_deref();
    // Equal items each have their own answer, so that the second is seen to be a duplicate.
    let own = step.slot.item.and_then(|item| answers.get(item)).filter(covers);
    let unit = own.or_else(|| answers.iter().find(covers)).and_then(|answer| answer["unit"].as_str());
    (unit.map(String::from), !answers.is_empty())
}

/// Proposes and judges a unit, in a transaction that also proves that this process still has the run's turn.
pub fn propose(
    job: &Job,
    services: &Services,
    name: &str,
    call: Option<&Call>,
    hold: Option<Hold>,
) -> Result<Judged> {
    let (run, unseen) = (&job.step.shared.run, services.engine.ledger.next()?.number);
    let manifest = Manifest {
        intent: Some(format!("for run {} of {}", run.id, run.workflow)),
        proposed_effects: call.cloned().map(Proposed::Effect).into_iter().collect(),
        ..Manifest::default()
    };
    let unit = services.engine.call(&run.actor, manifest, None, |transaction| {
        take_charge(transaction, run, name, hold).map(|()| name.to_owned())
    })?;
    Ok(Judged { unit, unseen })
}

/// Makes a unit the run's, and sets its hold. It refuses unless this process still has the run's turn.
pub fn take_charge(transaction: &mut Transaction, run: &Run, name: &str, hold: Option<Hold>) -> Result<()> {
    run.fence(transaction)?;
    if transaction.get::<Unit>(name)?.is_some_and(|unit| unit.state == UnitState::Withdrawn) {
        return Err(failure(format!("{name} was withdrawn")));
    }
    if transaction.get::<Owned>(name)?.is_none() {
        transaction.log(Event::record(&Owned { run: run.id.clone(), unit: name.to_owned() }))?;
    }
    let old = transaction.get::<Hold>(name)?;
    let reserved = old.as_ref().and_then(|old| old.reserved);
    let new = hold.map(|hold| Hold { unit: name.to_owned(), reserved, ..hold });
    new.filter(|new| Some(new) != old.as_ref())
        .iter()
        .try_for_each(|new| transaction.log(Event::record(new)).map(drop))
}

/// The outcome for a task that has not committed: it waits if it is only held.
pub fn undecided(job: &Job, units: &[Unit], unseen: u64) -> Outcome {
    let mut findings: Vec<_> =
        units.iter().flat_map(|unit| &unit.findings).filter(|finding| finding.blocks()).collect();
    if findings.iter().any(|finding| finding.code != Code::DependsOn) {
        findings.retain(|finding| finding.code != Code::DependsOn);
    }
    let reasons: Vec<_> =
        findings.iter().map(|finding| format!("{}: {}", finding.code, finding.message)).collect();
    let (reason, timeout) = (reasons.join("; "), job.step.definition().timeout);
    let due = timeout.map(|timeout| job.began + timeout.0);
    match (units.iter().find(|unit| !unit.state.is_proposed()), timeout) {
        (Some(unit), _) => Outcome::Failed(format!("{} is {}: {reason}", unit.name, unit.state)),
        (_, Some(timeout)) if due <= Some(Timestamp::now()) => {
            Outcome::Failed(format!("no answer within {timeout}: {reason}"))
        }
        _ => Outcome::Waiting(Wait {
            reason,
            hints: findings.iter().flat_map(|finding| finding.hints.clone()).collect(),
            unknown: false,
            trigger: Trigger { units: units.iter().map(|unit| unit.name.clone()).collect(), unseen, due },
        }),
    }
}

/// Sends the effects of a committed unit's task, and gives them as they then stand.
pub fn send(job: &Job, services: &Services, unit: &Unit) -> Result<Vec<Effect>> {
    let (engine, step) = (services.engine, &job.step);
    let work = engine.read(|state| Work::of(state, unit))?;
    engine.send_effects(&step.shared.run.actor, Some(&work), step.definition().time_limit())?;
    let all =
        |state: &dyn State| work.units.iter().map(|unit| effects_of(state, unit)).collect::<Result<Vec<_>>>();
    Ok(engine.read(all)?.concat())
}

/// The outcome if any of these effects is not done. One that may yet happen is waited for, whatever the time-out.
pub fn unsent(effects: &[Effect]) -> Option<Outcome> {
    let open: Vec<&Effect> = effects.iter().filter(|effect| !effect.progress.state.is_finished()).collect();
    let stuck = open.iter().copied().find(|effect| needs_owner(effect));
    let failed = || effects.iter().find(|effect| effect.progress.state != EffectState::Done);
    let EffectView { id, name, state, reason, hints, not_before, unit, .. } =
        EffectView::of(stuck.or(open.first().copied()).or_else(failed)?);
    let reason = format!(
        "effect {id} ({name}) is {state}{}",
        reason.map(|reason| format!(": {reason}")).unwrap_or_default()
    );
    let due = stuck.is_none().then(|| not_before.unwrap_or(Timestamp::now() + LOOK_AGAIN));
    let trigger = Trigger { units: vec![unit], unseen: 0, due };
    Some(match open.is_empty() {
        true => Outcome::Failed(reason),
        false => Outcome::Waiting(Wait { reason, hints, unknown: stuck.is_some(), trigger }),
    })
}
