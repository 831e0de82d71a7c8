//! Effects leave after the commit, on authority that still stands, in order, and none twice.

use accede_core::action::Action;
use accede_core::policy::Class;
use accede_core::records::{Commitment, Effect, Outcome, Source};
use accede_core::{Amount, Entry, Verb};
use jiff::Timestamp;

use crate::Verdict;
use crate::authority::stands;
use crate::books::{Books, known};
use crate::effects::is_open;

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// Decided, but its commit has not settled.
    Reserved,
    Waiting,
    Flying,
    /// Only an owner can say what became of it.
    Stuck,
    Done(Timestamp),
    /// It did not happen, or was taken back.
    Void,
}

#[derive(Clone)]
pub struct Tracked {
    effect: Box<Effect>,
    task: String,
    /// Its place among all effects.
    place: usize,
    /// Its neighbours in its task. Before a reversal comes that of the next newer effect.
    previous: Option<String>,
    next: Option<String>,
    phase: Phase,
    failed: bool,
    /// Some attempt whose answer is in may have happened.
    in_doubt: bool,
    /// The first attempt since an owner last asked for it, and the latest of all.
    first_attempt: Option<Timestamp>,
    last_attempt: Option<Timestamp>,
    insisted: bool,
}

impl Tracked {
    fn new(effect: &Effect, task: String, place: usize, phase: Phase) -> Self {
        let (previous, next, failed, in_doubt, first_attempt, last_attempt, insisted) = Default::default();
        let effect = Box::new(effect.clone());
        Self {
            effect,
            task,
            place,
            previous,
            next,
            phase,
            failed,
            in_doubt,
            first_attempt,
            last_attempt,
            insisted,
        }
    }

    pub fn holds_identity(&self, now: Timestamp) -> bool {
        match self.phase {
            Phase::Void => false,
            Phase::Done(at) => self.effect.dedupe_for.is_none_or(|span| now < at + span.0),
            _ => true,
        }
    }

    /// Whether a receiver that is sent it again now would know it for a repeat.
    fn is_deduplicated(&self, now: Timestamp) -> bool {
        let age = self.first_attempt.map(|first| now.duration_since(first).unsigned_abs());
        self.effect.action.deduplicates_for().is_some_and(|lifetime| age < Some(lifetime))
    }

    /// Whether a receiver's "I do not have it" can be final.
    fn can_be_ruled_out(&self, now: Timestamp) -> bool {
        self.effect.lookup.as_ref().zip(self.last_attempt).is_some_and(|((_, span), at)| at + span.0 <= now)
    }
}

impl Books {
    pub fn track(&mut self, task: &Commitment, position: usize) -> Verdict {
        let (effect, place) = (&task.effects[position], self.next_place());
        let id = |position: Option<usize>| Some(task.effects.get(position?)?.id.clone());
        let tracked = Tracked {
            previous: id(position.checked_sub(1)),
            next: id(Some(position + 1)),
            ..Tracked::new(effect, task.task.clone(), place, Phase::Reserved)
        };
        self.lanes.entry(effect.lane.clone()).or_default().insert(place);
        let earlier = self.effects.insert(effect.id.clone(), tracked);
        require!(earlier.is_none(), "effect {} was committed twice", effect.id);
        Ok(())
    }

    fn next_place(&mut self) -> usize {
        self.places += 1;
        self.places
    }

    /// Only a caller's effect that was never begun leaves its lane, and those that follow it in its task.
    pub fn set_aside(&mut self, id: &str) -> Verdict {
        let tracked = known(&mut self.effects, id)?.clone();
        let follows_one = tracked.previous.as_ref().is_some_and(|previous| self.is_aside(previous));
        let is_callers = matches!(tracked.effect.action, Action::Caller(_));
        let is_idle = tracked.phase == Phase::Waiting && !tracked.in_doubt;
        require!(
            is_idle && (is_callers || follows_one),
            "effect {id} left its lane with no caller to wait for"
        );
        self.lanes.entry(tracked.effect.lane.clone()).or_default().remove(&tracked.place);
        Ok(())
    }

