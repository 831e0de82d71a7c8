//! How each entry changes the state. Nothing here decides: it only keeps the books.

mod effects;
mod money;
mod units;

use jiff::Timestamp;

pub(crate) use effects::use_approval;
pub(crate) use money::take_charge;

use crate::records::{
    Approval, Commitment, Grant, Intent, Membership, StoredValue, TrunkPosition, Unit, UnitState,
};
use crate::state::{Overlay, Record, Records, Row};
use crate::{Entry, Error, Event, Result};

/// An entry's place in the log, and its time.
#[derive(Clone, Copy)]
pub struct Moment {
    pub number: u64,
    pub time: Timestamp,
}

pub fn apply(state: &mut Overlay, entry: &Entry) -> Result<()> {
    let moment = Moment { number: entry.number, time: entry.time };
    match &entry.event {
        Event::PolicySeen(policy) => state.put(policy),
        Event::TrunkMoved(position) => state.put(position),
        Event::TaskCreated(task) => {
            state.put(task);
            for unit in &task.units {
                state.put(&Membership { unit: unit.clone(), task: task.name.clone() });
            }
        }
        Event::Started(unit) => {
            let mut unit = Unit { started: moment.number, ..Unit::clone(unit) };
            units::enter(&mut unit, UnitState::Open, moment);
            state.put(&unit);
        }
        Event::Proposed { unit, proposal } => units::propose(state, unit, proposal, moment)?,
        Event::Reviewed { unit, review } => units::review(state, unit, review, moment)?,
        Event::Answered { unit, consent } => units::answer(state, unit, consent, moment)?,
        Event::Judged { unit, state: verdict, findings } => {
            units::judge(state, unit, *verdict, findings, moment)?
        }
        Event::Waived { unit, waiver } => units::waive(state, unit, waiver, moment)?,
        Event::Observed { unit, accesses } => units::observe(state, unit, &entry.actor, accesses, moment)?,
        Event::Withdrawn { unit } => units::judge(state, unit, UnitState::Withdrawn, &[], moment)?,
        Event::Checked(run) => state.put(run),
        Event::Committed(task) => commit(state, std::slice::from_ref(task), moment.number, moment)?,
        Event::Decided(intent) => state.put(intent),
        Event::PublishAttempted { .. } => {
            state.change("", |intent: &mut Intent| intent.attempts_in_doubt += 1)?;
        }
        Event::PublishRefused { .. } => {
            state.change("", |intent: &mut Intent| {
                intent.attempts_in_doubt = intent.attempts_in_doubt.saturating_sub(1);
            })?;
        }
        Event::Settled { intent } => {
            let intent = close(state, *intent)?;
            commit(state, &intent.tasks, intent.number, moment)?;
            state.put(&TrunkPosition { name: intent.trunk, tip: intent.new });
        }
        // An intent only reserves, so an abort has nothing to give back.
        Event::Aborted { intent, .. } => drop(close(state, *intent)?),
        Event::BudgetSet { name, limit, unit, period } => {
            money::set_budget(state, name, *limit, unit, *period, moment.time)?;
        }
        Event::EstimateSettled { charge, amount } => money::revise(state, charge, *amount, moment.time)?,
        Event::Granted(grant) => state.put(grant),
        Event::GrantRevoked { grant } => drop(state.change(grant, |grant: &mut Grant| grant.revoked = true)?),
        Event::ApprovalIssued(approval) => state.put(approval),
        Event::ApprovalRevoked { approval } => {
            state.change(approval, |approval: &mut Approval| approval.revoked = true)?;
        }
        Event::EffectAttempted { effect } => effects::attempt(state, effect, moment.time)?,
        Event::EffectAdvanced { effect, outcome } => effects::advance(state, effect, outcome, moment.time)?,
        Event::EffectSetAside { effect } => effects::set_aside(state, effect)?,
        Event::EffectRejoined { effect } => effects::rejoin(state, effect, moment.number, moment.time)?,
        Event::ReversalQueued(effect) => state.put(&**effect),
        Event::EffectHappenedLate { effect, result } => effects::note_late_success(state, effect, result)?,
        Event::Recorded { table, key, listing, body } => {
            let row = |body| Row { key: key.clone(), listing: listing.clone(), body };
            state.write(table, key.clone(), body.as_ref().map(ToString::to_string).map(row));
        }
    }
    Ok(())
}

fn close(state: &mut Overlay, number: u64) -> Result<Intent> {
    let open = state.only::<Intent>()?.filter(|intent| intent.number == number);
    state.write(Intent::TABLE, String::new(), None);
    open.ok_or_else(|| Error::failed("ledger", format!("intent {number} is not open")))
}

/// Makes real the tasks that entry `decided` accepted.
pub fn commit(state: &mut Overlay, tasks: &[Commitment], decided: u64, moment: Moment) -> Result<()> {
    for committed in tasks.iter().flat_map(|task| &task.units) {
        state.change(&committed.unit, |unit: &mut Unit| {
            units::enter(unit, UnitState::Committed, moment);
            unit.findings.clone_from(&committed.warnings);
            unit.landed = committed.code.as_ref().map(|code| code.commit.clone());
        })?;
        for set in &committed.sets {
            let version = state.get::<StoredValue>(&set.key)?.map_or(0, |stored| stored.version) + 1;
            let (key, value, unit) = (set.key.clone(), set.value.clone(), committed.unit.clone());
            state.put(&StoredValue { key, value, version, unit, entry: moment.number });
        }
        for charge in &committed.charges {
            take_charge(state, charge, moment.time)?;
        }
    }
    for (index, effect) in (0..).zip(tasks.iter().flat_map(|task| &task.effects)) {
        effects::release(state, effect, (decided << 16) + index)?;
    }
    Ok(())
}
