use accede_core::records::{Unit, UnitState};
use accede_core::state::Records;
use accede_core::{Actor, Context, Error, Result, Span, quoted};
use accede_workspace::items::{Claim, Item, ItemFile, ItemState, SeenClaim};
use accede_workspace::{Processes, is_same_worker};

use super::Board;
use crate::ops::{Access, Operation, request};
use crate::{Caller, text};

/// Room is left within a unit's longest name for a number.
const LONGEST_UNIT: usize = 80;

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

/// An item that was claimed in order to start on it.
pub(crate) struct Taken {
    pub name: String,
    pub unit: String,
    pub text: String,
    pub title: String,
    /// Whether the unit is an earlier holder's.
    pub resumes: bool,
    /// The branch of an earlier holder in another clone.
    pub earlier_branch: Option<String>,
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
        Ok(Item::new(self.repository, name, file.as_ref(), file.is_some(), seen.as_ref()))
    }

    /// Claims an item that is free, or whose claim `may_continue`. `next` makes the new claim from the earlier one.
    fn claim(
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
            let item = Item::new(self.repository, name, Some(&file), true, seen.as_ref());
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

    /// Claims an item for a unit: the earlier holder's if there is one, or else a new one, called `wanted` if that is given.
    /// `holder` says who works under a unit's name.
    pub fn take(
        &self,
        name: &str,
        wanted: &str,
        holder: &dyn Fn(&str) -> Actor,
        presence: Option<&str>,
        is_named: bool,
    ) -> Result<Taken> {
        let (caller, actor) = (self.caller, self.caller.known_as()?);
        let is_owner = caller.engine.rules()?.policy.is_owner(&actor);
        // Only by name, since `--next` must never hand out an item twice, or go back to one that waits for a person.
        let may_continue = |claim: &Claim| {
            let is_own = is_same_worker(&claim.holder, &actor);
            is_named && claim.presence.is_none() && (is_own || (is_owner && claim.waiting.is_some()))
        };
        let (mut unit, mut earlier_branch, mut resumes) = (String::new(), None, false);
        let (text, item) = self.claim(name, may_continue, |earlier| {
            let known = earlier
                .and_then(|claim| claim.unit.as_deref())
                .map(|unit| self.unit(unit))
                .transpose()?
                .flatten()
                .filter(|unit| !caller.asks_a_server() || self.has_branch_of(unit));
            let resumed =
                known.clone().filter(|unit| unit.state != UnitState::Committed && unit.branch.is_some());
            if let Some(resumed) = &resumed
                && !earlier.is_some_and(&may_continue)
            {
                require_deserted(name, resumed)?;
            }
            earlier_branch = earlier.filter(|_| known.is_none()).and_then(|claim| claim.branch.clone());
            resumes = resumed.is_some();
            unit = match &resumed {
                Some(resumed) => resumed.name.clone(),
                None if wanted.is_empty() => self.unused_name(name)?,
                None if self.unit(wanted)?.is_some() => {
                    return Err(Error::refused("name-taken", format!("{wanted} is already a unit"))
                        .hint("choose another name"));
                }
                None => wanted.to_owned(),
            };
            let mut claim = Claim::new(&caller.acting_as(holder(&unit))?.known_as()?);
            claim.expires =
                earlier.filter(|earlier| !earlier.is_free(self.repository)).and_then(|own| own.expires);
            claim.branch =
                Some(resumed.and_then(|unit| unit.branch).unwrap_or_else(|| format!("accede/{unit}")));
            (claim.unit, claim.presence) = (Some(unit.clone()), presence.map(Into::into));
            Ok(claim)
        })?;
        Ok(Taken {
            name: name.to_owned(),
            unit,
            text,
            title: item.title.unwrap_or_else(|| name.to_owned()),
            resumes,
            earlier_branch,
        })
    }

    /// The items to try, beginning with those whose holder has gone.
    pub fn candidates(&self, skip: &dyn Fn(&str) -> bool) -> Result<Vec<String>> {
        let mut items = self.list()?;
        items.retain(|item| {
            let own = item.unit.as_ref().map(|unit| format!("accede/{unit}"));
            item.claimable && !item.is_taken_elsewhere(own.as_deref()) && !skip(&item.name)
        });
        items.sort_by_key(|item| item.unit.is_none());
        Ok(items.into_iter().map(|item| item.name).collect())
    }

    pub fn take_first(
        &self,
        items: &[String],
        wanted: &str,
        holder: &dyn Fn(&str) -> Actor,
        presence: Option<&str>,
    ) -> Result<Option<Taken>> {
        for item in items {
            match self.take(item, wanted, holder, presence, false) {
                Err(error) if error.code == "item-taken" => {}
                taken => return taken.map(Some),
            }
        }
        Ok(None)
    }

    /// Changes a claim if it still belongs to `presence`, and says whether it did.
    pub fn amend(&self, name: &str, presence: &str, change: impl Fn(&mut Claim)) -> Result<bool> {
        let Some((seen, mut claim)) = self.own_claim(name, presence)? else { return Ok(false) };
        change(&mut claim);
        self.claims().swap(name, Some(&seen), Some(&claim))
    }

    pub fn own_claim(&self, name: &str, presence: &str) -> Result<Option<(SeenClaim, Claim)>> {
        let is_own = |claim: &Claim| claim.presence.as_deref() == Some(presence) && !claim.released;
        Ok(self
            .claims()
            .get(name)?
            .and_then(|seen| seen.claim.clone().filter(is_own).map(|claim| (seen, claim))))
    }

    fn unit(&self, name: &str) -> Result<Option<Unit>> {
        self.caller.engine.read(|state| state.get(name))
    }

    /// A unit that was begun in another clone cannot go on in this one.
    fn has_branch_of(&self, unit: &Unit) -> bool {
        let branch = unit.branch.as_ref().map(|branch| format!("refs/heads/{branch}"));
        branch.is_some_and(|branch| self.repository.resolve(&branch).is_ok_and(|tip| tip.is_some()))
    }

    fn unused_name(&self, item: &str) -> Result<String> {
        let words =
            item.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let mut stem: String = words.collect::<Vec<_>>().join("-").chars().take(LONGEST_UNIT).collect();
        // Two items must never come to one unit.
        if stem != item {
            stem = format!("{stem}-{}", &accede_core::digest(&item)[..6]).trim_start_matches('-').to_owned();
        }
        for number in 1.. {
            let name = if number == 1 { stem.clone() } else { format!("{stem}.{number}") };
            if self.unit(&name)?.is_none()
                && self.repository.resolve(&format!("refs/heads/accede/{name}"))?.is_none()
            {
                return Ok(name);
            }
        }
        unreachable!("the numbers do not end")
    }
}

/// A claim may be over while something that its holder started still writes to the workspace.
fn require_deserted(item: &str, unit: &Unit) -> Result<()> {
    let Some(workspace) = &unit.workspace else { return Ok(()) };
    match Processes::list()?.within(workspace).first() {
        Some(process) => Err(Error::refused(
            "item-taken",
            format!("{process} still works on {item} in {}", workspace.display()),
        )),
        None => Ok(()),
    }
}
