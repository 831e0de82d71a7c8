//! One token's share of the server: so many calls a second, and so many at once.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use accede_core::Error;
use axum::http::StatusCode;

use super::Refusal;
use crate::mutex::lock;

const MOST_AT_ONCE: usize = 64;

pub struct Limits {
    rate: f64,
    shares: Mutex<HashMap<String, Share>>,
    is_closed: AtomicBool,
}

struct Share {
    /// How many calls it may make right now. It fills at the rate, up to one second's worth.
    allowance: f64,
    counted: Instant,
    /// Each call that is under way holds a clone.
    permit: Permit,
}

pub struct Permit(Arc<()>);

impl Share {
    fn under_way(&self) -> usize {
        Arc::strong_count(&self.permit.0) - 1
    }
}

impl Limits {
    pub fn new(rate: u32) -> Self {
        Self { rate: rate.into(), shares: Mutex::default(), is_closed: false.into() }
    }

    pub fn take(&self, holder: &str) -> Result<Permit, Refusal> {
        if self.is_closed() {
            let error = Error::failed("stopping", "the server is stopping, and did not perform this call");
            return Err(Refusal(StatusCode::SERVICE_UNAVAILABLE, error));
        }
        let (rate, mut shares, now) = (self.rate, lock(&self.shares), Instant::now());
        let full = || Share { allowance: rate, counted: now, permit: Permit(Arc::default()) };
        let share = shares.entry(holder.to_owned()).or_insert_with(full);
        share.allowance = rate.min(share.allowance + (now - share.counted).as_secs_f64() * rate);
        share.counted = now;
        let limit = if share.allowance < 1.0 {
            format!("{rate} calls a second")
        } else if share.under_way() >= MOST_AT_ONCE {
            format!("{MOST_AT_ONCE} calls at once")
        } else {
            share.allowance -= 1.0;
            return Ok(Permit(share.permit.0.clone()));
        };
        let error = Error::refused("too-many-calls", format!("{holder} may make {limit}"));
        Err(Refusal(StatusCode::TOO_MANY_REQUESTS, error.hint("wait a second, and repeat the call")))
    }

    /// Refuses all further calls.
    pub fn close(&self) {
        self.is_closed.store(true, Ordering::Relaxed);
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed.load(Ordering::Relaxed)
    }

    pub fn is_busy(&self) -> bool {
        lock(&self.shares).values().any(|share| share.under_way() > 0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_has_only_so_many_calls_under_way() {
        let limits = Limits::new(1000);
        let mut permits: Vec<_> = std::iter::from_fn(|| limits.take("one").ok()).collect();
        assert_eq!(permits.len(), MOST_AT_ONCE);
        assert!(limits.take("other").is_ok());
        permits.pop();
        assert!(limits.take("one").is_ok());
        permits.clear();
        assert!(!limits.is_busy());
    }
}