    pub fn rejoin(&mut self, id: &str) -> Verdict {
        require!(self.is_aside(id), "effect {id} rejoined a lane that it had not left");
        let place = self.next_place();
        let tracked = known(&mut self.effects, id)?;
        tracked.place = place;
        self.lanes.entry(tracked.effect.lane.clone()).or_default().insert(place);
        Ok(())
    }

    fn is_aside(&self, id: &str) -> bool {
        self.effects.get(id).is_some_and(|Tracked { effect, place, phase, .. }| {
            *phase == Phase::Waiting && self.lanes.get(&effect.lane).is_none_or(|lane| !lane.contains(place))
        })
    }

    pub fn release(&mut self, task: &Commitment) {
        for effect in &task.effects {
            self.effects.entry(effect.id.clone()).and_modify(|tracked| tracked.phase = Phase::Waiting);
        }
    }

    /// The effects that follow one in its task.
    fn later(&self, tracked: &Tracked) -> impl Iterator<Item = &Tracked> {
        let next = |tracked: &Tracked| self.effects.get(tracked.next.as_ref()?);
        std::iter::successors(next(tracked), move |tracked| next(tracked))
    }

    pub fn queue_reversal(&mut self, reversal: &Effect) -> Verdict {
        let id = &reversal.id;
        let original = reversal.reverses.as_ref().and_then(|original| self.effects.get(original));
        let original = original.filter(|original| matches!(original.phase, Phase::Done(_)));
        let original = original.ok_or_else(|| format!("{id} takes back nothing that was done"))?;
        let is_defined = original.effect.reversal.as_ref() == Some(&reversal.action);
        require!(is_defined && !self.effects.contains_key(id), "{id} is not its effect's one reversal");
        require!(self.later(original).any(|later| later.failed), "{id} takes back a task that did not fail");
        let reversal_of = |later: &Tracked| Effect::reversal_id(&later.effect.id);
        let previous = self.later(original).map(reversal_of).find(|id| self.effects.contains_key(id));
        let tracked = Tracked {
            previous,
            ..Tracked::new(reversal, original.task.clone(), original.place, Phase::Waiting)
        };
        self.effects.insert(id.clone(), tracked);
        Ok(())
    }

    pub fn attempt(&mut self, id: &str, now: Timestamp) -> Verdict {
        let tracked = self.effects.get(id).filter(|tracked| tracked.phase != Phase::Reserved);
        let tracked = tracked.ok_or_else(|| format!("effect {id} left before its commit"))?;
        let may_go =
            matches!(tracked.phase, Phase::Waiting) || tracked.phase == Phase::Stuck && tracked.in_doubt;
        let is_safe = may_go && (!tracked.in_doubt || tracked.is_deduplicated(now));
        require!(is_safe, "effect {id} was sent again, and so may have happened twice");
        match tracked.effect.reverses {
            Some(_) => self.require_turn_to_reverse(tracked)?,
            None => self.require_turn(tracked, now)?,
        }
        let tracked = known(&mut self.effects, id)?;
        tracked.first_attempt.get_or_insert(now);
        (tracked.phase, tracked.last_attempt) = (Phase::Flying, Some(now));
        Ok(())
    }

    fn require_turn(&self, tracked: &Tracked, now: Timestamp) -> Verdict {
        let (effect, id) = (&*tracked.effect, &tracked.effect.id);
        if let Some(previous) = &tracked.previous {
            let is_done = matches!(self.effects[previous].phase, Phase::Done(_));
            require!(is_done, "effect {id} left before {previous}, of its own task, was done");
        }
        let is_first = self.lanes.get(&effect.lane).and_then(|lane| lane.first()) == Some(&tracked.place);
        require!(is_first, "effect {id} overtook another in the lane {}", effect.lane);
        require!(is_open(effect, now), "effect {id} left outside its window");
        for basis in &effect.authority {
            let Source::Grant(grant) = &basis.source else { continue };
            let still_stands = self.lineage(grant).all(|grant| stands(grant.revoked, grant.expires, now));
            require!(still_stands, "effect {id} left after grant {grant} had ended");
        }
        self.require_authority(&effect.unit, (Verb::Effect, &effect.name), None, now)?;
        self.require_approver(effect, now)
    }

