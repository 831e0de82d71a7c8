//! Claiming an item in order to start on it, under a new unit or an earlier holder's.

use accede_core::records::{Unit, UnitState};
use accede_core::{Actor, Error, Result};
use accede_workspace::items::{Claim, SeenClaim};
use accede_workspace::{Processes, is_same_worker};

use super::Board;

/// Room is left within a unit's longest name for a number.
const LONGEST_UNIT: usize = 80;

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

impl Board<'_> {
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
