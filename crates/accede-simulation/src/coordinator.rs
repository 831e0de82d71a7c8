//! The processes that call the real commit and outbox.

use accede_core::action::Action;
use accede_core::policy::POLICY_FILE;
use accede_core::records::{CheckRun, Effect, Intent, Landing, TrunkPosition, Unit};
use accede_core::state::{Overlay, Records, Select};
use accede_core::validate::{Candidate, Verdict, gate, validate};
use accede_core::{Actor, Change, Event, Oid, Policy, Result, derive};
use accede_engine::adapters::{Outside, Request};
use accede_engine::commit::{self, Batch, Direct, Published, Sighting};
use accede_engine::outbox::{Outbox, Step};
use accede_engine::plan::Work;

use crate::trunk::policy_of;
use crate::world::{World, lock};

const TRUNK: &str = "main";

pub struct Rules<'a> {
    sighting: Sighting,
    position: TrunkPosition,
    policy: &'a Policy,
}

fn coordinator() -> Actor {
    Actor::agent("coordinator")
}

impl World<'_> {
    pub fn rules(&self) -> Result<Rules<'_>> {
        let (sighting, tip) = (self.ledger.read(Sighting::take)?, lock(&self.branch).tip());
        let policy = &self.policies[policy_of(&tip)];
        Ok(Rules { sighting, position: TrunkPosition { name: TRUNK.to_owned(), tip }, policy })
    }

    pub fn with_outbox<T>(&self, rules: &Rules, actor: &Actor, work: impl FnOnce(&Outbox) -> T) -> T {
        let Rules { sighting, policy, .. } = rules;
        work(&Outbox { ledger: &self.ledger, outside: self, policy, sighting, actor })
    }

    /// The complete tasks in the queue, with code or without.
    fn waiting(&self, with_code: bool) -> Result<Vec<Work>> {
        self.ledger.read(|state| {
            let units = state.select::<Unit>(Select::list(Unit::QUEUE))?;
            let firsts = units.iter().map(|unit| Ok((unit, Work::of(state, unit)?)));
            let is_wanted = |(unit, work): &(&Unit, Work)| {
                work.task.units[0] == unit.name
                    && work.missing().is_empty()
                    && work.units.iter().any(|unit| unit.head().is_some()) == with_code
            };
            Ok(firsts
                .collect::<Result<Vec<_>>>()?
                .into_iter()
                .filter(is_wanted)
                .map(|(_, work)| work)
                .collect())
        })
    }

    pub fn decide_directly(&self, name: Option<&String>) -> Result<()> {
        let mut waiting = self.waiting(false)?;
        waiting.retain(|work| name.is_none_or(|name| work.task.units.contains(name)));
        let Some(work) = self.pick(&waiting) else { return Ok(()) };
        let Rules { sighting, position, policy } = self.rules()?;
        self.hazard("before a ledger-only commit");
        self.ledger.write(&coordinator(), |transaction| {
            if !sighting.is_current(transaction, policy)? {
                self.mark("a commit found its policy outdated");
                return Ok(());
            }
            let is_beside = transaction.only::<Intent>()?.is_some();
            match commit::commit_directly(transaction, policy, Some(position), &work.candidate(), false)? {
                Direct::Waits => self.mark("a ledger-only task waited for an open intent"),
                Direct::Committed if is_beside => self.mark("a ledger-only task passed an open intent"),
                _ => {}
            }
            Ok(())
        })
    }

    pub fn recover(&self) -> Result<()> {
        let Some(intent) = self.ledger.read(|state| state.only::<Intent>())? else { return Ok(()) };
        self.note("recovery", commit::recover(&self.ledger, &coordinator(), self, &intent)?);
        Ok(())
    }

    fn note(&self, who: &str, published: Published) {
        let outcome = match published {
            Published::Settled => "settled",
            Published::Overtaken => "was overtaken",
            Published::Refused(_) => "was refused",
            Published::Closed => "found its intent closed",
        };
        self.mark(&format!("{who} {outcome}"));
    }

    pub fn land(&self) -> Result<()> {
        let (actor, rules) = (coordinator(), self.rules()?);
        let (candidates, changes_policy) = self.plan(&rules)?;
        if candidates.is_empty() {
            return Ok(());
        }
        let Rules { position: TrunkPosition { name: trunk, tip: old }, policy, .. } = rules;
        let next_policy = if changes_policy { self.below(self.policies.len()) } else { policy_of(&old) };
        let new = lock(&self.branch).make_commit(next_policy);
        let run = CheckRun {
            worker: None,
            key: new.to_string(),
            name: "tests".to_owned(),
            run: policy.checks["tests"].run.clone(),
            tree: if self.goes_wrong(4) { old.clone() } else { new.clone() },
            passed: !self.goes_wrong(4),
            flaky: false,
            milliseconds: 0,
            ending: String::new(),
            output: String::new(),
        };
        self.ledger.log(&actor, Event::Checked(run))?;
        self.hazard("while the checks ran");
        let batch = Batch { trunk, old, tree: new.clone(), checks: vec![new.to_string()], new, candidates };
        match self.ledger.write(&actor, |transaction| commit::decide(transaction, policy, batch))? {
            Some(intent) => self.note("a landing", commit::publish(&self.ledger, &actor, self, &intent)?),
            None => self.mark("Decide turned a batch down"),
        }
        Ok(())
    }

    /// The tasks that stand together, and whether they change the policy. The others are held or returned.
    fn plan(&self, Rules { position, policy, .. }: &Rules) -> Result<(Vec<Candidate>, bool)> {
        let waiting = self.waiting(true)?;
        self.ledger.write(&coordinator(), |transaction| {
            commit::note(transaction, policy, Some(position.clone()))?;
            let (moment, mut planned) = (transaction.next(), Overlay::new(transaction));
            let (mut batch, mut judgements, mut changes_policy) = (Vec::new(), Vec::new(), false);
            for work in &waiting {
                let candidate = stage(policy, work, &position.tip)?;
                let is_policy =
                    work.units.iter().flat_map(Unit::head).any(|head| head.ends_with(POLICY_FILE));
                if changes_policy || (is_policy && !batch.is_empty()) {
                    break;
                }
                match validate(&planned, policy, &candidate, moment)? {
                    Verdict::Accepted(task) => {
                        derive::commit(&mut planned, &[task.into_commitment()], moment.number, moment)?;
                        batch.push(candidate);
                        changes_policy = is_policy;
                    }
                    Verdict::Blocked(blocked) => judgements.extend(blocked),
                    Verdict::Outdated => {}
                }
            }
            commit::record(transaction, judgements).map(|_| (batch, changes_policy))
        })
    }

    /// Takes one step with an effect, as accede or as the caller that performs it.
    pub fn work_on(&self, effect: &Effect) -> Result<()> {
        let rules = self.rules()?;
        self.hazard("before an attempt");
        self.maybe_stall();
        self.with_outbox(&rules, &coordinator(), |outbox| {
            let is_caller = matches!(effect.action, Action::Caller(_)) && !self.goes_wrong(25);
            match if is_caller { outbox.begin(&effect.id) } else { outbox.step(&effect.id) }? {
                Step::Begun(attempt) => {
                    let (key, timeout) = (effect.receiver_key(), effect.timeout.0);
                    let request = Request {
                        effect: &effect.name,
                        key: &key,
                        args: &effect.args,
                        result: None,
                        timeout,
                    };
                    outbox.finish(&effect.id, attempt, self.send(&effect.action, &request))?;
                }
                Step::Outdated => self.mark("an attempt found its policy outdated"),
                Step::Behind(_) => self.mark("an effect waited its turn"),
                _ => {}
            }
            Ok(())
        })
    }
}

/// A simulated head names the one path that it changes.
fn stage(policy: &Policy, work: &Work, onto: &Oid) -> Result<Candidate> {
    let mut candidate = work.candidate();
    for (unit, member) in work.units.iter().zip(&mut candidate.members) {
        let Some((head, (_, path))) = unit.head().and_then(|head| Some((head, head.split_once(':')?))) else {
            continue;
        };
        let change = Change { path: path.to_owned(), old: None, new: Some(head.clone()) };
        let protected = gate::protected(policy, &[], &[change], &|_| Ok(Vec::new()))?;
        let paths = vec![path.to_owned()];
        member.code = Some(Landing { before: onto.clone(), commit: head.clone(), paths, protected });
    }
    Ok(candidate)
}