    fn require_turn_to_reverse(&self, tracked: &Tracked) -> Verdict {
        let id = &tracked.effect.id;
        if let Some(newer) = tracked.previous.as_ref().map(|newer| &self.effects[newer]) {
            let is_under_way = matches!(newer.phase, Phase::Waiting | Phase::Flying) || newer.in_doubt;
            require!(!is_under_way, "{id} left before the reversal of a newer effect");
        }
        let is_later = |(place, task): &(usize, String)| *place > tracked.place && *task != tracked.task;
        let is_superseded = self.last_done.get(&tracked.effect.lane).is_some_and(is_later);
        let may_go = !is_superseded || tracked.insisted || tracked.last_attempt.is_some();
        require!(may_go, "{id} took back what a later task had superseded, with no owner's word");
        Ok(())
    }

    pub fn advance(&mut self, id: &str, outcome: &Outcome, entry: &Entry) -> Verdict {
        let (tracked, now) = (known(&mut self.effects, id)?, entry.time);
        let is_open = matches!(tracked.phase, Phase::Waiting | Phase::Flying | Phase::Stuck);
        require!(is_open, "effect {id} changed before its commit, or after it was over");
        let by_owner = tracked.phase == Phase::Stuck && !entry.actor.is_agent();
        let (phase, in_doubt) = match outcome {
            Outcome::Done(_) => (Phase::Done(now), false),
            Outcome::Later { in_doubt, .. } => (Phase::Waiting, *in_doubt),
            Outcome::Unknown(_) => (Phase::Stuck, true),
            Outcome::NeedsOwner(_) => (Phase::Stuck, false),
            Outcome::Failed(_) | Outcome::Cancelled(_) => (Phase::Void, false),
            Outcome::Again => (Phase::Waiting, false),
        };
        let is_founded = match outcome {
            Outcome::Done(_) => tracked.last_attempt.is_some(),
            Outcome::Again => false,
            Outcome::Cancelled(_) => tracked.phase == Phase::Waiting && !tracked.in_doubt,
            _ => in_doubt || !tracked.in_doubt || tracked.can_be_ruled_out(now),
        };
        require!(is_founded || by_owner, "nothing shows that effect {id} became what the entry says");
        (tracked.phase, tracked.in_doubt) = (phase, in_doubt);
        tracked.failed = matches!(outcome, Outcome::Failed(_));
        if *outcome == Outcome::Again {
            (tracked.first_attempt, tracked.insisted) = (None, true);
        }
        if matches!(phase, Phase::Done(_) | Phase::Void) { self.close(id, phase, now) } else { Ok(()) }
    }

    /// Frees an effect's lane. Money returns only for what did not happen, or was undone.
    fn close(&mut self, id: &str, phase: Phase, now: Timestamp) -> Verdict {
        let Tracked { effect, task, place, .. } = self.effects[id].clone();
        let refunded = match (&effect.reverses, phase) {
            (Some(_), Phase::Void) => None,
            (Some(original), _) => {
                known(&mut self.effects, original)?.phase = Phase::Void;
                (effect.class == Class::Reversible).then_some(original.as_str())
            }
            (None, _) => {
                self.lanes.entry(effect.lane.clone()).or_default().remove(&place);
                if phase != Phase::Void {
                    self.last_done.insert(effect.lane.clone(), (place, task));
                }
                (phase == Phase::Void).then_some(id)
            }
        };
        let charge = refunded.filter(|id| self.charges.contains_key(*id));
        charge.map_or(Ok(()), |charge| self.revise(charge, Amount::ZERO, now))
    }
}
