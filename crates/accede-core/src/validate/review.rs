//! Has a second reader accepted this very head?

use super::Tally;
use crate::records::{Review, Unit};
use crate::{Actor, Code, Finding, Policy};

pub(super) fn check(policy: &Policy, tally: &mut Tally) {
    tally.findings.extend(findings(policy, tally.unit));
}

/// Whether `reader` had a hand in the unit, by name or by harness session.
pub fn is_author(unit: &Unit, reader: &Actor) -> bool {
    let mut authors = unit.agents().chain([unit.actor()]);
    authors.any(|author| author.shares_context_with(reader))
}

/// What reviewers and owners have said against the unit's proposal, or have yet to say.
pub fn findings(policy: &Policy, unit: &Unit) -> Vec<Finding> {
    let name = &unit.name;
    let mut findings = Vec::new();
    if let Some(consent) = unit.consents.last().filter(|consent| consent.denied) {
        let finding =
            Finding::block(Code::NoAuthority, name, format!("{} denied this proposal", consent.by.name));
        findings.push(finding.hint(format!("propose something else, or drop it: accede withdraw {name}")));
    }
    let Some(head) = unit.head() else { return findings };
    if unit.consents.iter().any(|consent| consent.unreviewed.is_some() && policy.is_owner(&consent.by)) {
        return findings;
    }
    let reviews = unit.reviews.iter().filter(|review| review.head == *head);
    let mut accepting: Vec<&Actor> = Vec::new();
    for Review { by, accepted, note, .. } in reviews {
        if !accepted {
            let note = note.as_ref().map(|note| format!(": {note}")).unwrap_or_default();
            let finding =
                Finding::block(Code::ReviewRejected, name, format!("{} rejected it{note}", by.name));
            findings.push(finding.hint(format!("commit a repair, then: accede submit {name} --wait")));
        } else if !is_author(unit, by) && !accepting.iter().any(|other| other.shares_context_with(by)) {
            accepting.push(by);
        }
    }
    let required = if unit.agents().next().is_some() { policy.review.required } else { 0 };
    if findings.is_empty() && accepting.len() < required {
        let message = match required - accepting.len() {
            1 => "an agent wrote it, so someone else must review it".to_owned(),
            missing => format!("an agent wrote it, so {missing} more readers must review it"),
        };
        findings.push(
            Finding::block(Code::ReviewNeeded, name, message)
                .hint(format!("a reviewer reads it: accede review {name}"))
                .hint(format!("and answers: accede review {name} --accept --head {}", head.short())),
        );
    }
    findings
}

/// The manifest's prose: what no check or invariant stands behind, and a reviewer must confirm.
pub fn claims<'a>(policy: &Policy, unit: &'a Unit) -> Vec<&'a str> {
    let Some(manifest) = unit.proposal.as_ref().map(|proposal| &proposal.manifest) else { return Vec::new() };
    let is_prose =
        |text: &&String| !policy.checks.contains_key(*text) && !policy.invariants.contains_key(*text);
    manifest.assumptions.iter().chain(manifest.conditions().filter(is_prose)).map(String::as_str).collect()
}
