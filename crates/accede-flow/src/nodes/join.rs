//! Joins: one record of several branches, and what to do when some are missing.

use accede_core::Result;
use jiff::Timestamp;
use serde_json::{Map, Value};

use super::{Job, Outcome, Services, call};
use crate::NodeState;
use crate::definition::OnFailure;

/// No node's name starts with `_`, so these keys are free.
pub const DEGRADED: &str = "_degraded";
const SKIPPED: &str = "_skipped";

pub fn join(job: &Job, services: &Services, branches: &[String]) -> Result<Outcome> {
    let (step, node, workflow) = (&job.step, job.step.definition(), &job.step.shared.workflow);
    let (mut record, mut skipped, mut lost) = (Map::new(), Vec::new(), Map::new());
    let (now, mut has_any) = (Timestamp::now(), false);
    for (place, name) in branches.iter().chain(&node.after).enumerate() {
        let (ending, is_branch) = (step.ending(workflow.numbers[name]), place < branches.len());
        let is_stale = is_branch
            && ending.state == NodeState::Done
            && node.fresh.is_some_and(|fresh| ending.at + fresh.0 < now);
        let fault = match (&ending.failure, node.fresh) {
            (Some(reason), _) if ending.state == NodeState::Failed => Some(format!("failed: {reason}")),
            (Some(reason), _) => Some(format!("did not run: {reason}")),
            (None, Some(fresh)) if is_stale => Some(format!("is older than {fresh}")),
            _ => None,
        };
        let is_present = ending.state == NodeState::Done && !is_stale;
        if !is_present && node.require.contains(name) {
            return Ok(Outcome::Failed(format!(
                "it requires {name}, which {}",
                fault.as_deref().unwrap_or("was skipped")
            )));
        }
        if is_branch {
            has_any |= is_present;
            record.insert(name.clone(), if is_present { ending.output.clone() } else { Value::Null });
            skipped.extend((!is_present && fault.is_none()).then_some(name.as_str()));
        }
        lost.extend(fault.map(|fault| (name.clone(), fault.into())));
    }
    if !skipped.is_empty() {
        record.insert(SKIPPED.into(), skipped.into());
    }
    if lost.is_empty() {
        return Ok(Outcome::Done(record.into(), None));
    }
    let faults = lost.iter().map(|(name, fault)| format!("{name} {}", fault.as_str().unwrap_or_default()));
    let faults = faults.collect::<Vec<_>>().join("; ");
    let names = lost.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
    match node.on_failure {
        OnFailure::Fail => return Ok(Outcome::Failed(faults)),
        OnFailure::Degrade if !has_any => return Ok(Outcome::Failed(format!("no branch is left: {faults}"))),
        OnFailure::Degrade => {}
        OnFailure::Ask => match call::ask(job, services, &format!("go on without {names}? {faults}"))? {
            Outcome::Done(..) => {}
            other => return Ok(other),
        },
    }
    record.insert(DEGRADED.into(), lost.into());
    Ok(Outcome::Done(record.into(), Some(format!("degraded: it went on without {names}"))))
}
