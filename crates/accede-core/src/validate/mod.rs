//! The questions that the commit asks of a task, one file each.
//!
//! Those about trees ([`gate`], [`tree_invariants`]) are asked once, while planning, since trees do
//! not change. Those about the ledger are asked by [`validate`], and again inside the transaction.

mod approval;
pub mod authority;
mod budget;
mod deletions;
mod document;
pub mod effect;
pub mod gate;
mod hold;
mod invariant;
pub mod observed;
pub mod order;
pub mod read;
pub mod review;
mod script;
pub mod tree_invariants;
pub mod waiver;
mod write;

use jiff::Timestamp;

pub use deletions::deleted_tests;

use crate::derive::{self, Moment};
use crate::records::{Commitment, CommittedUnit, Effect, Landing, Proposal, Task, Unit, UnitState};
use crate::state::{Overlay, Records, State};
use crate::{Code, Finding, Policy, Proposed, Result};

/// A task as planned: its proposals, and what their code does to the trunk.
#[derive(Clone, Debug)]
pub struct Candidate {
    pub task: Task,
    pub members: Vec<Member>,
}

#[derive(Clone, Debug)]
pub struct Member {
    pub unit: String,
    pub proposal: u64,
    pub code: Option<Landing>,
    /// What was found outside the ledger: in trees, and at URLs.
    pub findings: Vec<Finding>,
}

/// A commitment that passed validation. Nothing else can make one, and the commit takes nothing else.
#[derive(Debug, PartialEq)]
#[must_use]
pub struct Validated(Commitment);

impl Validated {
    pub fn commitment(&self) -> &Commitment {
        &self.0
    }

    pub fn into_commitment(self) -> Commitment {
        self.0
    }
}

/// Why one proposal of a task cannot commit.
#[derive(Clone, Debug, PartialEq)]
pub struct Judgement {
    pub unit: String,
    pub proposal: u64,
    /// The unit's last change when it was judged.
    pub seen: u64,
    pub findings: Vec<Finding>,
}

impl Judgement {
    pub fn of(unit: &Unit, findings: Vec<Finding>) -> Self {
        let proposal = unit.proposal.as_ref().map_or(0, |proposal| proposal.number);
        Self { unit: unit.name.clone(), proposal, seen: unit.changed, findings }
    }

    pub fn state(&self) -> UnitState {
        let mut blocks = self.findings.iter().filter(|finding| finding.blocks()).peekable();
        match blocks.peek() {
            None => UnitState::Queued,
            Some(_) => match blocks.all(|finding| finding.code.holds()) {
                true => UnitState::Held,
                false => UnitState::Returned,
            },
        }
    }
}

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Accepted(Validated),
    Blocked(Vec<Judgement>),
    /// One of its proposals was replaced, withdrawn or decided meanwhile.
    Outdated,
}

/// What validation works on: the ledger with the task's own takings so far laid over it.
struct Desk<'a> {
    state: Overlay<'a>,
    policy: &'a Policy,
    now: Timestamp,
}

/// What one unit takes, and what stands against it.
struct Tally<'a> {
    unit: &'a Unit,
    proposal: &'a Proposal,
    /// Its own conditions and its task's.
    conditions: Vec<&'a String>,
    taken: CommittedUnit,
    findings: Vec<Finding>,
}

