//! Keeping effects moving until they are over, or cannot move for now.

use std::collections::{BTreeMap, HashSet};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use accede_core::action::Action;
use accede_core::records::{Effect, Unit};
use accede_core::state::{Records, Select, State};
use accede_core::{Actor, Error, Result};

use super::answer::record;
use super::{Outbox, Step, needs_owner};
use crate::adapters::Answer;
use crate::plan::Work;
use crate::queue::Pause;
use crate::{Engine, Progress, Rules};

const LANES_AT_ONCE: usize = 8;

/// A committed unit's effects, each followed by its reversal if it has one.
pub fn effects_of(state: &dyn State, unit: &Unit) -> Result<Vec<Effect>> {
    let Some(proposal) = &unit.proposal else { return Ok(Vec::new()) };
    let ids = (0..proposal.manifest.calls().count()).map(|index| proposal.id('e', index));
    let ids = ids.flat_map(|id| [Effect::reversal_id(&id), id]).collect::<Vec<_>>();
    let mut effects =
        ids.iter().filter_map(|id| state.get::<Effect>(id).transpose()).collect::<Result<Vec<_>>>()?;
    effects.sort_by_key(|effect| (effect.progress.place, effect.reverses.is_some()));
    Ok(effects)
}

impl Engine {
    /// Runs `work` with the outbox under the policy that is in force now.
    pub fn with_outbox<T>(&self, actor: &Actor, work: impl FnOnce(&Outbox) -> Result<T>) -> Result<T> {
        let rules = self.rules()?;
        let (Rules { policy, sighting, .. }, mut outside) = (&rules, self.outside(&rules.policy));
        outside.outdated = self.outdated_paths(&rules)?;
        work(&Outbox { ledger: &self.ledger, outside: &outside, policy, sighting, actor })
    }

    /// A server's checkout does not follow a remote trunk, and an effect must not run an old script.
    fn outdated_paths(&self, rules: &Rules) -> Result<Vec<String>> {
        let has_scripts = || {
            rules
                .policy
                .effects
                .values()
                .flat_map(|effect| effect.actions())
                .any(|action| !action.scripts().is_empty())
        };
        let trunk = rules.trunk.as_ref().filter(|trunk| self.is_server && trunk.is_remote() && has_scripts());
        let Some((trunk, tip)) = trunk.zip(rules.tip.as_ref()) else { return Ok(Vec::new()) };
        let Some(head) = trunk.repository.resolve("HEAD")? else { return Ok(Vec::new()) };
        Ok(trunk.repository.diff(&head, tip)?.into_iter().map(|change| change.path).collect())
    }

    pub(crate) fn outbox_under<T>(&self, rules: &Rules, actor: &Actor, work: impl FnOnce(&Outbox) -> T) -> T {
        let Rules { policy, sighting, .. } = rules;
        work(&Outbox { ledger: &self.ledger, outside: &self.outside(policy), policy, sighting, actor })
    }

    /// Sends one task's effects, or everyone's. It waits up to `patience` for each that is not yet due.
    pub fn send_effects(&self, actor: &Actor, only: Option<&Work>, patience: Duration) -> Result<()> {
        let (mut pause, mut rested) = (Pause::default(), HashSet::new());
        loop {
            let mut open = self.read(|state| match only {
                Some(work) => Ok(work
                    .units
                    .iter()
                    .map(|unit| effects_of(state, unit))
                    .collect::<Result<Vec<_>>>()?
                    .concat()),
                None => state.select::<Effect>(Select::Lists(Effect::OPEN)),
            })?;
            open.retain(|effect| !effect.progress.state.is_finished() && !rested.contains(&effect.id));
            if open.is_empty() {
                return Ok(());
            }
            let steps = self.chase_all(actor, open)?;
            let (mut waits, has_moved) = (false, steps.iter().any(|(_, step)| *step == Step::Finished));
            for (id, step) in steps {
                match step {
                    Step::Finished => {}
                    // It may only have been behind another of our own lanes.
                    Step::Busy if has_moved => {}
                    Step::Busy if !patience.is_zero() => waits = true,
                    Step::NotBefore(at) if at < self.ledger.next()?.time + patience => waits = true,
                    step => {
                        if let (Step::Unable(reason), false) = (step, patience.is_zero()) {
                            self.report(Progress::Note(&format!("effect {id} stays pending: {reason}")));
                        }
                        rested.insert(id);
                    }
                }
            }
            if waits {
                pause.wait();
            }
        }
    }

