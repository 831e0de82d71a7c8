use std::fmt::{self, Write};

use accede_core::Result;
use accede_core::records::Effect;
use accede_core::state::{Records, Select};
use accede_engine::view::UnitView;

use super::{Access, Exit, Operation, Report, request, response};
use crate::Caller;

request! {
    /// Recover, drain the queue and send effects.
    pub struct Land {}
}

response! {
    pub struct Landed {
        /// Those that it decided, or still holds.
        pub units: Vec<UnitView>,
    }
}

impl Operation for Land {
    const NAME: &'static str = "land";
    const ACCESS: Access = Access::Write;
    const IS_REPEATABLE: bool = true;
    type Response = Landed;

    fn run(&self, caller: &Caller) -> Result<Landed> {
        let engine = &caller.engine;
        let unsent = engine.read(|state| state.select::<Effect>(Select::Lists(Effect::OPEN)))?;
        let mut names: Vec<String> = unsent.into_iter().map(|effect| effect.unit).collect();
        names.extend(engine.land(&caller.actor)?);
        caller.free_landed_claims();
        let mut seen = std::collections::HashSet::new();
        names.retain(|name| seen.insert(name.clone()));
        Ok(Landed { units: names.iter().map(|name| caller.view(name)).collect::<Result<_>>()? })
    }

    fn exit(&self, landed: &Landed) -> Exit {
        landed.units.iter().map(Exit::of_unit).fold(Exit::Done, Exit::max)
    }
}

impl Report for Landed {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        if self.units.is_empty() {
            writeln!(out, "nothing is waiting")?;
        }
        self.units.iter().try_for_each(|unit| unit.write(out))
    }
}
