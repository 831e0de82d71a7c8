//! Is what the unit declared it read still current?

use jiff::Timestamp;

use super::Tally;
use crate::policy::Part;
use crate::records::{Budget, StoredValue};
use crate::state::{Records, State};
use crate::{Code, Finding, Pattern, Policy, Result, quoted};

/// What the `resource` of a read names.
pub enum Resource<'a> {
    Value(&'a str),
    Budget(&'a str),
    /// A URL or a fact: its version comes from outside the ledger and the trunk.
    Outside,
    Files(Vec<Pattern>),
}

impl<'a> Resource<'a> {
    pub fn parse(policy: &Policy, name: &'a str) -> Result<Self, String> {
        if let Some(parts) = policy.resources.get(name) {
            let files = parts.iter().map(|part| match part {
                Part::Files(pattern) => Ok(pattern.clone()),
                Part::Url(url) => Err(format!("{name} holds a URL, so declare a read of {url} itself")),
            });
            return files.collect::<Result<_, _>>().map(Self::Files);
        }
        if Part::is_url(name) && !policy.resources.values().flatten().any(|part| part.lists(name)) {
            return Err(format!("{name} is not under any URL in the policy's [resources]"));
        }
        Ok(match name.split_once(':') {
            Some(("value", key)) => Self::Value(key),
            Some(("budget", name)) => Self::Budget(name),
            Some(("http" | "https" | "fact", _)) => Self::Outside,
            Some(("file", path)) => Self::Files(vec![path.parse()?]),
            _ => Self::Files(vec![name.parse()?]),
        })
    }
}

/// The reads that the ledger itself can answer.
pub(super) fn check(state: &dyn State, now: Timestamp, tally: &mut Tally) -> Result<()> {
    for read in &tally.proposal.manifest.reads {
        let (version, writer, show) = match read.resource.split_once(':') {
            Some(("value", key)) => {
                let stored = state.get::<StoredValue>(key)?;
                let version = stored.as_ref().map_or(0, |stored| stored.version);
                (version, stored.map(|stored| stored.unit), format!("accede value get {}", quoted(key)))
            }
            Some(("budget", name)) => {
                let mut budget = state.get::<Budget>(name)?.unwrap_or_default().at(now);
                (budget.version, budget.spenders.pop(), format!("accede budget show {}", quoted(name)))
            }
            _ => continue,
        };
        let declared = read.version.as_deref().unwrap_or_default();
        if declared.parse() != Ok(version) {
            let by = writer.as_ref().map(|unit| format!(", last changed by {unit}")).unwrap_or_default();
            let message =
                format!("{} was read at version {declared} and is now at {version}{by}", read.resource);
            let next = format!("read it again ({show}), decide anew, and submit with the new version");
            tally
                .findings
                .push(Finding::block(Code::StaleRead, &read.resource, message).with(writer).hint(next));
        }
    }
    Ok(())
}