    /// Lanes go side by side, so that a slow receiver holds up only its own.
    fn chase_all(&self, actor: &Actor, effects: Vec<Effect>) -> Result<Vec<(String, Step)>> {
        let mut lanes: BTreeMap<String, Vec<String>> = BTreeMap::new();
        effects.into_iter().for_each(|effect| lanes.entry(effect.lane).or_default().push(effect.id));
        let helpers = lanes.len().min(LANES_AT_ONCE) - 1;
        let lanes = Mutex::new(lanes.into_values());
        let work = || -> Result<Vec<(String, Step)>> {
            let next = || lanes.lock().unwrap_or_else(PoisonError::into_inner).next();
            let chase = |id: String| self.chase(actor, &id, false).map(|step| (id, step));
            std::iter::from_fn(next).flatten().map(chase).collect()
        };
        std::thread::scope(|scope| {
            let threads: Vec<_> = (0..helpers).map(|_| scope.spawn(work)).collect();
            let others = |own| {
                threads
                    .into_iter()
                    .map(|thread| thread.join().expect("a lane's thread does not panic"))
                    .chain([own])
            };
            Ok(others(work()).collect::<Result<Vec<_>>>()?.concat())
        })
    }

    /// Steps an effect, and whatever stands before it, until it is over or something must wait.
    fn chase(&self, actor: &Actor, id: &str, is_caller: bool) -> Result<Step> {
        let mut current = id.to_owned();
        loop {
            // The policy is read anew each time: authority is judged as each effect leaves.
            let step = self.with_outbox(actor, |outbox| {
                let step = if is_caller && current == id { outbox.begin(id) } else { outbox.step(&current) }?;
                if step != Step::Advanced {
                    return Ok(step);
                }
                let effect = self.read(|state| Effect::find(state, &current))?;
                if needs_owner(&effect) {
                    self.announce_effect(outbox.policy, &effect);
                }
                Ok(if effect.progress.state.is_finished() { Step::Finished } else { step })
            })?;
            match step {
                Step::Behind(other) => current = other,
                Step::Advanced | Step::Outdated => {}
                Step::Finished if current != id => current = id.to_owned(),
                // Another client's `caller` effect is ahead: it is begun soon, or leaves the lane.
                Step::Stuck
                    if current != id
                        && is_caller
                        && !self.read(|state| {
                            Effect::find(state, &current).map(|effect| needs_owner(&effect))
                        })? =>
                {
                    return Ok(Step::Busy);
                }
                step => return Ok(step),
            }
        }
    }

    /// Records a caller's answer, and sends what then follows in its task. Gives the effect as it now is.
    pub fn finish_effect(&self, actor: &Actor, id: &str, attempt: u32, answer: Answer) -> Result<Effect> {
        let (effect, unit, is_news, late) = self.ledger.write(actor, |transaction| {
            let before = Effect::find(transaction, id)?;
            let unit = Unit::find(transaction, &before.unit)?;
            let is_begun = matches!(before.action, Action::Caller(_))
                && (1..=before.progress.attempts).contains(&attempt);
            if !is_begun || unit.actor().name != actor.name {
                let message = format!("{} began no attempt {attempt} at effect {id}", actor.name);
                return Err(Error::refused("not-begun", message));
            }
            let late = record(transaction, &before, attempt, answer)?;
            let after = Effect::find(transaction, id)?;
            let is_news = after.progress != before.progress;
            Ok((after, unit, is_news, late))
        })?;
        if is_news && (needs_owner(&effect) || late.is_some()) {
            self.announce_effect(&self.rules()?.policy, &effect);
        }
        late.map_or(Ok(()), Err)?;
        if effect.next.is_some() || effect.previous.is_some() {
            self.send_effects(actor, Some(&self.read(|state| Work::of(state, &unit))?), Duration::ZERO)?;
        }
        Ok(effect)
    }

    /// Waits for a `caller` effect's turn, and records the attempt. Any step but `Begun` means: do not perform it.
    pub fn begin_effect(&self, actor: &Actor, id: &str) -> Result<Step> {
        let (mut pause, started) = (Pause::default(), std::time::Instant::now());
        loop {
            match self.chase(actor, id, true)? {
                Step::Busy if started.elapsed() < super::PATIENCE => pause.wait(),
                Step::NotBefore(at) if at < self.ledger.next()?.time + super::PATIENCE => pause.wait(),
                step => return Ok(step),
            }
        }
    }
}
