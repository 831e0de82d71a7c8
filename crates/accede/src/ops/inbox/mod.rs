//! All that waits for a person.

mod proposal;

use std::collections::BTreeSet;
use std::fmt::{self, Write};

use accede_core::action::Preview;
use accede_core::records::{Effect, Unit};
use accede_core::state::{Records, Select, State};
use accede_core::{Error, Result};
use accede_engine::outbox::{needs_owner, waits_for_caller};
use accede_engine::view::EffectView;
use accede_facts::{Dispute, FactView, Recall};
use accede_flow::Question;

use super::{Access, Operation, Report, request, response};
use crate::{Caller, facts, text};
pub use proposal::{Cost, Intended, Need, Waiting};

const DEFAULT_LIMIT: usize = 50;

request! {
    /// Show what waits for a person: reviews, approvals, unknown effects, workflows' questions and disputed facts.
    pub struct Inbox {
        /// How many of each sort, oldest first; 50 by default
        #[arg(long, value_name = "COUNT")]
        pub limit: Option<usize>,
        /// A unit, effect, run or fact to show even if it lies past the limit
        #[arg(long, value_name = "NAME")]
        pub including: Option<String>,
    }
}

response! {
    pub struct Needs {
        /// How many things wait, shown or not.
        pub total: usize,
        pub proposals: Vec<Waiting>,
        pub effects: Vec<Unresolved>,
        pub questions: Vec<Question>,
        pub facts: Vec<FactView>,
        /// Why the facts could not be read. The rest is complete.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub problem: Option<Error>,
    }
}

response! {
    pub struct Unresolved {
        #[serde(flatten)]
        pub effect: EffectView,
        /// What was sent, or was to be.
        pub sends: Option<Preview>,
        /// The key by which a receiver that deduplicates knows it.
        pub receiver_key: String,
    }
}

impl Operation for Inbox {
    const NAME: &'static str = "inbox";
    const ACCESS: Access = Access::Read;
    type Response = Needs;

    fn run(&self, caller: &Caller) -> Result<Needs> {
        let (policy, mut total) = (caller.engine.rules()?.policy, 0);
        let (proposals, effects) = caller.engine.read(|state| {
            let mut units = state.select::<Unit>(Select::list(Unit::QUEUE))?;
            // What holds every unit up is told once.
            let mut told = BTreeSet::new();
            units.retain(|unit| {
                let is_new = |need| !matches!(need, Need::Trunk | Need::Worker) || told.insert(need);
                Need::all(&policy, unit, &caller.actor).into_iter().any(is_new)
            });
            let mut effects = Vec::new();
            for effect in state.select::<Effect>(Select::Lists(Effect::OPEN))? {
                if needs_owner(&effect) || waits_for_caller(state, &effect)? {
                    effects.push(effect);
                }
            }
            total = self.cut(&mut units, |unit| &unit.name) + self.cut(&mut effects, |effect| &effect.id);
            let proposals = units.iter().map(|unit| Waiting::of(state, &policy, unit, &caller.actor));
            let effects = effects.iter().map(|effect| Unresolved::of(state, effect));
            Ok((proposals.collect::<Result<_>>()?, effects.collect::<Result<_>>()?))
        })?;
        let mut questions = caller.runner().questions()?;
        let (mut facts, problem) =
            self.disputed(caller).map_or_else(|error| (Vec::new(), Some(error)), |facts| (facts, None));
        total += self.cut(&mut questions, |question| &question.run) + self.cut(&mut facts, |fact| &fact.id);
        Ok(Needs { total, proposals, effects, questions, facts, problem })
    }
}

impl Inbox {
    /// Keeps the items that were asked for, and says how many there were.
    fn cut<T>(&self, items: &mut Vec<T>, name: fn(&T) -> &String) -> usize {
        let mut count = 0;
        items.retain(|item| {
            count += 1;
            count <= self.limit.unwrap_or(DEFAULT_LIMIT) || Some(name(item)) == self.including.as_ref()
        });
        count
    }

    fn disputed(&self, caller: &Caller) -> Result<Vec<FactView>> {
        if !facts::may_exist(&caller.engine)? {
            return Ok(Vec::new());
        }
        let request = Recall { disputed: true, limit: Some(usize::MAX), ..Recall::default() };
        let mut facts = caller.perform(&request)?.facts;
        facts.reverse();
        // Two facts that contradict each other are one question.
        let mut shown: BTreeSet<String> = self.including.iter().cloned().collect();
        facts.retain(|fact| {
            let is_shown = |dispute: &Dispute| matches!(dispute, Dispute::Contradiction { id, .. } if shown.contains(id));
            let is_new = !fact.disputes.iter().all(is_shown);
            shown.extend(is_new.then(|| fact.id.clone()));
            is_new
        });
        Ok(facts)
    }
}

impl Unresolved {
    fn of(state: &dyn State, effect: &Effect) -> Result<Self> {
        let original = effect.reverses.as_deref().map(|id| Effect::find(state, id)).transpose()?;
        let result = original.as_ref().map(|original| &original.progress.result);
        Ok(Self {
            effect: EffectView::explained(state, effect)?,
            sends: effect.action.preview(&effect.name, &effect.args, result).ok(),
            receiver_key: effect.receiver_key(),
        })
    }
}

impl Report for Needs {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        self.proposals.iter().try_for_each(|proposal| proposal.write(out))?;
        self.effects.iter().try_for_each(|one| text::effect(out, &one.effect, "effect     "))?;
        for Question { run, node, text, turn, takes_reply, .. } in &self.questions {
            let reply =
                takes_reply.then(|| format!(" --reply {}", accede_core::quoted(&format!("{node}=TEXT"))));
            writeln!(out, "question   {node} of run {run}: {text}")?;
            text::hints(
                out,
                &[format!("accede flow resume {run} --turn {turn}{}", reply.unwrap_or_default())],
            )?;
        }
        for FactView { id, title, .. } in &self.facts {
            writeln!(out, "disputed   {id}: {title}")?;
            text::hints(out, &[format!("accede fact explain {id}")])?;
        }
        self.problem.iter().try_for_each(|error| writeln!(out, "the facts could not be read: {error}"))?;
        let shown = self.proposals.len() + self.effects.len() + self.questions.len() + self.facts.len();
        match (self.total, self.total - shown) {
            (0, _) => writeln!(out, "nothing waits for a person"),
            (_, 0) => Ok(()),
            (total, more) => writeln!(out, "and {more} more: accede inbox --limit {total}"),
        }
    }
}
