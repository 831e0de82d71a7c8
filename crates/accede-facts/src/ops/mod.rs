//! The operations, each with one request and one response.

mod explain;
mod import;
mod learn;
mod promote;
mod recall;
mod review;
mod status;
mod subsume;
mod sync;
mod synthesis;
mod update;

pub use explain::{Cited, CitedState, Event, Explain, Explanation};
pub use import::{Import, Imported};
pub use learn::{Learn, Learned, Neighbour, Outcome};
pub use promote::{Promote, Promoted, Promotion, PromotionState};
pub use recall::{Recall, Recalled};
pub use review::{Decision, Review, Reviewed};
pub use status::Status;
pub use subsume::{Subsume, Subsumed};
pub use sync::{SyncOutcome, Synced};
pub use update::{Retract, Retracted, Update};
