//! What a rule reports, and how it becomes a finding.

use std::collections::BTreeMap;

use accede_core::{Code, Finding, Location, Result, Severity};

use crate::Behind;
use crate::edit::Side;
use crate::file::File;

/// A finding lists this many of the places that need the same repair.
const PLACES: usize = 20;

pub struct Clash {
    pub severity: Severity,
    pub subject: String,
    /// The lines that break.
    pub places: Vec<Location>,
    /// Completes "PLACE …", as in "calls `open` with 2 arguments".
    pub does: String,
    /// Where the other side pulled the ground away.
    pub cause: Location,
    /// Completes ", which UNIT … in CAUSE", as in "removed".
    pub did: String,
    pub repair: String,
    /// Whether the cause is on the trunk's side, and the places on the change's.
    pub trunk_moved: bool,
}

/// `line` is counted from 0, as everywhere inside this crate.
pub fn place(file: &File, line: usize) -> Location {
    Location { path: file.path.clone(), line: Some(line + 1) }
}

pub fn block_if(precise: bool) -> Severity {
    if precise { Severity::Block } else { Severity::Warn }
}

/// One clash for each subject: the most severe, with the places of all.
pub fn gather(mut clashes: Vec<Clash>) -> impl Iterator<Item = Clash> {
    clashes.sort_by(|a, b| (a.severity, &a.places, &a.cause).cmp(&(b.severity, &b.places, &b.cause)));
    let mut subjects: BTreeMap<(String, bool), Clash> = BTreeMap::new();
    for clash in clashes {
        let key = (clash.subject.clone(), clash.trunk_moved);
        if let Some(first) = subjects.get_mut(&key) {
            for place in clash.places {
                if first.places.len() < PLACES && !first.places.contains(&place) {
                    first.places.push(place);
                }
            }
        } else {
            subjects.insert(key, clash);
        }
    }
    let mut clashes: Vec<_> = subjects.into_values().collect();
    clashes.sort_by_key(|clash| clash.severity);
    clashes.into_iter()
}

impl Clash {
    pub fn finding(self, name: &str, trunk: &Side, behind: impl Behind) -> Result<Finding> {
        let theirs = if self.trunk_moved { &self.cause } else { &self.places[0] };
        let other = behind(&theirs.path, &self.subject)?;
        let change = trunk.edit(&theirs.path).and_then(|edit| edit.excerpt(theirs.line?, &self.subject));
        let message = match self.trunk_moved {
            true => self.message("", &other),
            false => self.message(&format!(" (from {other})"), name),
        };

        Ok(Finding { change, ..self.into_finding(message).with([other]) })
    }

    /// For a clash that lies within one task.
    pub fn own_finding(self, name: &str) -> Finding {
        let message = self.message("", name);
        self.into_finding(message)
    }

    fn message(&self, origin: &str, mover: &str) -> String {
        format!("{}{origin} {}, which {mover} {} in {}", self.places[0], self.does, self.did, self.cause)
    }

    fn into_finding(self, message: String) -> Finding {
        let mut locations = self.places;
        locations.insert(1, self.cause);
        let finding = Finding::block(Code::SemanticConflict, self.subject, message).hint(self.repair);
        Finding { severity: self.severity, locations, ..finding }
    }
}
