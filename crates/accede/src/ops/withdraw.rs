use accede_core::Result;
use accede_engine::view::UnitView;

use super::{Access, Operation, request};
use crate::Caller;

request! {
    /// Give a unit up. Its workspace stays, and submitting again revives it.
    pub struct Withdraw {
        /// Defaults to the unit whose workspace this is
        pub unit: Option<String>,
    }
}

impl Operation for Withdraw {
    const NAME: &'static str = "withdraw";
    const ACCESS: Access = Access::Write;
    type Response = UnitView;

    fn run(&self, caller: &Caller) -> Result<UnitView> {
        caller.catch_up();
        let unit = caller.unit(self.unit.as_deref())?;
        caller.engine.withdraw(&caller.actor, &unit.name, caller.is_in_workspace(&unit))?;
        caller.view(&unit.name)
    }
}
