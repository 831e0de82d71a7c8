//! Does the effect need an approval, and is there one for exactly this?

use jiff::Timestamp;
use serde_json::Value;

use super::{Desk, Tally};
use crate::policy::{Class, EffectPolicy, NeedsApproval};
use crate::records::{Approval, Approver, Consent, Effect, Hold};
use crate::state::{Records, Select, State};
use crate::{Actor, Amount, Call, Code, Finding, Policy, Result, digest};

const ARGS_SHOWN: usize = 300;

pub(super) fn require(
    desk: &Desk,
    tally: &mut Tally,
    definition: &EffectPolicy,
    call: &Call,
    amount: Option<Amount>,
    purpose: &str,
) -> Result<Option<Approver>> {
    let needed = match &definition.approval {
        None => Ok(definition.class == Class::Irreversible),
        Some(NeedsApproval::Fixed(needed)) => Ok(*needed),
        Some(NeedsApproval::When(condition)) => condition.holds(&[("args", &call.args)]),
    };
    let sensitive = super::observed::sensitive_read(&desk.state, desk.policy, tally.unit)?;
    if needed == Ok(false)
        && sensitive.is_none()
        && desk.state.get::<Hold>(&tally.unit.name)?.is_none_or(|hold| hold.question.is_none())
    {
        return Ok(None);
    }
    let current = digest(definition);
    let covers = |consent: &&Consent| {
        consent.effects.get(&call.effect) == Some(&current) && desk.policy.is_owner(&consent.by)
    };
    if let Some(consent) = tally.unit.consents.iter().find(covers) {
        return Ok(Some(Approver::Owner(consent.by.name.clone())));
    }
    let mut reasons: Vec<String> = needed.err().into_iter().chain(sensitive.clone()).collect();
    if tally.unit.consents.iter().any(|consent| consent.effects.contains_key(&call.effect)) {
        reasons.push("the policy has changed since it was approved".to_owned());
    }
    let mut approvals = desk.state.select::<Approval>(Select::list(&call.effect))?;
    approvals.extend(desk.state.select(Select::Last(&Approval::spent_list(&call.effect), 1))?);
    // An approval given in advance knew nothing of what the unit would read.
    approvals.retain(|_| sensitive.is_none());
    let expected = tally.proposal.manifest.authority.as_ref().map_or(&[][..], |expected| &expected.approvals);
    approvals.sort_by_key(|approval| !expected.contains(&approval.name));
    let mut users = Vec::new();
    for mut approval in approvals {
        for unit in Hold::reserving(&desk.state, &approval, &tally.unit.name)? {
            (approval.uses, approval.used_by) = (approval.uses.saturating_sub(1), Some(unit));
        }
        match objection(desk, &approval, &current, call, amount, tally.unit.actor()) {
            None => return Ok(Some(Approver::Approval(approval.name))),
            Some(reason) => reasons.push(reason),
        }
        users.extend(approval.used_by.filter(|_| approval.uses == 0));
    }
    let spends = definition.spends.as_ref().zip(amount);
    let cost = spends.map(|(spends, amount)| format!(", spending {amount} of {}", spends.budget));
    let args = call.args.to_string();
    let cut = args.floor_char_boundary(ARGS_SHOWN);
    let more = if cut < args.len() { "…" } else { "" };
    let mut message =
        format!("{purpose} needs an owner's approval: {}{more}{}", &args[..cut], cost.unwrap_or_default());
    message.extend(reasons.iter().take(3).map(|reason| format!("; {reason}")));
    let finding = Finding::block(Code::ApprovalNeeded, &call.effect, message).with(users);
    tally.findings.push(tally.ask_owner(finding));
    Ok(None)
}

/// Why an approval does not cover a call.
fn objection(
    desk: &Desk,
    approval: &Approval,
    definition: &str,
    call: &Call,
    amount: Option<Amount>,
    actor: &Actor,
) -> Option<String> {
    let amount = amount.or_else(|| Amount::from_json(call.args.get("amount")?).ok());
    let variables = [("args", &call.args), ("actor", &Value::from(actor.name.as_str()))];
    let reason = if let Some(ended) = ended(approval, desk.policy, desk.now) {
        return Some(ended);
    } else if approval.uses == 0 {
        format!("was used up by {}", approval.used_by.as_deref().unwrap_or("another unit"))
    } else if approval.definition != definition {
        "was issued before the effect's definition changed".to_owned()
    } else if let Some(max) = approval.max.filter(|&max| amount.is_none_or(|amount| amount > max)) {
        format!("covers at most {max}")
    } else {
        let unmet =
            approval.condition.as_ref().filter(|condition| condition.holds(&variables) != Ok(true))?;
        format!("covers only `{unmet}`")
    };
    Some(format!("approval {} {reason}", approval.name))
}

fn ended(approval: &Approval, policy: &Policy, now: Timestamp) -> Option<String> {
    approval.ended(now).or_else(|| former_owner(policy, &approval.by))
}

fn former_owner(policy: &Policy, name: &str) -> Option<String> {
    (!policy.is_owner(&Actor::person(name))).then(|| format!("{name}, who approved, is no longer an owner"))
}

/// Why the approval that a committed effect used no longer stands.
pub(super) fn lapsed(
    state: &dyn State,
    policy: &Policy,
    effect: &Effect,
    now: Timestamp,
) -> Result<Option<String>> {
    Ok(match &effect.approver {
        Some(Approver::Approval(name)) => state.get(name)?.and_then(|approval| ended(&approval, policy, now)),
        Some(Approver::Owner(name)) => former_owner(policy, name),
        None => None,
    })
}

impl Tally<'_> {
    /// Adds the two answers that an owner can give.
    pub(super) fn ask_owner(&self, finding: Finding) -> Finding {
        let approve = format!("accede approve {} --proposal {}", self.unit.name, self.proposal.number);
        finding
            .hint(format!("an owner allows it: {approve}"))
            .hint(format!("or refuses it: {approve} --deny"))
    }
}
