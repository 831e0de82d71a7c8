//! `accede land --watch`: landing whenever the ledger or the trunk changes.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use accede_core::records::{Approval, Effect, Unit};
use accede_core::state::{Record, Records, Select};
use accede_core::{Oid, Result, digest};

use super::Invocation;
use crate::Caller;
use crate::ops::Exit;
use crate::ops::land::{Land, Landed};

const LOOK_EVERY: Duration = Duration::from_millis(100);
/// Windows, retries and remote trunks change with no entry in the log, so quiet times are tried too.
const SHORTEST_REST: Duration = Duration::from_secs(2);
const LONGEST_REST: Duration = Duration::from_secs(300);

pub fn land(invocation: &Invocation) -> Result<Exit> {
    let caller = invocation.caller()?;
    caller.engine.rules()?;
    let (mut shown, mut rest) = (HashMap::new(), SHORTEST_REST);
    loop {
        // Taken first, so that a proposal made while this round ends is not missed.
        let before = mark(&caller);
        let outcome = caller.perform(&Land {});
        invocation.spinner.stop();
        match outcome {
            Ok(Landed { mut units }) => {
                let last = std::mem::take(&mut shown);
                shown.extend(
                    units.iter().map(|unit| (unit.unit.clone(), digest(&(unit.since, &unit.effects)))),
                );
                units.retain(|unit| last.get(&unit.unit) != shown.get(&unit.unit));
                if !units.is_empty() {
                    invocation.output.report(&Landed { units })?;
                }
            }
            Err(error) => drop(invocation.output.error(&error)),
        }
        let started = Instant::now();
        while mark(&caller) == before && started.elapsed() < rest {
            std::thread::sleep(LOOK_EVERY);
        }
        rest = if started.elapsed() < rest { SHORTEST_REST } else { (rest * 2).min(LONGEST_REST) };
    }
}

/// Changes whenever there may be new work.
fn mark(caller: &Caller) -> Result<(String, Option<Oid>)> {
    // Not the log's length, nor a held unit's findings: each try changes those, and would cause the next.
    let waiting = caller.engine.read(|state| {
        let units = state.select::<Unit>(Select::list(Unit::QUEUE))?;
        let standing = |unit: &Unit| {
            (
                unit.name.clone(),
                unit.state,
                unit.proposal.as_ref().map(|proposal| proposal.number),
                unit.reviews.clone(),
                unit.consents.len(),
            )
        };
        let approvals = state.rows(Approval::TABLE, Select::Lists(""))?;
        let effects = state.rows(Effect::TABLE, Select::Lists(Effect::OPEN))?;
        let bodies: Vec<String> = approvals.into_iter().chain(effects).map(|row| row.body).collect();
        Ok(digest(&(units.iter().map(standing).collect::<Vec<_>>(), bodies)))
    })?;
    Ok((waiting, caller.engine.rules()?.tip))
}
