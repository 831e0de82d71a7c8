//! What does the policy make of a proposed effect, and has anyone taken its identity?

use serde_json::Value;

use super::budget::{self, Cost};
use super::{Desk, Tally, approval, authority};
use crate::policy::EffectPolicy;
use crate::records::{Effect, Identity, Progress};
use crate::source::check_exact_json;
use crate::{Amount, Call, Code, Error, Expression, Finding, Policy, Result, Span, Verb, derive, digest};

const DEFAULT_RETRIES: u8 = 6;

/// A call, with all that the policy derives from its arguments.
pub struct Resolved<'a> {
    pub definition: &'a EffectPolicy,
    pub key: Option<String>,
    pub identity: String,
    pub lane: String,
    /// What it spends, if the policy says that it spends.
    pub amount: Option<Amount>,
}

impl<'a> Resolved<'a> {
    pub fn new(policy: &'a Policy, call: &Call) -> Result<Self> {
        let definition = policy.effect(&call.effect)?;
        let wrong =
            |cause| Error::input("bad-args", format!("the arguments of {} are wrong: {cause}", call.effect));
        check_exact_json("the arguments", &call.args)?;
        definition.check_args(&call.args).map_err(wrong)?;
        let evaluate = |expression: &Expression| expression.evaluate(&[("args", &call.args)]);
        let text = |expression: &Expression| match evaluate(expression)? {
            Value::Null => Err(format!("`{expression}` is null")),
            Value::String(text) => Ok(text),
            other => Ok(canonical(&other).to_string()),
        };
        let key = definition.key.as_ref().map(text).transpose().map_err(wrong)?.or(call.key.clone());
        let lane =
            definition.lane.as_ref().map(text).transpose().map_err(wrong)?.unwrap_or(call.effect.clone());
        for text in key.iter().chain([&lane]) {
            crate::check_key("an effect's key or lane", text)?;
        }
        let amount = definition.spends.as_ref().map(|spends| Amount::from_json(&evaluate(&spends.amount)?));
        let identity = match &key {
            Some(key) => format!("{}/key/{key}", call.effect),
            None => format!("{}/args/{}", call.effect, digest(&canonical(&call.args))),
        };
        Ok(Self { definition, key, identity, lane, amount: amount.transpose().map_err(wrong)? })
    }
}

/// The same JSON with whole numbers written one way, so that 800 and 800.0 are one identity.
pub fn canonical(value: &Value) -> Value {
    match value {
        Value::Number(number) if number.is_f64() => {
            let whole = number.as_f64().and_then(|float| float.to_string().parse::<i64>().ok());
            whole.map_or(value.clone(), Value::from)
        }
        Value::Array(items) => items.iter().map(canonical).collect(),
        Value::Object(fields) => {
            let mut sorted: Value = fields.iter().map(|(name, field)| (name, canonical(field))).collect();
            sorted.sort_all_objects();
            sorted
        }
        _ => value.clone(),
    }
}

/// Freezes one call. `earlier` are the effects that its task already has.
pub(super) fn take(
    desk: &mut Desk,
    tally: &mut Tally,
    id: String,
    call: &Call,
    earlier: &[Effect],
) -> Result<Option<Effect>> {
    let name = &call.effect;
    let Resolved { definition, key, identity, lane, amount } = match Resolved::new(desk.policy, call) {
        Ok(resolved) => resolved,
        // It was sound when submitted, so the policy has changed.
        Err(error) => {
            let finding = Finding::block(Code::NoAuthority, format!("effect:{name}"), error);
            tally.findings.push(finding.hint("fit the manifest to the new policy, and submit again"));
            return Ok(None);
        }
    };
    let purpose = key.as_ref().map_or(name.clone(), |key| format!("{name} {key}"));
    let holder = Identity::latest(&desk.state, &identity)?.filter(|holder| holder.holds_identity(desk.now));
    if let Some(holder) = holder.as_ref().or(earlier.iter().find(|effect| effect.identity == identity)) {
        let message = format!("{} already has {purpose}, as effect {}", holder.unit, holder.id);
        let finding = Finding::block(Code::DuplicateEffect, &purpose, message).with([&holder.unit]);
        tally.findings.push(finding.hint(format!("do not repeat it; see: accede effect show {}", holder.id)));
        return Ok(None);
    }
    let cover = authority::require(desk, tally, Verb::Effect, name, amount.unwrap_or_default())?;
    if let Some((spends, amount)) = definition.spends.as_ref().zip(amount) {
        let cost = Cost {
            id: id.clone(),
            budget: &spends.budget,
            amount,
            estimate: spends.estimate,
            purpose: &purpose,
        };
        budget::charge(desk, tally, cost, &cover)?;
    }
    tally.findings.extend(closed_window(desk, definition, name));
    let timeout = definition.timeout();
    let lookup_after = definition.lookup_after.unwrap_or(Span(timeout.0 * 2));
    let effect = Effect {
        charge: amount.map(|_| id.clone()),
        id,
        name: name.clone(),
        unit: tally.unit.name.clone(),
        args: call.args.clone(),
        key,
        identity,
        lane,
        class: definition.class,
        action: definition.action(),
        reversal: definition.reversal().cloned(),
        lookup: definition.lookup.clone().map(|action| (action, lookup_after)),
        timeout,
        retries: definition.retries.unwrap_or(DEFAULT_RETRIES),
        window: definition.window.clone(),
        dedupe_for: definition.dedupe_for,
        authority: cover.bases,
        approver: approval::require(desk, tally, definition, call, amount, &purpose)?,
        committed_at: desk.now,
        previous: None,
        next: None,
        reverses: None,
        progress: Progress::default(),
    };
    derive::use_approval(&mut desk.state, &effect)?;
    Ok(Some(effect))
}

fn closed_window(desk: &Desk, definition: &EffectPolicy, name: &str) -> Option<Finding> {
    let message = match definition.window.as_ref()?.next_open(desk.now) {
        Ok(opens) if opens <= desk.now => return None,
        Ok(opens) => format!("{name} may leave only within its window, which opens at {opens:.0}"),
        Err(cause) => format!("the window of {name} cannot be worked out: {cause}"),
    };
    let finding = Finding::block(Code::WindowClosed, name, message);
    Some(finding.hint("run accede land once it is open, or leave accede land --watch running"))
}
