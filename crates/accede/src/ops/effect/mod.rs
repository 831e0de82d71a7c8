//! Running effects, and looking into the outbox.

mod outbox;
mod run;

pub use outbox::{EffectList, EffectResolve, EffectShow, Effects, Provenance};
pub use run::{EffectBegin, EffectFinish, EffectOutcome, EffectRun};
