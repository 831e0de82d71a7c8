//! Work items: listing, claiming and editing them.

mod board;
mod claim;
mod edit;
mod take;

use std::fmt::{self, Write};

use accede_core::Result;
use accede_workspace::Liveness;
use accede_workspace::items::{Item, ItemState};

pub(crate) use board::{Board, standing};
pub use claim::{ItemClaim, ItemRelease};
pub use edit::{ItemAdd, ItemBlock, ItemRefuse, ItemReopen};
pub(crate) use take::Taken;

use super::{Access, Operation, Report, request, response};
use crate::{Caller, text};

request! {
    /// List the work items in docs/open, open ones first, with their claims and collisions.
    pub struct ItemList {}
}

response! {
    pub struct Items {
        pub items: Vec<Item>,
    }
}

impl Operation for ItemList {
    const NAME: &'static str = "item list";
    const ACCESS: Access = Access::Read;
    type Response = Items;

    fn run(&self, caller: &Caller) -> Result<Items> {
        let board = Board::fresh(caller).or_else(|error| {
            let board = Board::known(caller)?;
            caller.note(&format!("this list may be old: {error}"));
            Ok::<_, accede_core::Error>(board)
        })?;
        Ok(Items { items: board.list()? })
    }
}

impl Report for Items {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        if self.items.is_empty() {
            writeln!(out, "no items\n  next: accede item add NAME --title TEXT")?;
        }
        self.items.iter().try_for_each(|item| item.write(out))
    }
}

impl Report for Item {
    fn write(&self, out: &mut dyn Write) -> fmt::Result {
        let mut notes: Vec<String> = self.holder.iter().cloned().chain(self.since.map(text::ago)).collect();
        notes.extend(
            self.liveness
                .filter(|&liveness| liveness != Liveness::Unknown)
                .map(|liveness| liveness.to_string()),
        );
        notes.extend(self.expires.map(|expires| format!("until {expires:.0}")));
        notes.extend(self.unit.iter().map(|unit| format!("unit {unit}")));
        notes.extend(
            (self.claimable && self.state == ItemState::Claimed).then(|| "can be taken over".to_owned()),
        );
        notes.extend((!self.on_trunk).then(|| "not on the trunk".to_owned()));
        write!(out, "{:<7}  {}", self.state.to_string(), self.name)?;
        self.title.iter().try_for_each(|title| write!(out, ": {title}"))?;
        writeln!(out, "{}", text::aside(&notes))?;
        self.reason.iter().try_for_each(|reason| writeln!(out, "  {}", reason.replace('\n', "\n  ")))?;
        let branches = self.branches.iter().filter(|_| self.collision || self.holder.is_none()).map(|work| {
            match work.state {
                Some(state) => format!("{state} on {}", work.branch),
                None => format!("finished on {}", work.branch),
            }
        });
        match (branches.collect::<Vec<_>>().join(", "), self.collision) {
            (branches, _) if branches.is_empty() => Ok(()),
            (branches, true) => writeln!(out, "  collision: {branches}"),
            (branches, false) => writeln!(out, "  {branches}"),
        }
    }
}
