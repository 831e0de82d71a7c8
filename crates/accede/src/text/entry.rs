//! One line for each entry of the log.

use accede_core::Event;
use accede_core::records::{Commitment, Outcome};

pub fn describe(event: &Event) -> String {
    match event {
        Event::PolicySeen(policy) => format!("saw policy {:.8}", policy.digest),
        Event::TrunkMoved(position) => format!("found {} at {}", position.name, position.tip.short()),
        Event::TaskCreated(task) => format!("made task {} of {}", task.name, task.units.join(", ")),
        Event::Started(unit) => format!("started {}", unit.name),
        Event::Proposed { unit, proposal } => {
            format!(
                "proposed {unit}{}",
                proposal.head.as_ref().map(|head| format!(" at {}", head.short())).unwrap_or_default()
            )
        }
        Event::Reviewed { unit, review } => {
            format!(
                "{} {unit} at {}",
                if review.accepted { "accepted" } else { "rejected" },
                review.head.short()
            )
        }
        Event::Answered { unit, consent } => match &consent.unreviewed {
            Some(reason) => format!("let {unit} land unreviewed: {reason}"),
            None => format!("{} {unit}", if consent.denied { "denied" } else { "approved" }),
        },
        Event::Judged { unit, state, findings } => {
            let reasons = findings
                .iter()
                .filter(|finding| finding.blocks())
                .map(|finding| format!("{}: {}", finding.code, finding.message));
            format!("{state} {unit}: {}", reasons.collect::<Vec<_>>().join("; "))
        }
        Event::Waived { unit, waiver } => format!("waived {} for {unit}: {}", waiver.subject, waiver.reason),
        Event::Observed { unit, .. } => format!("observed {unit}"),
        Event::Withdrawn { unit } => format!("withdrew {unit}"),
        Event::Checked(run) => {
            let verdict = if run.flaky {
                "passed on a retry (flaky)"
            } else if run.passed {
                "passed"
            } else {
                &run.ending
            };
            format!("check `{}` {verdict} on tree {}", run.name, run.tree.short())
        }
        Event::Committed(task) => format!("committed {}", summary(task)),
        Event::Decided(intent) => {
            let tasks: Vec<String> = intent.tasks.iter().map(summary).collect();
            format!(
                "decided {}; {} moves from {} to {}",
                tasks.join(", "),
                intent.trunk,
                intent.old.short(),
                intent.new.short()
            )
        }
        Event::PublishAttempted { intent } => format!("tried again to publish {intent}"),
        Event::PublishRefused { intent, reason } => format!("publishing {intent} was refused: {reason}"),
        Event::Settled { intent } => format!("settled {intent}"),
        Event::Aborted { intent, reason } => format!("aborted {intent}: {reason}"),
        Event::BudgetSet { name, limit, .. } => format!("set budget {name} to {limit}"),
        Event::EstimateSettled { charge, amount } => format!("settled estimate {charge} at {amount}"),
        Event::Granted(grant) => format!("gave {} grant {}", grant.holder, grant.id),
        Event::GrantRevoked { grant } => format!("revoked grant {grant}"),
        Event::ApprovalIssued(approval) => {
            format!("issued approval {} for {}", approval.name, approval.effect)
        }
        Event::ApprovalRevoked { approval } => format!("revoked approval {approval}"),
        Event::EffectAttempted { effect } => format!("began to send {effect}"),
        Event::EffectAdvanced { effect, outcome } => match outcome {
            Outcome::Done(_) => format!("{effect} is done"),
            Outcome::Later { at, reason, .. } => format!("{effect} waits until {at:.0}: {reason}"),
            Outcome::Unknown(reason) => format!("{effect} is unknown: {reason}"),
            Outcome::Failed(reason) => format!("{effect} failed: {reason}"),
            Outcome::Cancelled(reason) => format!("{effect} is cancelled: {reason}"),
            Outcome::NeedsOwner(reason) => format!("{effect} needs an owner: {reason}"),
            Outcome::Again => format!("asked for {effect} to be sent again"),
        },
        Event::EffectSetAside { effect } => format!("set {effect} aside, as its caller had not begun it"),
        Event::EffectRejoined { effect } => format!("put {effect} back, at the end of its lane"),
        Event::ReversalQueued(effect) => format!("queued {}", effect.id),
        Event::EffectHappenedLate { effect, .. } => format!("heard that {effect} happened after all"),
        Event::Recorded { table, key, body, .. } => {
            format!("{} {table} {key}", if body.is_some() { "recorded" } else { "removed" })
        }
    }
}

fn summary(task: &Commitment) -> String {
    let sets = task.units.iter().flat_map(|unit| &unit.sets).map(|set| format!("sets {}", set.key));
    let charges = task.units.iter().flat_map(|unit| &unit.charges);
    let charges = charges.map(|charge| format!("spends {} of {}", charge.amount, charge.budget));
    let effects = task.effects.iter().map(|effect| format!("{} {}", effect.id, effect.name));
    let parts: Vec<String> = sets.chain(charges).chain(effects).collect();
    if parts.is_empty() { task.task.clone() } else { format!("{} ({})", task.task, parts.join(", ")) }
}
