use accede_core::Result;
use accede_engine::view::UnitView;

use super::{Access, Operation, request};
use crate::Caller;

request! {
    /// As a reviewer or an owner, set one semantic conflict aside, for this head only.
    pub struct Waive {
        pub unit: String,
        /// The finding's subject
        #[arg(allow_hyphen_values = true)]
        pub subject: String,
        /// Why it is harmless. The log keeps it.
        #[arg(long, value_name = "TEXT")]
        pub reason: String,
    }
}

impl Operation for Waive {
    const NAME: &'static str = "waive";
    const ACCESS: Access = Access::Write;
    type Response = UnitView;

    fn run(&self, caller: &Caller) -> Result<UnitView> {
        caller.engine.waive(&caller.actor, &self.unit, &self.subject, &self.reason)?;
        caller.view(&self.unit)
    }
}
