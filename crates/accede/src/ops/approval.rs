use std::fmt::{self, Write};

use accede_core::records::{Approval, Approver, Effect, Intent};
use accede_core::state::{Records, Select, State};
use accede_core::{Amount, Error, Event, Expression, Result, Span, check_name, digest};
use jiff::Timestamp;

use super::{Access, Operation, Report, request, response};
use crate::Caller;

request! {
    /// Approve an effect in advance. Each use takes one from --uses.
    pub struct ApprovalIssue {
        pub name: String,
        #[arg(long)]
        pub effect: String,
        /// The most that one use may spend
        #[arg(long, value_name = "AMOUNT", allow_negative_numbers = true)]
        pub max: Option<Amount>,
        /// A condition over `args` and `actor`
        #[arg(long = "where", value_name = "CEL")]
        #[serde(rename = "where")]
        pub condition: Option<Expression>,
        /// 1 by default
        #[arg(long, value_name = "COUNT")]
        pub uses: Option<std::num::NonZeroU32>,
        /// How long it stands
        #[arg(long = "for", value_name = "DURATION")]
        #[serde(rename = "for")]
        pub lifetime: Option<Span>,
    }
}

request! {
    /// End an approval. Unsent effects that used it stop.
    pub struct ApprovalRevoke {
        pub name: String,
    }
}

request! {
    /// List the approvals that can still be used.
    pub struct ApprovalList {}
}

response! {
    pub struct Issued {
        pub approval: String,
        #[serde(flatten)]
        pub details: Approval,
    }
}

response! {
    pub struct Approvals {
        pub approvals: Vec<Approval>,
    }
}

fn is_usable(approval: &Approval, now: Timestamp) -> bool {
    approval.uses > 0 && approval.ended(now).is_none()
}

/// Whether an effect that has yet to leave rests on the approval of this name.
fn is_relied_on(state: &dyn State, name: &str) -> Result<bool> {
    let mut effects = state.select::<Effect>(Select::Lists(Effect::OPEN))?;
    effects.extend(
        state.only::<Intent>()?.into_iter().flat_map(|intent| intent.tasks).flat_map(|task| task.effects),
    );
    Ok(effects.iter().any(|effect| effect.approver == Some(Approver::Approval(name.to_owned()))))
}

impl Operation for ApprovalIssue {
    const NAME: &'static str = "approval issue";
    const ACCESS: Access = Access::Owner;
    type Response = Issued;

    fn run(&self, caller: &Caller) -> Result<Issued> {
        check_name("an approval", &self.name)?;
        let definition = digest(caller.engine.rules()?.policy.effect(&self.effect)?);
        caller.engine.ledger.write(&caller.actor, |transaction| {
            if let Some(old) = transaction.get::<Approval>(&self.name)?
                && (is_usable(&old, transaction.now()) || is_relied_on(transaction, &old.name)?)
            {
                let message = format!("the approval {} is still in use", old.name);
                return Err(Error::refused("name-taken", message).hint("choose another name"));
            }
            let approval = Approval {
                name: self.name.clone(),
                by: caller.actor.name.clone(),
                issued: transaction.next().number,
                effect: self.effect.clone(),
                definition,
                max: self.max,
                condition: self.condition.clone(),
                uses: self.uses.map_or(1, u32::from),
                expires: self.lifetime.map(|span| transaction.now() + span.0),
                revoked: false,
                used_by: None,
            };
            transaction.log(Event::ApprovalIssued(approval.clone()))?;
            Ok(Issued { approval: self.name.clone(), details: approval })
        })
    }
}

impl Operation for ApprovalRevoke {
    const NAME: &'static str = "approval revoke";
    const ACCESS: Access = Access::Owner;
    type Response = Issued;

    fn run(&self, caller: &Caller) -> Result<Issued> {
        caller.engine.ledger.write(&caller.actor, |transaction| {
            let approval = transaction.get::<Approval>(&self.name)?.ok_or_else(|| {
                Error::input("unknown-approval", format!("there is no approval named {:?}", self.name))
                    .hint("see: accede approval list")
            })?;
            if !approval.revoked {
                transaction.log(Event::ApprovalRevoked { approval: self.name.clone() })?;
            }
            Ok(Issued { approval: self.name.clone(), details: Approval { revoked: true, ..approval } })
        })
    }
}

impl Operation for ApprovalList {
    const NAME: &'static str = "approval list";
    const ACCESS: Access = Access::Read;
    type Response = Approvals;

    fn run(&self, caller: &Caller) -> Result<Approvals> {
        let mut approvals = caller.engine.read(|state| state.select::<Approval>(Select::All))?;
        approvals.retain(|approval| is_usable(approval, Timestamp::now()));
        Ok(Approvals { approvals })
    }
}

fn write_approval(out: &mut dyn Write, approval: &Approval) -> fmt::Result {
    let left = if approval.revoked { "revoked".to_owned() } else { format!("uses left: {}", approval.uses) };
    write!(out, "{}: {}", approval.name, approval.effect)?;
    approval.max.iter().try_for_each(|max| write!(out, ", up to {max}"))?;
    approval.condition.iter().try_for_each(|condition| write!(out, ", where {condition}"))?;
    approval.expires.iter().try_for_each(|expires| write!(out, ", until {expires:.0}"))?;
    writeln!(out, ", {left}")
}

impl Report for Issued {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        write_approval(out, &self.details)
    }
}

impl Report for Approvals {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        self.approvals.iter().try_for_each(|approval| write_approval(out, approval))
    }
}
