use accede_core::records::UnitState;
use accede_core::{Context, Error, Result, Span, quoted};
use accede_workspace::is_same_worker;
use accede_workspace::items::{Claim, Item, ItemFile, ItemState};

use super::Board;
use crate::ops::{Access, Operation, request};
use crate::{Caller, text};

request! {
    /// Claim an item, so that nobody else takes it. Inside a workspace, landing that unit finishes the item.
    pub struct ItemClaim {
        pub name: String,
        /// Let others take it over after this long. Without it, a claim never expires.
        #[arg(long = "for", value_name = "DURATION")]
        #[serde(rename = "for")]
        pub lasts: Option<Span>,
    }
}

request! {
    /// Give up a claim: your own or, as an owner, anyone's. The next claimant continues from its branch.
    pub struct ItemRelease {
        pub name: String,
    }
}

impl Operation for ItemClaim {
    const NAME: &'static str = "item claim";
    const ACCESS: Access = Access::Write;
    type Response = Item;

    fn run(&self, caller: &Caller) -> Result<Item> {
        let (board, here, actor) = (Board::fresh(caller)?, caller.unit_here()?, caller.known_as()?);
        let (_, item) = board.claim(
            &self.name,
            |_| false,
            |earlier| {
                let mut claim = Claim::new(&actor);
                claim.expires = self
                    .lasts
                    .map(|lasts| claim.since.checked_add(lasts.0))
                    .transpose()
                    .context("add the duration")?;
                (claim.unit, claim.branch) = match (&here, earlier) {
                    (Some(unit), _) if unit.state != UnitState::Committed => {
                        (Some(unit.name.clone()), unit.branch.clone())
                    }
                    (_, Some(earlier)) => (earlier.unit.clone(), earlier.branch.clone()),
                    _ => (None, None),
                };
                Ok(claim)
            },
        )?;
        Ok(item)
    }
}

impl Operation for ItemRelease {
    const NAME: &'static str = "item release";
    const ACCESS: Access = Access::Write;
    type Response = Item;

    fn run(&self, caller: &Caller) -> Result<Item> {
        let (board, actor) = (Board::fresh(caller)?, caller.known_as()?);
        while let Some(seen) = board.claims().get(&self.name)? {
            let mut claim = seen.claim.clone().unwrap_or_else(|| Claim::new(&actor));
            if seen.claim.is_none() || !(claim.released || is_same_worker(&claim.holder, &actor)) {
                caller.engine.rules()?.policy.require_owner(&actor, "release another's claim")?;
            }
            claim.released = true;
            if board.claims().swap(&self.name, Some(&seen), Some(&claim))? {
                return board.item(
                    &self.name,
                    board.text_at(&board.tip, &self.name)?.as_ref().map(|(_, text)| &**text),
                );
            }
        }
        board.item(&self.name, Some(&board.text(&self.name)?.1))
    }
}

impl Board<'_> {
    fn item(&self, name: &str, text: Option<&str>) -> Result<Item> {
        let (file, seen) = (text.map(ItemFile::parse), self.claims().get(name)?);
        Ok(self.follow_unit(Item::new(self.repository, name, file.as_ref(), file.is_some(), seen.as_ref())))
    }

    /// Claims an item that is free, or whose claim `may_continue`. `next` makes the new claim from the earlier one.
    pub(super) fn claim(
        &self,
        name: &str,
        may_continue: impl Fn(&Claim) -> bool,
        mut next: impl FnMut(Option<&Claim>) -> Result<Claim>,
    ) -> Result<(String, Item)> {
        let (_, text) = self.text(name)?;
        let file = ItemFile::parse(&text);
        loop {
            let seen = self.claims().get(name)?;
            let earlier = seen.as_ref().and_then(|seen| seen.claim.as_ref());
            let item = self.follow_unit(Item::new(self.repository, name, Some(&file), true, seen.as_ref()));
            if !(item.claimable || (file.state == ItemState::Open && earlier.is_some_and(&may_continue))) {
                return Err(self.refusal(&item, earlier));
            }
            if self.claims().swap(name, seen.as_ref(), Some(&next(earlier)?))? {
                break;
            }
        }
        // Landing frees a claim only after it has moved the trunk, so an item that we claimed too late is gone by now.
        let now = self.with_fresh_trunk()?;
        if now.tip != self.tip && now.state_at(&now.tip, name)? != Some(ItemState::Open) {
            self.claims().swap(name, self.claims().get(name)?.as_ref(), None)?;
            return Err(Error::refused("item-taken", format!("{name} has just been finished")));
        }
        let item = self.item(name, Some(&text))?;
        Ok((text, item))
    }

    fn refusal(&self, item: &Item, claim: Option<&Claim>) -> Error {
        let by = item.holder.as_ref().map(|holder| format!(" by {holder}")).unwrap_or_default();
        let age = text::aside(&Vec::from_iter(item.since.map(text::ago)));
        let reason = item.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        let code = if item.state == ItemState::Claimed { "item-taken" } else { "item-not-open" };
        let error = Error::refused(
            code,
            format!("{} is {}{by}{}{reason}", item.name, item.state, age.replacen(' ', "", 1)),
        );
        let name = quoted(&item.name);
        let is_own =
            |claim: &Claim| self.caller.known_as().is_ok_and(|own| is_same_worker(&claim.holder, &own));
        match claim.filter(|_| item.state == ItemState::Claimed) {
            Some(claim) if is_own(claim) && claim.presence.is_none() => {
                error.hint(format!("if that claim is yours, go on with: accede start --item {name}"))
            }
            Some(_) => error
                .hint("take another: accede start --next")
                .hint(format!("an owner frees it with: accede item release {name}")),
            None => error.hint("take another: accede start --next"),
        }
    }
}
