//! The declared reads whose versions live outside the ledger: files, URLs and facts.

use accede_core::policy::Part;
use accede_core::records::Unit;
use accede_core::validate::read::Resource;
use accede_core::{Code, Finding, Oid, Pattern, Policy, Read, Result};

use super::{blame, repair};
use crate::Engine;
use crate::adapters::Outside;

impl Engine {
    /// `trunk` is the planned trunk just before the unit's task.
    pub(crate) fn stale_reads(
        &self,
        policy: &Policy,
        unit: &Unit,
        trunk: Option<&Oid>,
    ) -> Result<Vec<Finding>> {
        let mut findings = self.stale_outside_reads(policy, unit, trunk)?;
        for read in unit.proposal.iter().flat_map(|proposal| &proposal.manifest.reads) {
            findings.extend(match (Resource::parse(policy, &read.resource), trunk) {
                (Ok(Resource::Files(patterns)), Some(trunk)) => {
                    self.stale_files(unit, read, &patterns, trunk)?
                }
                (Ok(Resource::Files(_)), None) => Some(stale(read, "there is no trunk to compare it with")),
                (Ok(_), _) => None,
                (Err(cause), _) => Some(stale(read, &cause)),
            });
        }
        Ok(findings)
    }

    /// These can change while the checks run, so they are asked again just before Decide.
    pub(crate) fn stale_outside_reads(
        &self,
        policy: &Policy,
        unit: &Unit,
        trunk: Option<&Oid>,
    ) -> Result<Vec<Finding>> {
        let mut findings = Vec::new();
        for read in unit.proposal.iter().flat_map(|proposal| &proposal.manifest.reads) {
            if !matches!(Resource::parse(policy, &read.resource), Ok(Resource::Outside)) {
                continue;
            }
            let version = read.version.as_deref().unwrap_or_default();
            let staleness = match &self.facts {
                _ if Part::is_url(&read.resource) => self.stale_url(policy, &read.resource, version),
                Some(facts) => facts.staleness(self, &read.resource, version, trunk),
                None => Ok(Some("this program has no facts".to_owned())),
            };
            findings.extend(match staleness {
                Ok(reason) => reason.map(|reason| stale(read, &reason)),
                Err(error) => {
                    let message = format!("the version of {} cannot be learned now: {error}", read.resource);
                    Some(Finding::block(Code::DependsOn, &read.resource, message).hint("later: accede land"))
                }
            });
        }
        Ok(findings)
    }

    fn stale_url(&self, policy: &Policy, url: &str, version: &str) -> Result<Option<String>> {
        let opaque = |tag: &str| tag.trim_start_matches("W/").trim_matches('"').to_owned();
        Ok(match self.outside(policy).etag(url)? {
            Some(now) if opaque(&now) == opaque(version) => None,
            Some(now) => Some(format!("it was read at {version} and is now at {now}")),
            None => Some("it is gone, or has no ETag".to_owned()),
        })
    }

    fn stale_files(
        &self,
        unit: &Unit,
        read: &Read,
        patterns: &[Pattern],
        trunk: &Oid,
    ) -> Result<Option<Finding>> {
        let repository = self.project.repository()?;
        let declared = read.version.as_ref().map(|version| version.trim_start_matches("git:"));
        let commit = declared.or(unit.head().or(unit.base.as_ref()).map(|id| &**id));
        // The unit's own commits are no change by someone else, so start where it left the trunk.
        let commit = commit.map(|commit| repository.resolve(commit)).transpose()?.flatten();
        let Some(base) = commit.map(|commit| repository.merge_base(&commit, trunk)).transpose()?.flatten()
        else {
            return Ok(Some(stale(read, "its version is no commit in the trunk's history")));
        };
        let mut changes = repository.diff(&base, trunk)?;
        changes.retain(|change| patterns.iter().any(|pattern| pattern.matches(&change.path)));
        let Some(first) = changes.first() else { return Ok(None) };
        let finding = Finding::block(Code::StaleRead, &read.resource, "");
        let finding = changes.iter().take(20).fold(finding, |finding, change| finding.at(&change.path, None));
        let mut finding = blame(repository, &base, trunk, finding)?;
        let (resource, others) = (&read.resource, finding.with.join(" and "));
        finding.message =
            format!("it read {resource} at {}, and {others} has since changed {}", base.short(), first.path);
        let work = match declared {
            Some(_) => format!("read it again, declare version git:{} in the manifest", trunk.short()),
            None => "read it again".to_owned(),
        };
        let step =
            if unit.branch.is_some() { repair(unit, &work) } else { format!("{work}, and submit again") };
        Ok(Some(finding.hint(step)))
    }
}

fn stale(read: &Read, reason: &str) -> Finding {
    Finding::block(
        Code::StaleRead,
        &read.resource,
        format!("the read of {} is stale: {reason}", read.resource),
    )
    .hint("read it again, decide anew, and submit with the new version")
}
