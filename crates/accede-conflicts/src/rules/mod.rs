//! The rules, each written once for all languages.

mod changed;
mod counter;
mod duplicate;
mod implementer;
mod migration;
mod phrase;
mod returns;
mod unbound;
mod value;
mod witness;

use accede_core::Result;

pub use self::value::left_behind;
use crate::clash::Clash;
use crate::edit::Side;
use crate::link::Linker;
use crate::store::Store;

/// The `mover` changes something, and the `user` adds a line that relies on how it was.
#[derive(Clone, Copy)]
pub struct Direction<'a> {
    pub store: &'a Store<'a>,
    pub mover: &'a Side<'a>,
    pub user: &'a Side<'a>,
    /// Whether the mover is the trunk's side.
    pub trunk_moved: bool,
}

impl<'a> Direction<'a> {
    fn linker(self) -> Linker<'a> {
        Linker { store: self.store, tree: self.user.tree }
    }
}

pub fn one_way(direction: Direction) -> Result<Vec<Clash>> {
    let mut clashes = unbound::names(direction);
    clashes.extend(changed::definitions(direction)?);
    clashes.extend(implementer::methods(direction)?);
    clashes.extend(returns::in_old_shape(direction));
    clashes.extend(value::replaced(direction)?);
    clashes.extend(phrase::rewritten(direction));
    Ok(clashes)
}

/// The rules in which both sides do the same thing. The mover is the side that came first.
pub fn either_way(direction: Direction, base: Option<&str>) -> Result<Vec<Clash>> {
    let mut clashes = migration::taken_twice(direction);
    clashes.extend(duplicate::definitions(direction));
    clashes.extend(duplicate::locals(direction));
    clashes.extend(duplicate::keys(direction));
    clashes.extend(unbound::unused_imports(direction));
    if let Some(base) = base {
        clashes.extend(counter::raised_twice(direction, base)?);
    }
    Ok(clashes)
}
