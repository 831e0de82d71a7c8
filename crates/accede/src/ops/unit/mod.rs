//! Looking at many units: a page of them, the queue, and their clashes.

mod clashes;
mod list;
mod queue;

pub use clashes::{Clash, Clashes, UnitClashes};
pub use list::{UnitList, Units};
pub use queue::{Queue, RecentCheck, UnitQueue};
