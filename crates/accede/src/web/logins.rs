//! Who is logged in to the page.
//!
//! A login's secret has two halves. One is a cookie, which scripts cannot read. The page keeps the other and sends
//! it as a header, since a browser gives a host's cookies to all its ports, and so to an agent's own web server.

use std::sync::Mutex;
use std::time::Duration;

use accede_core::state::{Record, Records, Select, State};
use accede_core::{Actor, Error, Event, Result, digest};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::link::{self, Link};
use crate::Caller;
use crate::mutex::lock;
use crate::ops::token::{Holder, TokenKind, random_secret};

pub const LIFETIME: Duration = Duration::from_secs(7 * 24 * 3600);
/// For one person. A further login ends the oldest.
const MOST_LOGINS: usize = 20;
const PREFIX: &str = "login.";

pub struct Logins {
    /// The person who gave `--open`.
    opener: Option<Actor>,
    link: Mutex<Option<Link>>,
    /// The digest of the link's login. No token can revoke it, so it stays out of the ledger and ends with the server.
    linked: Mutex<Option<(String, Holder)>>,
}

pub struct Login {
    pub cookie: String,
    pub key: String,
}

/// A login with a token. It is in the ledger, so that every server knows it.
#[derive(Serialize, Deserialize)]
struct Stored {
    digest: String,
    person: String,
    /// The digest of the token, with which it ends.
    token: String,
    made: Timestamp,
}

impl Record for Stored {
    const TABLE: &'static str = "logins";

    fn key(&self) -> String {
        self.digest.clone()
    }

    fn listing(&self) -> Option<(String, u64)> {
        Some((self.person.clone(), self.made.as_microsecond().unsigned_abs()))
    }
}

impl Login {
    pub fn secret(&self) -> String {
        format!("{PREFIX}{}.{}", self.cookie, self.key)
    }
}

impl Logins {
    /// `caller` is whoever starts the server, and `open` says whether they asked for a link.
    pub fn new(caller: &Caller, open: bool) -> Result<Self> {
        let opener = open.then(|| link::check(caller).map(|()| caller.actor.clone())).transpose()?;
        Ok(Self { opener, link: Mutex::default(), linked: Mutex::default() })
    }

    /// If a link was asked for, opens it in a browser and gives it.
    pub fn open(&self, caller: &Caller, server: &str) -> Result<Option<String>> {
        if self.opener.is_none() {
            return Ok(None);
        }
        let code = random_secret()?;
        // A fragment is not sent, so it reaches no log.
        let url = format!("{server}/#login={code}");
        *lock(&self.link) = Some(Link::open(caller, &url, &code)?);
        Ok(Some(url))
    }

    /// Whose secret this is, be it a token or a login's.
    pub fn holder(&self, state: &dyn State, secret: &str) -> Result<Option<Holder>> {
        if !secret.starts_with(PREFIX) {
            return Holder::of(state, secret);
        }
        let digest = digest(&secret);
        if let Some((_, holder)) = lock(&self.linked).as_ref().filter(|(own, _)| *own == digest) {
            return Ok(is_fresh(holder.issued_at).then(|| holder.clone()));
        }
        let stored = state.get::<Stored>(&digest)?.filter(|stored| is_fresh(stored.made));
        stored.map_or(Ok(None), |stored| Holder::by_digest(state, &stored.token))
    }

    /// `proof` is a person's token, or the link's code.
    pub fn begin(&self, caller: &Caller, proof: &str) -> Result<Login> {
        let login = Login { cookie: random_secret()?, key: random_secret()? };
        let (own, ledger) = (digest(&login.secret()), &caller.engine.ledger);
        if let Some(opener) = &self.opener
            && lock(&self.link).take_if(|link| link.admits(proof)).is_some()
        {
            let holder =
                Holder { name: opener.name.clone(), kind: TokenKind::Person, issued_at: Timestamp::now() };
            *lock(&self.linked) = Some((own, holder));
            return Ok(login);
        }
        let holder = ledger
            .read(|state| Holder::of(state, proof))?
            .ok_or_else(|| Error::refused("bad-token", "this token was never issued, or has been revoked"))?;
        if holder.kind != TokenKind::Person {
            return Err(Error::refused("person-only", "only a person's token logs in to the page")
                .hint("an owner makes one with: accede token issue NAME --person"));
        }
        ledger.write(&Actor::person(&holder.name), |transaction| {
            let earlier = transaction.select::<Stored>(Select::Last(&holder.name, usize::MAX))?;
            for stored in earlier.iter().skip(MOST_LOGINS - 1) {
                transaction.log(Event::remove::<Stored>(&stored.digest))?;
            }
            let stored = Stored {
                digest: own,
                person: holder.name.clone(),
                token: digest(&proof),
                made: transaction.now(),
            };
            transaction.log(Event::record(&stored))
        })?;
        Ok(login)
    }

    pub fn end(&self, caller: &Caller, secret: &str) -> Result<()> {
        let digest = digest(&secret);
        lock(&self.linked).take_if(|(own, _)| *own == digest);
        caller.engine.ledger.write(&caller.actor, |transaction| {
            let stored = transaction.get::<Stored>(&digest)?;
            stored.iter().try_for_each(|_| transaction.log(Event::remove::<Stored>(&digest)).map(drop))
        })
    }
}

fn is_fresh(made: Timestamp) -> bool {
    Timestamp::now() < made + LIFETIME
}
