//! In which order do a task's effects leave?

use super::Tally;
use crate::policy::Class;
use crate::records::Effect;
use crate::{Call, Code, Finding, Policy};

/// The most effects in one task.
pub const MOST_EFFECTS: usize = 1_000;

/// The indexes of `calls`, safest class first unless `after` says otherwise.
/// With `complete` false, the task has other units, which may define the names that are missing here.
pub fn sequence(policy: &Policy, calls: &[&Call], complete: bool) -> Result<Vec<usize>, String> {
    if calls.len() > MOST_EFFECTS {
        return Err(format!("a task may have at most {MOST_EFFECTS} effects"));
    }
    let mut followers = vec![Vec::new(); calls.len()];
    let mut waiting = vec![0; calls.len()];
    for (index, call) in calls.iter().enumerate() {
        for name in &call.after {
            let labelled = calls.iter().any(|other| other.label.as_ref() == Some(name));
            let named = |&other: &usize| match labelled {
                true => calls[other].label.as_ref() == Some(name),
                false => calls[other].effect == *name && other != index,
            };
            let before = waiting[index];
            for other in (0..calls.len()).filter(named) {
                followers[other].push(index);
                waiting[index] += 1;
            }
            if complete && waiting[index] == before {
                return Err(format!(
                    "{} comes after {name:?}, which is no other effect of the task",
                    call.effect
                ));
            }
        }
    }
    let class = |index: usize| {
        policy.effects.get(&calls[index].effect).map_or(Class::default(), |effect| effect.class)
    };
    let mut left: Vec<usize> = (0..calls.len()).collect();
    left.sort_by_key(|&index| class(index));
    let mut order = Vec::new();
    while let Some(position) = left.iter().position(|&index| waiting[index] == 0) {
        let index = left.remove(position);
        followers[index].iter().for_each(|&follower| waiting[follower] -= 1);
        order.push(index);
    }
    match left.first() {
        Some(&stuck) => {
            Err(format!("`after` goes round in a circle, so {} could never leave", calls[stuck].effect))
        }
        None => Ok(order),
    }
}

/// Sorts the frozen effects, and links each to its neighbours.
pub(super) fn arrange(policy: &Policy, tallies: &mut [Tally], effects: Vec<Effect>) -> Vec<Effect> {
    let calls: Vec<&Call> = tallies.iter().flat_map(|tally| tally.proposal.manifest.calls()).collect();
    // A call that could not be frozen already has its finding.
    if calls.len() != effects.len() {
        return Vec::new();
    }
    let order = sequence(policy, &calls, true).unwrap_or_else(|cause| {
        for tally in tallies.iter_mut().filter(|tally| tally.proposal.manifest.calls().next().is_some()) {
            let finding = Finding::block(Code::Invariant, "after", &cause);
            tally.findings.push(finding.hint("correct `after` in the manifest, and submit again"));
        }
        Vec::new()
    });
    let id = |position: Option<usize>| Some(effects[*order.get(position?)?].id.clone());
    let link = |(position, &index): (usize, &usize)| Effect {
        previous: id(position.checked_sub(1)),
        next: id(Some(position + 1)),
        ..effects[index].clone()
    };
    order.iter().enumerate().map(link).collect()
}
