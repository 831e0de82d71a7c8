//! Would setting a value overwrite a write that the unit never saw?

use std::collections::HashMap;

use serde_json::Value;

use super::{Desk, Tally, authority};
use crate::records::{Assignment, StoredValue};
use crate::state::{Records, State};
use crate::{Amount, Code, Finding, Result, Verb, quoted};

pub(super) fn take(desk: &Desk, tally: &mut Tally, key: &str, value: &Value) -> Result<()> {
    authority::require(desk, tally, Verb::Set, key, Amount::ZERO)?;
    tally.taken.sets.push(Assignment { key: key.to_owned(), value: value.clone() });
    Ok(())
}

pub(super) fn check(state: &dyn State, tallies: &mut [Tally]) -> Result<()> {
    let mut setters = HashMap::new();
    for Tally { unit, proposal, taken, findings, .. } in tallies {
        for Assignment { key, .. } in &taken.sets {
            if let Some(sibling) = setters.insert(key, &unit.name) {
                let message = format!("{sibling} and {}, of one task, both set {key}", unit.name);
                let finding = Finding::block(Code::WriteConflict, key, message).with([sibling]);
                findings.push(finding.hint("leave the value to one of them, and submit again"));
            }
            // A declared read says which version the unit saw, and is judged as a read.
            let read =
                proposal.manifest.reads.iter().any(|read| read.resource.strip_prefix("value:") == Some(key));
            let unseen = |stored: &StoredValue| !read && stored.entry > unit.started.max(unit.informed);
            if let Some(stored) = state.get(key)?.filter(unseen) {
                let message = format!("{} set {key} after {} began", stored.unit, unit.name);
                let next =
                    format!("look at it (accede value get {}), decide anew, and submit again", quoted(key));
                findings
                    .push(Finding::block(Code::WriteConflict, key, message).with([stored.unit]).hint(next));
            }
        }
    }
    Ok(())
}
