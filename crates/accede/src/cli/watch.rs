//! `accede land --watch`: landing whenever the ledger or the trunk changes.

use std::collections::HashMap;

use accede_core::{Result, digest};

use super::Invocation;
use crate::background::{LONGEST_REST, outbox_mark, queue_mark, repeat};
use crate::ops::Exit;
use crate::ops::land::{Land, Landed};

pub fn land(invocation: &Invocation) -> Result<Exit> {
    let caller = invocation.caller()?;
    caller.engine.rules()?;
    let mut shown = HashMap::new();
    let round = || {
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
        Ok(())
    };
    repeat(LONGEST_REST, || (queue_mark(&caller), outbox_mark(&caller)), round).map(|never| match never {})
}
