//! No budget, and no grant's limit, is ever overdrawn by a commit.

use accede_core::records::Charge;
use accede_core::{Amount, Span};
use jiff::Timestamp;

use crate::Verdict;
use crate::books::{Books, known};

#[derive(Clone, Default)]
pub struct Account {
    pub limit: Amount,
    pub spent: Amount,
    pub version: u64,
    /// In milliseconds, as are the two below.
    period: Option<i64>,
    /// Charges from before this belong to a past period.
    began: i64,
    ends: i64,
}

impl Account {
    pub fn set(&mut self, limit: Amount, period: Option<Span>, now: Timestamp) {
        self.renew(now);
        self.period = period.map(|span| span.0.as_millis() as i64);
        self.ends = self.period.map_or(0, |length| period_start(now, length) + length);
        (self.limit, self.version) = (limit, self.version + 1);
    }

    pub fn renew(&mut self, now: Timestamp) {
        if let Some(length) = self.period.filter(|_| now.as_millisecond() >= self.ends) {
            let start = period_start(now, length);
            (self.spent, self.began, self.ends) = (Amount::ZERO, start.max(self.ends), start + length);
        }
    }
}

fn period_start(now: Timestamp, length: i64) -> i64 {
    now.as_millisecond() - now.as_millisecond() % length
}

impl Books {
    pub fn charge(&mut self, charge: &Charge, now: Timestamp) -> Verdict {
        let Charge { id, budget, amount, unit, .. } = charge;
        let account = known(&mut self.budgets, budget)?;
        account.renew(now);
        let left = account.limit - account.spent;
        require!(*amount <= left, "{unit} spent {amount} of budget {budget}, which had {left} left");
        (account.spent, account.version) = (account.spent + *amount, account.version + 1);
        for name in &charge.grants {
            let grant = known(&mut self.grants, name)?;
            let within = grant.limit.is_none_or(|limit| *amount <= limit - grant.spent);
            require!(within, "{unit} spent past the limit of grant {name}");
            grant.spent = grant.spent + *amount;
        }
        let earlier = self.charges.insert(id.clone(), Charge { at: now, ..charge.clone() });
        require!(earlier.is_none(), "charge {id} was taken twice");
        Ok(())
    }

    /// Gives a charge its final amount, which may be past any limit: it says what has happened.
    pub fn revise(&mut self, id: &str, amount: Amount, now: Timestamp) -> Verdict {
        let charge = known(&mut self.charges, id)?;
        let account = known(&mut self.budgets, &charge.budget)?;
        account.renew(now);
        account.version += 1;
        if charge.at.as_millisecond() >= account.began {
            account.spent = account.spent - charge.amount + amount;
        }
        for name in &charge.grants {
            let grant = known(&mut self.grants, name)?;
            grant.spent = grant.spent - charge.amount + amount;
        }
        (charge.amount, charge.estimate) = (amount, false);
        Ok(())
    }
}
