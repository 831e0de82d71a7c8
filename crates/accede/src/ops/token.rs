//! The secrets by which a server knows its callers.

use std::fmt::{self, Write};

use accede_core::state::{Record, Records, Select, State};
use accede_core::{Actor, Context, Error, Event, Result, check_key, digest, quoted};
use accede_engine::jobs::HasClients;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Access, Operation, Report, request, response};
use crate::Caller;

request! {
    /// As an owner, make the token with which an agent, a person or a worker calls the server. It is shown only once.
    pub struct TokenIssue {
        /// Whom it stands for. A person is an owner unless the policy's `owners` leaves this name out.
        pub name: String,
        #[arg(long, required_unless_present_any = ["person", "worker"], conflicts_with_all = ["person", "worker"])]
        #[serde(default)]
        pub agent: bool,
        #[arg(long)]
        #[serde(default)]
        pub person: bool,
        /// For `accede worker`: it can take and answer jobs, and do nothing else
        #[arg(long, conflicts_with = "person")]
        #[serde(default)]
        pub worker: bool,
    }
}

request! {
    /// As an owner, end a token at once.
    pub struct TokenRevoke {
        pub name: String,
    }
}

request! {
    /// As an owner, list who has a token.
    pub struct TokenList {}
}

response! {
    pub struct TokenIssued {
        pub token: String,
    }
}

response! {
    pub struct Holders {
        pub tokens: Vec<Holder>,
    }
}

response! {
    pub struct Holder {
        pub name: String,
        pub kind: TokenKind,
        #[schemars(with = "String")]
        pub issued_at: Timestamp,
    }
}

response! {
    #[derive(Copy, PartialEq, Eq)]
    #[serde(rename_all = "kebab-case")]
    pub enum TokenKind {
        Person,
        Agent,
        Worker,
    }
}

/// The secret is 256 random bits, so its digest can stand in the log for all to read.
#[derive(Serialize, Deserialize)]
struct Token {
    digest: String,
    holder: Holder,
}

impl Record for Token {
    const TABLE: &'static str = "tokens";

    fn key(&self) -> String {
        self.digest.clone()
    }

    fn listing(&self) -> Option<(String, u64)> {
        Some((self.holder.name.clone(), 0))
    }
}

impl Holder {
    /// Whose secret this is, unless it was never issued or has been revoked.
    pub(crate) fn of(state: &dyn State, secret: &str) -> Result<Option<Self>> {
        Self::by_digest(state, &digest(&secret))
    }

    pub(crate) fn by_digest(state: &dyn State, digest: &str) -> Result<Option<Self>> {
        Ok(state.get::<Token>(digest)?.map(|token| token.holder))
    }

    /// An agent that has inherited a person's token is still an agent, named after both.
    pub(crate) fn actor(self, agent: Option<String>) -> Actor {
        match (self.kind, agent) {
            (TokenKind::Agent | TokenKind::Worker, _) => Actor::agent(self.name),
            (TokenKind::Person, Some(agent)) => Actor::agent(format!("{}/{agent}", self.name)),
            (TokenKind::Person, None) => Actor::person(self.name),
        }
    }
}

pub(crate) fn random_secret() -> Result<String> {
    let mut random = [0; 32];
    getrandom::fill(&mut random).context("make a secret")?;
    Ok(hex::encode(random))
}

impl Operation for TokenIssue {
    const NAME: &'static str = "token issue";
    const ACCESS: Access = Access::Owner;
    type Response = TokenIssued;

    fn run(&self, caller: &Caller) -> Result<TokenIssued> {
        let name = self.name.clone();
        check_key("a token's name", &name)?;
        let kind = match (self.agent, self.person, self.worker) {
            (true, false, false) => TokenKind::Agent,
            (false, true, false) => TokenKind::Person,
            (false, false, true) => TokenKind::Worker,
            _ => return Err(Error::input("usage", "give one of --agent, --person and --worker")),
        };
        let secret = format!("accede_{}", random_secret()?);
        caller.engine.ledger.write(&caller.actor, |transaction| {
            if !transaction.select::<Token>(Select::list(&name))?.is_empty() {
                return Err(Error::refused("name-taken", format!("{name} has a token already"))
                    .hint(format!("to replace it, first: accede token revoke {}", quoted(&name))));
            }
            if transaction.only::<HasClients>()?.is_none() {
                transaction.log(Event::record(&HasClients {}))?;
            }
            let holder = Holder { name, kind, issued_at: transaction.now() };
            transaction.log(Event::record(&Token { digest: digest(&secret), holder }))
        })?;
        Ok(TokenIssued { token: secret })
    }
}

impl Operation for TokenRevoke {
    const NAME: &'static str = "token revoke";
    const ACCESS: Access = Access::Owner;
    type Response = Holders;

    fn run(&self, caller: &Caller) -> Result<Holders> {
        caller.engine.ledger.write(&caller.actor, |transaction| {
            let token = transaction.select::<Token>(Select::list(&self.name))?.pop().ok_or_else(|| {
                Error::input("no-token", format!("{:?} has no token", self.name))
                    .hint("see: accede token list")
            })?;
            transaction.log(Event::remove::<Token>(&token.digest))
        })?;
        TokenList {}.run(caller)
    }
}

impl Operation for TokenList {
    const NAME: &'static str = "token list";
    const ACCESS: Access = Access::Owner;
    type Response = Holders;

    fn run(&self, caller: &Caller) -> Result<Holders> {
        let mut tokens = caller.engine.read(|state| state.select::<Token>(Select::All))?;
        tokens.sort_by_key(|token| token.holder.issued_at);
        Ok(Holders { tokens: tokens.into_iter().map(|token| token.holder).collect() })
    }
}

impl Report for TokenIssued {
    /// Nothing but the secret, so that a shell can capture it.
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        writeln!(out, "{}", self.token)
    }
}

impl Report for Holders {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        if self.tokens.is_empty() {
            writeln!(out, "nobody has a token")?;
        }
        self.tokens.iter().try_for_each(|Holder { name, kind, issued_at }| {
            let kind = match kind {
                TokenKind::Person => "a person",
                TokenKind::Agent => "an agent",
                TokenKind::Worker => "a worker",
            };
            writeln!(out, "{name} has a token as {kind}, issued {}", crate::text::ago(*issued_at))
        })
    }
}
