//! Refusing, before anything is recorded, a manifest that could never be judged.

use std::collections::HashSet;

use accede_core::records::Budget;
use accede_core::source::check_exact_json;
use accede_core::state::State;
use accede_core::validate::effect::Resolved;
use accede_core::validate::order::{MOST_EFFECTS, sequence};
use accede_core::validate::read::Resource;
use accede_core::{Call, Error, Manifest, Oid, Pattern, Proposed, Read, Result, check_key};
use jiff::Timestamp;

use crate::{Engine, Rules};

fn wrong(cause: impl std::fmt::Display) -> Error {
    Error::input("bad-manifest", cause)
}

impl Engine {
    /// Also pins each version that names a commit by a branch or a short id.
    pub(super) fn check_manifest(
        &self,
        rules: &Rules,
        manifest: &mut Manifest,
        head: Option<&Oid>,
    ) -> Result<()> {
        if manifest.reads.len().max(manifest.proposed_effects.len()) > MOST_EFFECTS {
            return Err(wrong(format!(
                "a manifest has at most {MOST_EFFECTS} reads and {MOST_EFFECTS} proposed effects"
            )));
        }
        manifest.reads.iter_mut().try_for_each(|read| self.check_read(rules, read, head))?;
        let (mut keys, mut labels, mut identities) = (HashSet::new(), HashSet::new(), HashSet::new());
        for proposed in &manifest.proposed_effects {
            match proposed {
                Proposed::Set { key, to } => {
                    check_key("a value's key", key)?;
                    check_exact_json("a value", to)?;
                    keys.insert(key)
                        .then_some(())
                        .ok_or_else(|| wrong(format!("the manifest sets {key} twice")))?;
                }
                Proposed::Effect(call) => {
                    if !identities.insert(Resolved::new(&rules.policy, call)?.identity) {
                        let error = wrong(format!("the manifest has the same {} twice", call.effect));
                        return Err(error.hint("if both are meant, give each a `key` of its own"));
                    }
                    if let Some(label) = call.label.as_ref().filter(|label| !labels.insert(*label)) {
                        return Err(wrong(format!("two effects have the label {label:?}")));
                    }
                }
                Proposed::Modify(_) | Proposed::Spend { .. } => {}
            }
        }
        Ok(())
    }

    fn check_read(&self, rules: &Rules, read: &mut Read, head: Option<&Oid>) -> Result<()> {
        let resource = &read.resource;
        let patterns = match (Resource::parse(&rules.policy, resource).map_err(wrong)?, &read.version) {
            (Resource::Files(patterns), _) => patterns,
            (_, None) => {
                return Err(wrong(format!("the read of {resource} needs the `version` that was read")));
            }
            (Resource::Value(_) | Resource::Budget(_), Some(version)) if version.parse::<u64>().is_err() => {
                return Err(wrong(format!("the version of {resource} is a whole number, not {version:?}")));
            }
            _ => return Ok(()),
        };
        let (trunk, tip) = rules.trunk(self)?;
        let mut commits: Vec<Oid> = [tip].into_iter().chain(head).cloned().collect();
        if let Some(version) = &read.version {
            let commit = trunk.repository.resolve(version.trim_start_matches("git:"))?;
            let commit = commit
                .ok_or_else(|| wrong(format!("the version of {resource}, {version:?}, is no commit here")))?;
            read.version = Some(format!("git:{commit}"));
            commits.push(commit);
        }
        // A misspelt name would never go stale.
        let exists = |path: &Pattern| {
            commits.iter().any(|commit| {
                trunk.repository.object_header(&format!("{commit}:{path}")).is_ok_and(|found| found.is_some())
            })
        };
        if !rules.policy.resources.contains_key(resource)
            && patterns.iter().any(|path| path.is_literal() && !exists(path))
        {
            let error = wrong(format!(
                "the manifest reads {resource:?}, which is no path and no resource of the policy"
            ));
            return Err(error.suggest(resource, rules.policy.resources.keys()));
        }
        Ok(())
    }
}

/// The part that needs the ledger. `is_alone` says that the unit is a task of one.
pub(super) fn check_against(
    state: &dyn State,
    rules: &Rules,
    manifest: &Manifest,
    is_alone: bool,
    now: Timestamp,
) -> Result<()> {
    for proposed in &manifest.proposed_effects {
        if let Proposed::Spend { budget, .. } = proposed {
            Budget::find(state, budget, now)?;
        }
    }
    sequence(&rules.policy, &manifest.calls().collect::<Vec<&Call>>(), is_alone).map(drop).map_err(wrong)
}
