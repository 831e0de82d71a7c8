//! Choosing the next batch: the oldest tasks that stand together.

use accede_core::records::{Commitment, Unit};
use accede_core::state::Overlay;
use accede_core::validate::{Candidate, Judgement, Verdict, validate};
use accede_core::{Code, Finding, Policy, Result, derive};

use super::pass::Pass;
use crate::plan::{Dependencies, Planned, Planner, Work};
use crate::{Rules, commit};

pub const LARGEST_BATCH: usize = 64;

impl Pass<'_> {
    /// Tasks that fail are judged and dismissed on the way. The batch's own stay in `waiting`.
    pub(super) fn plan(&mut self, rules: &Rules) -> Result<Vec<Planned>> {
        let (engine, policy) = (self.engine, &*rules.policy);
        let (_, tip) = rules.trunk(engine)?;
        let mut batch: Vec<Planned> = Vec::new();
        let is_current = engine.ledger.write(self.actor, |transaction| {
            let is_current = rules.are_current(transaction)?;
            is_current
                .then(|| commit::note(transaction, policy, rules.seen()))
                .transpose()
                .map(|_| is_current)
        })?;
        if !is_current {
            return Ok(batch);
        }
        let dependencies = Dependencies::load(engine, self.repository, tip)?;
        let planner = Planner::new(engine, self.repository, policy);
        let mut accepted: Vec<Commitment> = Vec::new();
        for name in self.waiting.clone() {
            let work = engine.read(|state| Work::of(state, &Unit::find(state, &name)?))?;
            if engine.hold_if_incomplete(self.actor, &work)? {
                self.dismiss(&work);
                continue;
            }
            if !work.units.iter().all(|unit| dependencies.knows(unit)) {
                continue;
            }
            let mut planned = planner.stage(work, batch.last().map_or(tip, |last| &last.after))?;
            // A policy change lands alone, and nothing younger overtakes it.
            if planned.policy.is_some() && !batch.is_empty() && self.may_land(&planned) {
                break;
            }
            self.add_holds(rules, &dependencies, &batch, &mut planned)?;
            let judgements = match self.rehearse(policy, &accepted, &planned.candidate)? {
                Verdict::Outdated => continue,
                Verdict::Blocked(judgements) => judgements,
                Verdict::Accepted(validated) => {
                    if let Some(refusal) = planner.seal(&mut planned, &|head| dependencies.is_landed(head))? {
                        self.judge(&planned.work, planned.work.judge(&[refusal]))?;
                        continue;
                    }
                    let is_full =
                        planned.policy.is_some() || self.tries_alone || batch.len() + 1 == LARGEST_BATCH;
                    accepted.push(validated.into_commitment());
                    batch.push(planned);
                    if is_full {
                        break;
                    }
                    continue;
                }
            };
            if !self.postpone(&name, &judgements, !batch.is_empty()) {
                self.judge(&planned.work, judgements)?;
            }
        }
        Ok(batch)
    }

    /// Whether an owner has answered. Until then a policy change is only held, and splits no batch.
    fn may_land(&self, planned: &Planned) -> bool {
        planned.work.units.iter().any(|unit| unit.consents.iter().any(|consent| consent.gate))
    }

    /// Adds what depends on the rest of the queue, or on the trunk's checkout.
    fn add_holds(
        &self,
        rules: &Rules,
        dependencies: &Dependencies,
        batch: &[Planned],
        planned: &mut Planned,
    ) -> Result<()> {
        let ahead: Vec<&Unit> = batch.iter().flat_map(|planned| &planned.work.units).collect();
        let (trunk, _) = rules.trunk(self.engine)?;
        for (unit, member) in planned.work.units.iter().zip(&mut planned.candidate.members) {
            let depends = dependencies.findings(unit, &ahead)?;
            // Until the other unit lands, the diff holds its work too, so nothing else can be judged.
            if !depends.is_empty() {
                (member.findings, member.code) = (depends, None);
            }
            // Asking before the checks spares the batch a run that could not land.
            if unit.findings.iter().any(|finding| finding.code == Code::TrunkBusy) {
                let changes = self.repository.diff(&planned.before, &planned.tree)?;
                member.findings.extend(trunk.busy(&changes)?.into_iter().take(5));
            }
            if self.engine.replacing_policy && planned.policy.is_none() {
                let finding = Finding::block(Code::TrunkRed, &trunk.name, "only a new policy can land now");
                member.findings.push(finding.hint("once the policy is replaced: accede land"));
            }
        }
        Ok(())
    }

    /// Validates a task as if those `accepted` before it had committed.
    fn rehearse(&self, policy: &Policy, accepted: &[Commitment], candidate: &Candidate) -> Result<Verdict> {
        let moment = self.engine.ledger.next()?;
        self.engine.read(|state| {
            let mut state = Overlay::new(state);
            derive::commit(&mut state, accepted, moment.number, moment)?;
            validate(&state, policy, candidate, moment)
        })
    }

    /// Keeps a blocked task for a later round, where its verdict may rest on work that is undecided.
    fn postpone(&mut self, name: &str, judgements: &[Judgement], has_batch: bool) -> bool {
        let blocks =
            || judgements.iter().flat_map(|judgement| &judgement.findings).filter(|finding| finding.blocks());
        let is_ours = |other: &String| judgements.iter().any(|judgement| judgement.unit == *other);
        let is_undecided = |other: &String| {
            let work = self.engine.read(|state| Work::of(state, &Unit::find(state, other)?));
            !is_ours(other)
                && work.is_ok_and(|work| work.task.units.iter().any(|unit| self.waiting.contains(unit)))
        };
        let follows = |finding: &Finding| finding.code.holds() && finding.with.iter().any(is_undecided);
        // Nobody is returned for clashing with a task that may yet fail its checks.
        if has_batch && blocks().any(|finding| !finding.code.holds() || follows(finding)) {
            return true;
        }
        let goes_back = blocks().any(follows) && self.postponed.insert(name.to_owned());
        if goes_back {
            self.waiting.retain(|other| other != name);
            self.waiting.push(name.to_owned());
        }
        goes_back
    }
}
