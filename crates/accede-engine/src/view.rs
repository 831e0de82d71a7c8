//! Units and effects as every interface shows them.

use std::path::PathBuf;

use accede_core::policy::Class;
use accede_core::records::{Effect, EffectState, Review, Unit, UnitState};
use accede_core::state::{Records, Select, State};
use accede_core::validate::effect::Resolved;
use accede_core::validate::review::claims;
use accede_core::{Finding, Oid, Policy, Result};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::outbox::{effects_of, needs_owner, waits_for_caller};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct UnitView {
    pub unit: String,
    pub state: UnitState,
    /// The commit that its proposal pins.
    pub head: Option<Oid>,
    pub workspace: Option<PathBuf>,
    pub findings: Vec<Finding>,
    pub effects: Vec<EffectView>,
    pub author: String,
    /// When it entered its state.
    #[schemars(with = "String")]
    pub since: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub intent: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ports: Vec<u16>,
    /// The number of its proposal, for `approve --proposal`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proposal: Option<u64>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reviews: Vec<Review>,
    /// Prose in its manifest. No check stands behind it, so it never counts as passed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub claims: Vec<String>,
    /// The trunk commit that landed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<Oid>,
    /// How many paths of its workspace hold uncommitted work, where that was looked at.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub uncommitted: Option<usize>,
}

impl UnitView {
    pub fn of(state: &dyn State, policy: &Policy, unit: &Unit) -> Result<Self> {
        let effects = match unit.state {
            UnitState::Committed => {
                let effects = effects_of(state, unit)?;
                effects.iter().map(|effect| EffectView::explained(state, effect)).collect::<Result<_>>()?
            }
            _ => EffectView::proposed(policy, unit),
        };
        Ok(Self {
            unit: unit.name.clone(),
            state: unit.state,
            head: unit.head().cloned(),
            workspace: unit.workspace.clone(),
            findings: unit.findings.clone(),
            effects,
            author: unit.actor().name.clone(),
            since: unit.changed_at,
            intent: unit.intent.clone(),
            task: unit.task.clone(),
            parent: unit.parent.clone(),
            branch: unit.branch.clone(),
            ports: unit.ports.clone(),
            proposal: unit.proposal.as_ref().map(|proposal| proposal.number),
            reviews: unit.reviews.clone(),
            claims: claims(policy, unit).into_iter().map(String::from).collect(),
            commit: unit.landed.clone(),
            uncommitted: None,
        })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct EffectView {
    pub id: String,
    pub name: String,
    pub key: Option<String>,
    pub state: EffectState,
    pub unit: String,
    pub class: Class,
    pub args: Value,
    /// The receiver's answer.
    pub result: Value,
    pub attempts: u32,
    /// Why it is not done.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// When it is tried next.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub not_before: Option<Timestamp>,
    /// The effect that this one undoes or compensates.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reverses: Option<String>,
    /// The choices, where an owner must choose.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hints: Vec<String>,
}

impl EffectView {
    pub fn of(effect: &Effect) -> Self {
        let resolve = format!("accede effect resolve {}", effect.id);
        let hints = match (needs_owner(effect), &effect.reverses) {
            (false, _) => Vec::new(),
            (true, None) => vec![
                format!("look at the receiver; if it happened: {resolve} --done"),
                format!("if not, to give it up: {resolve} --not-done"),
                format!("if not, to send it again: {resolve} --not-done --retry"),
            ],
            (true, Some(original)) => vec![
                format!("if {original} is now taken back: {resolve} --done"),
                format!("to let {original} stand: {resolve} --not-done"),
                format!("to have accede take it back: {resolve} --not-done --retry"),
            ],
        };
        let progress = &effect.progress;
        Self {
            id: effect.id.clone(),
            name: effect.name.clone(),
            key: effect.key.clone(),
            state: progress.state,
            unit: effect.unit.clone(),
            class: effect.class,
            args: effect.args.clone(),
            result: progress.result.clone(),
            attempts: progress.attempts,
            reason: progress.reason.clone(),
            not_before: progress.not_before,
            reverses: effect.reverses.clone(),
            hints,
        }
    }

    /// Like [`Self::of`], and says so if it waits for its caller, or its lane for an owner.
    pub fn explained(state: &dyn State, effect: &Effect) -> Result<Self> {
        let mut view = Self::of(effect);
        if waits_for_caller(state, effect)? {
            view.hints = vec![format!(
                "if nobody will, to give it up: accede effect resolve {} --not-done",
                effect.id
            )];
        } else if view.state == EffectState::Pending
            && !effect.progress.is_aside
            && let Some(first) =
                state.select::<Effect>(Select::First(&Effect::lane_list(&effect.lane), 1))?.pop()
            && needs_owner(&first)
        {
            view.reason =
                Some(format!("it waits for {} of {}, whose outcome is unknown", first.id, first.unit));
            view.hints = Self::of(&first).hints;
        }
        Ok(view)
    }

    /// The effects of a unit that has not committed. None of them is in the outbox.
    fn proposed(policy: &Policy, unit: &Unit) -> Vec<Self> {
        let Some(proposal) = &unit.proposal else { return Vec::new() };
        let state = if unit.state.is_proposed() { EffectState::Pending } else { EffectState::Cancelled };
        let view = |(index, call): (usize, &accede_core::Call)| {
            let resolved = Resolved::new(policy, call).ok();
            Self {
                id: proposal.id('e', index),
                name: call.effect.clone(),
                class: resolved.as_ref().map(|resolved| resolved.definition.class).unwrap_or_default(),
                key: resolved.and_then(|resolved| resolved.key),
                state,
                unit: unit.name.clone(),
                args: call.args.clone(),
                result: Value::Null,
                attempts: 0,
                reason: None,
                not_before: None,
                reverses: None,
                hints: Vec::new(),
            }
        };
        proposal.manifest.calls().enumerate().map(view).collect()
    }
}
