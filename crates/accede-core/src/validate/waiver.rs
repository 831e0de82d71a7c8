//! Has a second reader called a semantic conflict harmless?

use super::Tally;
use super::review::is_author;
use crate::records::{Unit, Waiver};
use crate::{Code, Finding};

/// A waived finding stays in the log, as a warning.
pub(super) fn apply(tally: &mut Tally) {
    for finding in tally.findings.iter_mut().filter(|finding| finding.blocks()) {
        if let Some(Waiver { by, reason, .. }) = covering(tally.unit, finding) {
            finding.waive(&by.name, reason);
        }
    }
}

pub fn covering<'a>(unit: &'a Unit, finding: &Finding) -> Option<&'a Waiver> {
    let mut waivers = unit.waivers.iter().filter(|_| finding.code == Code::SemanticConflict);
    waivers.find(|waiver| {
        waiver.subject == finding.subject && unit.head() == Some(&waiver.head) && !is_author(unit, &waiver.by)
    })
}
