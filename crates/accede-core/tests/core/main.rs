//! The pure parts, mostly by seeded properties against a simpler model.

mod amount;
mod deletions;
mod overlay;
mod pattern;

use proptest::test_runner::{Config, RngSeed};

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}
