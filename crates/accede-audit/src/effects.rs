//! A task commits the effects that it proposed, as the policy defines them: paid for, approved, and new.

use accede_core::policy::{Class, EffectPolicy, NeedsApproval};
use accede_core::records::{Approver, Commitment, Effect, Proposal};
use accede_core::{Actor, Amount, Call, Verb, digest};
use jiff::Timestamp;
use serde_json::Value;

use crate::Verdict;
use crate::authority::stands;
use crate::books::{Books, known};

impl Books {
    pub fn admit_effects(&mut self, task: &Commitment, proposals: &[Proposal], now: Timestamp) -> Verdict {
        let (policy, mut calls) = (self.policy.clone(), Vec::new());
        for (unit, proposal) in task.units.iter().zip(proposals) {
            for (index, call) in proposal.manifest.calls().enumerate() {
                let id = proposal.id('e', index);
                let position = task.effects.iter().position(|effect| effect.id == id);
                let position = position.ok_or_else(|| format!("effect {id} was proposed and left out"))?;
                let effect = &task.effects[position];
                let definition = policy.effect(&call.effect).map_err(|error| error.message)?;
                let is_faithful = (&effect.name, &effect.args, &effect.unit)
                    == (&call.effect, &call.args, &unit.unit)
                    && (&effect.action, effect.class) == (&definition.action(), definition.class)
                    && effect.window == definition.window;
                require!(is_faithful, "effect {id} is not what was proposed and the policy defines");
                let cost = match &definition.spends {
                    Some(spends) => {
                        let amount = spends.amount.evaluate(&[("args", &call.args)])?;
                        Some((spends.budget.as_str(), Amount::from_json(&amount)?))
                    }
                    None => None,
                };
                self.pay(unit, &id, (Verb::Effect, &call.effect), cost, now)?;
                self.use_approval(effect, definition, cost.map(|(_, amount)| amount), now)?;
                require!(is_open(effect, now), "effect {id} was committed outside its window");
                calls.push((position, call, identity(definition, call)?));
            }
        }
        require!(calls.len() == task.effects.len(), "{} has an effect that nobody proposed", task.task);
        calls.sort_by_key(|(position, ..)| *position);
        require_order(task, &calls.iter().map(|(_, call, _)| *call).collect::<Vec<_>>())?;
        for (position, call, key) in calls {
            let id = &task.effects[position].id;
            self.track(task, position)?;
            if let Some(other) = self.identities.insert((call.effect.clone(), key), id.clone()) {
                require!(!self.effects[&other].holds_identity(now), "effect {id} repeats effect {other}");
            }
        }
        Ok(())
    }

    fn use_approval(
        &mut self,
        effect: &Effect,
        definition: &EffectPolicy,
        amount: Option<Amount>,
        now: Timestamp,
    ) -> Verdict {
        let (id, args, work) = (&effect.id, &effect.args, self.unit(&effect.unit)?);
        let is_covered = match &effect.approver {
            None => match &definition.approval {
                None => definition.class != Class::Irreversible,
                Some(NeedsApproval::Fixed(needed)) => !needed,
                Some(NeedsApproval::When(condition)) => condition.holds(&[("args", args)]) == Ok(false),
            },
            Some(Approver::Owner(owner)) => work.consents.iter().any(|consent| {
                consent.by.name == *owner && consent.effects.get(&effect.name) == Some(&digest(definition))
            }),
            Some(Approver::Approval(name)) => {
                let variables = [("args", args), ("actor", &Value::from(work.actor.name.as_str()))];
                let approval = known(&mut self.approvals, name)?;
                require!(approval.uses > 0, "effect {id} used the approval {name}, which was used up");
                approval.uses -= 1;
                let amount = amount.or_else(|| Amount::from_json(&args["amount"]).ok());
                (&approval.effect, &approval.definition) == (&effect.name, &digest(definition))
                    && approval.max.is_none_or(|max| amount.is_some_and(|amount| amount <= max))
                    && approval.condition.iter().all(|condition| condition.holds(&variables) == Ok(true))
            }
        };
        require!(is_covered, "effect {id} needed an approval, and had none for what it does");
        self.require_approver(effect, now)
    }

    /// Whoever approved is still an owner, and has not taken it back.
    pub fn require_approver(&self, effect: &Effect, now: Timestamp) -> Verdict {
        let is_owner = |name: &String| self.is_owner(&Actor::person(name));
        let still_stands = match &effect.approver {
            None => true,
            Some(Approver::Owner(name)) => is_owner(name),
            Some(Approver::Approval(name)) => self.approvals.get(name).is_some_and(|approval| {
                stands(approval.revoked, approval.expires, now) && is_owner(&approval.by)
            }),
        };
        require!(still_stands, "the approval of effect {} had ended", effect.id);
        Ok(())
    }
}

pub fn is_open(effect: &Effect, now: Timestamp) -> bool {
    effect.window.iter().all(|window| window.next_open(now) == Ok(now))
}

/// `calls` are in the order of the task's effects.
fn require_order(task: &Commitment, calls: &[&Call]) -> Verdict {
    if calls.iter().all(|call| call.after.is_empty()) {
        let by_class = task.effects.is_sorted_by_key(|effect| effect.class);
        require!(by_class, "the effects of {} are not in the order of their classes", task.task);
    }
    for (position, call) in calls.iter().enumerate() {
        for name in &call.after {
            let has_label = |other: &&Call| other.label.as_ref() == Some(name);
            let (is_label, mut later) = (calls.iter().any(has_label), calls[position + 1..].iter());
            let is_early = later.any(|other| if is_label { has_label(other) } else { other.effect == *name });
            require!(!is_early, "effect {} does not come after {name}", task.effects[position].id);
        }
    }
    Ok(())
}

/// With the effect's name, what makes two calls the same one.
fn identity(definition: &EffectPolicy, call: &Call) -> Verdict<String> {
    Ok(match (&definition.key, &call.key) {
        (Some(key), _) => match key.evaluate(&[("args", &call.args)])? {
            Value::String(text) => format!("key {text}"),
            other => format!("key {}", spelling(&other)),
        },
        (None, Some(key)) => format!("key {key}"),
        (None, None) => format!("args {}", spelling(&call.args)),
    })
}

/// One spelling for equal JSON, whatever the order of its fields or the form of its numbers.
fn spelling(value: &Value) -> String {
    match value {
        Value::Number(number) if number.is_f64() => number.as_f64().unwrap_or_default().to_string(),
        Value::Array(items) => format!("[{}]", items.iter().map(spelling).collect::<Vec<_>>().join(",")),
        Value::Object(fields) => {
            let mut fields: Vec<_> =
                fields.iter().map(|(name, field)| format!("{name:?}:{}", spelling(field))).collect();
            fields.sort();
            format!("{{{}}}", fields.join(","))
        }
        other => other.to_string(),
    }
}
