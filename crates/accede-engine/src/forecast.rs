//! Early warning: which units under way will clash with each other, or with what has landed.

use std::collections::BTreeMap;

use accede_conflicts::{Detector, Draft, Merged};
use accede_core::records::Unit;
use accede_core::{Code, Finding, Oid, Result, Severity};
use accede_git::{Merge, Repository};

use crate::Engine;
use crate::plan::{behind, fork_point};

/// A unit's work as it stands.
pub struct UnderWay<'a> {
    pub unit: &'a Unit,
    pub head: Oid,
    /// The tree with its uncommitted work, if it has any.
    pub uncommitted: Option<Oid>,
}

/// One side of a pair: a unit, or the trunk since some unit left it.
struct Party<'a> {
    name: Option<&'a str>,
    base: Oid,
    head: &'a Oid,
    uncommitted: Option<&'a Oid>,
    draft: Draft<'a>,
}

impl Engine {
    /// Warnings by unit. `units` are oldest first.
    pub fn forecast(&self, tip: &Oid, units: &[UnderWay]) -> Result<BTreeMap<String, Vec<Finding>>> {
        let repository = self.project.repository()?;
        let detector = Detector::new(repository);
        let mut warnings: BTreeMap<String, Vec<Finding>> = BTreeMap::new();
        let mut trunks: BTreeMap<Oid, Party> = BTreeMap::new();
        let mut earlier: Vec<Party> = Vec::new();
        for UnderWay { unit, head, uncommitted } in units {
            let Some(base) = fork_point(repository, unit, head, tip)? else { continue };
            let draft = detector.draft(&base, uncommitted.as_ref().unwrap_or(head))?;
            let party = Party {
                name: Some(&unit.name),
                base: base.clone(),
                head,
                uncommitted: uncommitted.as_ref(),
                draft,
            };
            let mut own: Vec<Finding> = self.changed_reads(unit, &base, tip)?.into_iter().collect();
            if base != *tip && !trunks.contains_key(&base) {
                let draft = detector.draft(&base, tip)?;
                trunks.insert(
                    base.clone(),
                    Party { name: None, base: base.clone(), head: tip, uncommitted: None, draft },
                );
            }
            for other in trunks.get(&base).into_iter().chain(&earlier) {
                for finding in clashes(repository, &detector, other, &party)? {
                    let first = other.name.map_or_else(
                        || format!("accede update {}, then", unit.name),
                        |name| format!("agree with {name}, or once it has landed,"),
                    );
                    let hints = finding.hints.iter().map(|repair| format!("{first} {repair}")).collect();
                    let finding = Finding { severity: Severity::Warn, hints, ..finding };
                    if let Some(name) = other.name {
                        let hints = vec![format!(
                            "whichever of {name} and {} lands second must repair it",
                            unit.name
                        )];
                        let mirrored =
                            Finding { with: vec![unit.name.clone()], hints, change: None, ..finding.clone() };
                        warnings.entry(name.to_owned()).or_default().push(mirrored);
                    }
                    own.push(finding);
                }
            }
            warnings.entry(unit.name.clone()).or_default().extend(own);
            earlier.push(party);
        }
        Ok(warnings)
    }
}

fn clashes(
    repository: &Repository,
    detector: &Detector,
    first: &Party,
    second: &Party,
) -> Result<Vec<Finding>> {
    let name = second.name.unwrap_or_default();
    let other = |path: &str, subject: &str| match first.name {
        Some(name) => Ok(name.to_owned()),
        None => behind(repository, &first.base, first.head, path, subject),
    };
    if !first.draft.overlaps(&second.draft) {
        return detector.alongside(&first.draft, &second.draft, name, other);
    }
    let commit = |party: &Party| match party.uncommitted {
        Some(tree) => repository.scratch_commit(tree, &[party.head], "Uncommitted work"),
        None => Ok(party.head.clone()),
    };
    let (trunk, change) = (commit(first)?, commit(second)?);
    match repository.merge(&trunk, &change)? {
        Merge::Clean(merged) => {
            let base = repository.merge_base(&trunk, &change)?.unwrap_or_else(|| second.base.clone());
            let mut findings = detector.between(
                Merged { name, base: &base, started: None, trunk: &trunk, change: &change, merged: &merged },
                other,
            )?;
            // One of the two may have taken in a later trunk, which is not its own work.
            findings.retain(|finding| first.wrote(finding) && second.wrote(finding));
            Ok(findings)
        }
        Merge::Conflicts(mut paths) => {
            paths.retain(|path| {
                first.name.is_none() || first.draft.touches(path) && second.draft.touches(path)
            });
            let Some(path) = paths.first() else { return Ok(Vec::new()) };
            let other = other(path, path)?;
            let finding = Finding::warn(
                Code::MergeConflict,
                path,
                format!("git cannot merge what {name} and {other} do to {path}"),
            );
            Ok(vec![
                paths
                    .iter()
                    .take(20)
                    .fold(finding.with([other]).hint("resolve the conflict"), |finding, path| {
                        finding.at(path, None)
                    }),
            ])
        }
    }
}

impl Party<'_> {
    fn wrote(&self, finding: &Finding) -> bool {
        finding.locations.iter().any(|location| self.draft.touches(&location.path))
    }
}