/// Judges a task as if it were the log's next entry.
pub fn validate(
    state: &dyn State,
    policy: &Policy,
    candidate: &Candidate,
    moment: Moment,
) -> Result<Verdict> {
    let units = candidate.members.iter().map(|member| state.get::<Unit>(&member.unit));
    let units = units.collect::<Result<Vec<_>>>()?;
    let mut tallies = Vec::new();
    for (member, unit) in candidate.members.iter().zip(&units) {
        let Some(tally) = unit.as_ref().and_then(|unit| Tally::new(unit, member, &candidate.task)) else {
            return Ok(Verdict::Outdated);
        };
        tallies.push(tally);
    }
    let mut desk = Desk { state: Overlay::new(state), policy, now: moment.time };
    let mut effects = Vec::new();
    for tally in &mut tallies {
        read::check(state, moment.time, tally)?;
        review::check(policy, tally);
        waiver::apply(tally);
        observed::check(state, tally)?;
        gate::check(policy, tally);
        take(&mut desk, tally, &mut effects)?;
        hold::check(&desk, tally)?;
    }
    write::check(state, &mut tallies)?;
    let effects = order::arrange(policy, &mut tallies, effects);
    let units = tallies.iter().map(|tally| tally.taken.clone()).collect();
    let mut commitment = Commitment { task: candidate.task.name.clone(), units, effects };
    if invariant::any(policy) {
        let mut after = Overlay::new(state);
        derive::commit(&mut after, std::slice::from_ref(&commitment), moment.number, moment)?;
        invariant::check(&after, policy, moment.time, &mut tallies)?;
    }
    if tallies.iter().flat_map(|tally| &tally.findings).any(Finding::blocks) {
        return Ok(Verdict::Blocked(judgements(&candidate.task.name, tallies)));
    }
    for (unit, tally) in commitment.units.iter_mut().zip(tallies) {
        unit.warnings = tally.findings;
    }
    Ok(Verdict::Accepted(Validated(commitment)))
}

impl<'a> Tally<'a> {
    fn new(unit: &'a Unit, member: &Member, task: &'a Task) -> Option<Self> {
        let proposal = unit.proposal.as_ref().filter(|proposal| proposal.number == member.proposal)?;
        let taken = CommittedUnit {
            unit: unit.name.clone(),
            proposal: proposal.number,
            code: member.code.clone(),
            sets: Vec::new(),
            charges: Vec::new(),
            authority: Vec::new(),
            warnings: Vec::new(),
        };
        let conditions = proposal.manifest.conditions().chain(&task.accept).collect();
        unit.state.is_proposed().then(|| Self {
            unit,
            proposal,
            conditions,
            taken,
            findings: member.findings.clone(),
        })
    }
}

/// Takes, on the desk, the authority, money and approvals for all that a unit really does.
fn take(desk: &mut Desk, tally: &mut Tally, effects: &mut Vec<Effect>) -> Result<()> {
    authority::for_code(desk, tally)?;
    let proposal = tally.proposal;
    for (index, proposed) in proposal.manifest.proposed_effects.iter().enumerate() {
        match proposed {
            Proposed::Set { key, to } => write::take(desk, tally, key, to)?,
            Proposed::Spend { budget, amount, estimate } => {
                budget::spend(desk, tally, proposal.id('c', index), budget, *amount, *estimate)?;
            }
            Proposed::Modify(_) | Proposed::Effect(_) => {}
        }
    }
    for (index, call) in proposal.manifest.calls().enumerate() {
        let effect = effect::take(desk, tally, proposal.id('e', index), call, effects)?;
        effects.extend(effect);
    }
    Ok(())
}

/// A task commits whole, so units with nothing against them wait for the others.
fn judgements(task: &str, tallies: Vec<Tally>) -> Vec<Judgement> {
    let is_blocked = |tally: &Tally| tally.findings.iter().any(Finding::blocks);
    let blocked: Vec<_> =
        tallies.iter().filter(|tally| is_blocked(tally)).map(|tally| tally.unit.name.clone()).collect();
    let judge = |mut tally: Tally| {
        if !is_blocked(&tally) {
            tally.findings.push(waits_for(task, &blocked));
        }
        // A proposal that must be repaired waits for nobody, and its brief should not say so.
        if tally.findings.iter().any(|finding| finding.blocks() && !finding.code.holds()) {
            tally.findings.retain(|finding| !(finding.blocks() && finding.code.holds()));
        }
        Judgement::of(tally.unit, tally.findings)
    };
    tallies.into_iter().map(judge).collect()
}

/// The finding for a unit whose task has other units that are not ready.
pub fn waits_for(task: &str, others: &[String]) -> Finding {
    let message = format!("task {task} commits as a whole, and waits for {}", others.join(" and "));
    Finding::block(Code::DependsOn, task, message)
        .with(others)
        .hint("nothing to do here: it commits once the others are ready; see accede status")
}
