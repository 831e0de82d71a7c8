//! Running effects, and looking into the outbox.

mod kept;
mod outbox;
mod run;

pub use kept::{EffectDrop, EffectKeep, KeptEffects};
pub use outbox::{EffectList, EffectResolve, EffectShow, Effects, Provenance};
pub use run::{EffectBegin, EffectFinish, EffectOutcome, EffectRun};
