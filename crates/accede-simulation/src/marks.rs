//! Proof that each branch of recovery, and each refusal, really ran.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use accede_core::Event;
use accede_core::records::Outcome;

/// Words in the reason for an effect's outcome, and the branch that gives them.
const REASONS: [(&str, &str); 13] = [
    ("its sender stopped", "an attempt was taken over"),
    ("held up before it could send", "a stalled sender did not send"),
    ("may still arrive", "a lookup came too early"),
    ("does not have it", "a lookup ruled an effect out"),
    ("no tries are left", "a lookup ended an effect"),
    ("could not be asked", "a lookup failed for good"),
    ("the next was refused", "a refused retry left the outcome unknown"),
    ("was revoked", "a revocation stopped an effect"),
    ("expired at", "an expiry stopped an effect"),
    ("lacks the permission effect", "a new policy stopped an effect"),
    ("before it, did not happen", "a task's later effect was cancelled"),
    ("has since acted in lane", "a reversal was superseded"),
    ("found that it did not happen", "an owner gave an effect up"),
];

#[derive(Default)]
pub struct Marks(BTreeMap<String, u64>);

impl Marks {
    pub fn count(&mut self, name: &str) {
        *self.0.entry(name.to_owned()).or_default() += 1;
    }

    pub fn add(&mut self, other: &Self) {
        other.0.iter().for_each(|(name, count)| *self.0.entry(name.clone()).or_default() += count);
    }

    /// Counts the branches that an entry is a sign of.
    pub fn read(&mut self, event: &Event) {
        self.count("entries");
        match event {
            Event::Committed(_) => self.count("a ledger-only task committed"),
            Event::PublishAttempted { .. } => self.count("recovery pushed again"),
            Event::EffectRejoined { .. } => self.count("a late caller's effect rejoined its lane"),
            Event::ReversalQueued(_) => self.count("a reversal was queued"),
            Event::Judged { findings, .. } => {
                findings.iter().for_each(|finding| self.count(&format!("finding {}", finding.code)));
            }
            Event::EffectAdvanced { outcome, .. } => match outcome {
                Outcome::Done(_) => self.count("an effect was done"),
                Outcome::Again => self.count("an owner had an effect sent again"),
                Outcome::Later { reason, .. }
                | Outcome::Unknown(reason)
                | Outcome::Failed(reason)
                | Outcome::Cancelled(reason)
                | Outcome::NeedsOwner(reason) => {
                    let branches = REASONS.iter().filter(|(words, _)| reason.contains(words));
                    branches.for_each(|(_, branch)| self.count(branch));
                }
            },
            _ => {}
        }
    }

    #[cfg(test)]
    pub fn missing(&self) -> Vec<String> {
        let named = "a landing settled, a landing was overtaken, a landing was refused, \
            a landing found its intent closed, recovery settled, recovery was overtaken, recovery pushed again, \
            a late push moved the trunk, a late push missed, Decide turned a batch down, \
            a ledger-only task waited for an open intent, a ledger-only task passed an open intent, \
            a commit found its policy outdated, an attempt found its policy outdated, an effect waited its turn, \
            a late caller's effect rejoined its lane, \
            a request arrived late, a receiver deduplicated a repeat, a lookup found the effect, \
            a reversal was queued, an owner had an effect sent again, crashed before a push, crashed after a push, \
            crashed before settling, crashed during a request, paused during a request, paused before a push";
        let findings = "stale-read write-conflict invariant over-budget no-authority duplicate-effect \
            review-needed review-rejected approval-needed policy-change depends-on window-closed";
        let branches = named.split(", ").chain(REASONS.map(|(_, branch)| branch)).map(String::from);
        let all = branches.chain(findings.split(' ').map(|code| format!("finding {code}")));
        all.filter(|name| !self.0.contains_key(name)).collect()
    }
}

impl Display for Marks {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(name, count)| writeln!(formatter, "{count:>10}  {name}"))
    }
}
