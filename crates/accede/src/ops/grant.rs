use std::fmt::{self, Write};

use accede_core::records::Grant;
use accede_core::state::{Records, Select, State};
use accede_core::{Amount, Error, Event, Permission, Result, Span, check_key};
use jiff::Timestamp;

use super::{Access, Operation, Report, request, response};
use crate::Caller;

const DEEPEST_DELEGATION: usize = 16;

request! {
    /// Give an agent authority. An owner may give any; a grant's holder may pass on part of it with --from.
    pub struct GrantAdd {
        pub agent: String,
        /// modify:PATHS, set:KEYS, spend:BUDGET or effect:NAME
        #[arg(required = true, value_name = "PERMISSION")]
        pub permissions: Vec<Permission>,
        /// How long it stands
        #[arg(long = "for", value_name = "DURATION")]
        #[serde(rename = "for")]
        pub lifetime: Option<Span>,
        /// The most that it may spend, with all that is delegated from it
        #[arg(long, value_name = "AMOUNT", allow_negative_numbers = true)]
        pub limit: Option<Amount>,
        /// The grant to narrow. The new one shares its limit, and ends with it.
        #[arg(long, value_name = "GRANT")]
        pub from: Option<String>,
    }
}

request! {
    /// End a grant and all that was delegated from it. Its unsent effects stop.
    pub struct GrantRevoke {
        pub id: String,
    }
}

request! {
    /// List the grants that stand.
    pub struct GrantList {}
}

response! {
    pub struct Granted {
        pub grant: String,
        #[serde(flatten)]
        pub details: Grant,
    }
}

response! {
    pub struct Grants {
        pub grants: Vec<Grant>,
    }
}

fn find(state: &dyn State, id: &str) -> Result<Grant> {
    let unknown =
        || Error::input("unknown-grant", format!("there is no grant {id:?}")).hint("see: accede grant list");
    state.get(id)?.ok_or_else(unknown)
}

impl Operation for GrantAdd {
    const NAME: &'static str = "grant add";
    const ACCESS: Access = Access::Write;
    type Response = Granted;

    fn run(&self, caller: &Caller) -> Result<Granted> {
        check_key("an agent's name", &self.agent)?;
        let policy = caller.engine.rules()?.policy;
        caller.engine.ledger.write(&caller.actor, |transaction| {
            let parent = self.from.as_ref().map(|id| find(transaction, id)).transpose()?;
            if parent.as_ref().is_none_or(|parent| parent.holder != caller.actor.name) {
                policy.require_owner(&caller.actor, "grant what they do not hold as a grant")?;
            }
            if let Some(parent) = parent {
                self.check_narrows(&parent.chain(transaction)?, transaction.now())?;
            }
            let grant = Grant {
                id: format!("g{}", transaction.next().number),
                holder: self.agent.clone(),
                by: caller.actor.name.clone(),
                permissions: self.permissions.clone(),
                expires: self.lifetime.map(|span| transaction.now() + span.0),
                limit: self.limit,
                spent: Amount::ZERO,
                parent: self.from.clone(),
                revoked: false,
            };
            transaction.log(Event::Granted(grant.clone()))?;
            Ok(Granted { grant: grant.id.clone(), details: grant })
        })
    }
}

impl GrantAdd {
    /// Each use is judged against the whole chain anyway. This says so while it can still be mended.
    fn check_narrows(&self, chain: &[Grant], now: Timestamp) -> Result<()> {
        let refuse = |reason: String| Err(Error::refused("no-authority", reason));
        if chain.len() >= DEEPEST_DELEGATION {
            return refuse(format!("a grant can be passed on at most {DEEPEST_DELEGATION} deep"));
        }
        for grant in chain {
            let held = |wanted: &&Permission| grant.permissions.iter().any(|held| held.includes(wanted));
            if let Some(reason) = grant.ended(now) {
                return refuse(reason);
            } else if let Some(wider) = self.permissions.iter().find(|wanted| !held(wanted)) {
                return refuse(format!(
                    "grant {} does not include {wider}, and a child can only narrow",
                    grant.id
                ));
            } else if let Some(limit) = grant.limit.filter(|&limit| self.limit > Some(limit)) {
                return refuse(format!(
                    "grant {} is limited to {limit}, and a child can only narrow",
                    grant.id
                ));
            }
        }
        Ok(())
    }
}

impl Operation for GrantRevoke {
    const NAME: &'static str = "grant revoke";
    const ACCESS: Access = Access::Write;
    type Response = Granted;

    fn run(&self, caller: &Caller) -> Result<Granted> {
        let policy = caller.engine.rules()?.policy;
        caller.engine.ledger.write(&caller.actor, |transaction| {
            let grant = find(transaction, &self.id)?;
            if grant.parent.is_none() || grant.by != caller.actor.name {
                policy.require_owner(&caller.actor, "revoke a grant that they did not pass on")?;
            }
            if !grant.revoked {
                transaction.log(Event::GrantRevoked { grant: grant.id })?;
            }
            Ok(Granted { grant: self.id.clone(), details: find(transaction, &self.id)? })
        })
    }
}

impl Operation for GrantList {
    const NAME: &'static str = "grant list";
    const ACCESS: Access = Access::Read;
    type Response = Grants;

    fn run(&self, caller: &Caller) -> Result<Grants> {
        caller.engine.read(|state| {
            let (mut grants, now) = (Vec::new(), Timestamp::now());
            for grant in state.select::<Grant>(Select::Lists(""))? {
                let stands = grant.clone().chain(state)?.iter().all(|grant| grant.ended(now).is_none());
                grants.extend(stands.then_some(grant));
            }
            Ok(Grants { grants })
        })
    }
}

fn write_grant(out: &mut dyn Write, grant: &Grant) -> fmt::Result {
    let permissions: Vec<String> = grant.permissions.iter().map(ToString::to_string).collect();
    let may = if grant.revoked { "may no longer" } else { "may" };
    write!(out, "{}: {} {may} {}", grant.id, grant.holder, permissions.join(" "))?;
    grant.limit.iter().try_for_each(|limit| write!(out, ", {} of {limit} spent", grant.spent))?;
    grant.expires.iter().try_for_each(|expires| write!(out, ", until {expires:.0}"))?;
    grant.parent.iter().try_for_each(|parent| write!(out, ", from {parent}"))?;
    writeln!(out)
}

impl Report for Granted {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        write_grant(out, &self.details)
    }
}

impl Report for Grants {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        self.grants.iter().try_for_each(|grant| write_grant(out, grant))
    }
}
