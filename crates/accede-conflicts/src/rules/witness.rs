//! Looks for an innocent explanation before a use is called broken.
//!
//! The mover's own tree is sound. So if it holds a use just like the suspect, or another
//! definition that the suspect could mean, the suspect probably means something else.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::rc::Rc;

use accede_core::Result;

use super::Direction;
use super::changed::is_plausible;
use crate::edit::Edit;
use crate::file::{File, folder};
use crate::link::{Link, Target, nearness, share_namespace};
use crate::skim::head;
use crate::syntax::{Receiver, Role, Use};
use crate::words::{holds, is_compound, occurrences};

/// No more files than this are parsed for one name.
const MOST_PARSED: usize = 12;
/// A name that stands in more files than this is too common to judge by name alone.
const MOST_READ: usize = 150;

pub struct Suspect<'a> {
    pub file: &'a File,
    pub usage: &'a Use,
    /// What it fitted on its own side.
    pub old: Target<'a>,
    pub link: Link,
    /// Whether the owner of `old` may get members from another type.
    pub inherits: bool,
    /// What that became.
    pub successors: &'a [Target<'a>],
    /// Whether it still fits, but for a type.
    pub only_retyped: bool,
}

pub struct Witnesses<'a> {
    direction: Direction<'a>,
    name: &'a str,
    holders: OnceCell<Vec<String>>,
}

impl<'a> Witnesses<'a> {
    pub fn new(direction: Direction<'a>, name: &'a str) -> Self {
        Self { direction, name, holders: OnceCell::new() }
    }

    /// `None` if the suspect is cleared; otherwise whether it is certain.
    pub fn confirm(&self, suspect: &Suspect) -> Result<Option<bool>> {
        let definition = suspect.old.definition;
        let is_removed = suspect.successors.is_empty();
        // Another type may supply a member that this one has lost, or an overload that it lacks.
        let overloads = suspect.file.language.is_some_and(|language| language.overloads);
        let may_inherit = suspect.inherits && (is_removed || overloads);
        let link = if may_inherit { Link::Maybe } else { suspect.link };

        let mut own = Vec::new();
        for path in [&suspect.file.path, &suspect.old.file.path] {
            own.extend(self.direction.store.file(self.direction.mover.tree, path)?);
        }
        if own.iter().any(|file| self.has_twin(file, suspect, true)) {
            return Ok(None);
        }
        if link == Link::Sure && (definition.owner.is_none() || !overloads && !is_removed) {
            return Ok(Some(true));
        }
        let has_precedent = link == Link::Maybe && self.has_precedent(suspect);
        if link == Link::Maybe && suspect.only_retyped {
            return Ok(has_precedent.then_some(false));
        }
        let doubted = has_precedent.then_some(false);
        let Some(files) = self.files(suspect, link)? else { return Ok(doubted) };
        let is_at_home = share_namespace(suspect.file, suspect.old.file)
            || definition.owner.as_ref().is_some_and(|owner| holds(&suspect.file.text, owner));
        let mut is_certain = link > Link::Maybe
            || may_inherit && !is_removed && suspect.link == Link::Sure
            || !may_inherit && is_compound(self.name) && (is_at_home || has_precedent);
        for file in &files {
            match self.rival(file, suspect) {
                rival if rival >= link.min(Link::Likely) => return Ok(doubted),
                // Go promotes the methods of an embedded field, which a method's own text does not show.
                Link::Maybe if is_removed && definition.role == Role::Function => is_certain = false,
                _ => {}
            }
            if self.has_twin(file, suspect, link > Link::Maybe) {
                return Ok(doubted);
            }
        }
        Ok(Some(is_certain))
    }

    /// The files most likely to explain the suspect, or `None` if the name is too common to tell.
    fn files(&self, suspect: &Suspect, link: Link) -> Result<Option<Vec<Rc<File>>>> {
        let Direction { store, mover, user, .. } = self.direction;
        if self.holders.get().is_none() {
            let patterns = suspect.file.language.map(|language| language.patterns()).unwrap_or_default();
            let holders = store.repository.files_with(mover.tree, &[self.name], &patterns)?;
            self.holders.get_or_init(|| holders);
        }
        let mut paths: Vec<&String> = self.holders.get().into_iter().flatten().collect();
        if paths.len() > MOST_READ && link == Link::Maybe {
            return Ok(None);
        }
        paths.sort_by_key(|path| Reverse(nearness(path, &suspect.file.path)));
        let mut files = Vec::new();
        for path in paths.into_iter().take(MOST_READ) {
            files.extend(store.file(mover.tree, path)?.filter(|file| holds(&file.text, self.name)));
        }
        let may_declare = |file: &File| {
            let mut lines =
                occurrences(&file.text, self.name).map(|offset| head(file.line(file.line_at(offset))));
            lines.any(|head| holds(head, self.name) && !head.contains('.'))
        };
        files.sort_by_cached_key(|file| !may_declare(file));
        files.truncate(MOST_PARSED);
        // The user's side may itself have added what the suspect means.
        let declares = |edit: &&Edit| edit.skim_new().declared.contains(self.name);
        files.extend(
            user.adding(self.name)
                .into_iter()
                .filter(declares)
                .map(|edit| edit.new.clone())
                .take(MOST_PARSED),
        );
        Ok(Some(files))
    }

    /// How well the suspect links to some other definition that it fits.
    fn rival(&self, file: &File, suspect: &Suspect) -> Link {
        let Suspect { usage, old, .. } = *suspect;
        let mentions = file.mentions(self.name);
        let targets =
            mentions.definitions.iter().map(|definition| Target { name: self.name, file, definition });
        let is_other = |target: &Target| {
            !suspect
                .successors
                .iter()
                .any(|new| new.file.path == file.path && new.definition.owner == target.definition.owner)
        };
        // Of two copies of one type, a use means the nearer.
        let is_farther_copy = |target: &Target| {
            target.definition.owner == old.definition.owner
                && nearness(&file.path, &suspect.file.path) < nearness(&old.file.path, &suspect.file.path)
        };
        let rivals = targets
            .filter(|target| is_other(target) && !is_farther_copy(target) && is_plausible(usage, *target));
        let fitting = rivals.filter(|target| usage.misfit(self.name, target.definition).is_none());
        fitting
            .map(|target| self.direction.linker().link(suspect.file, usage, target))
            .max()
            .unwrap_or(Link::No)
    }

    /// Whether the mover keeps a use that would be just as broken.
    fn has_twin(&self, file: &File, suspect: &Suspect, must_look_alike: bool) -> bool {
        let is_other_copy = nearness(&file.path, &suspect.old.file.path)
            < nearness(&suspect.file.path, &suspect.old.file.path)
            && file.language.is_some_and(|language| language.overloads);
        if is_other_copy || suspect.only_retyped {
            return false;
        }
        file.mentions(self.name).uses.iter().any(|usage| {
            let link = self.direction.linker().link(file, usage, suspect.old);
            let is_alike =
                link >= suspect.link && (link > Link::Maybe || usage.receiver == suspect.usage.receiver);
            (if must_look_alike { is_alike } else { link > Link::No })
                && !self.direction.user.brings(file, usage.line)
                && usage.is_call() == suspect.usage.is_call()
                && usage.misfit(self.name, suspect.old.definition).is_none()
                && suspect.successors.iter().all(|new| usage.misfit(self.name, new.definition).is_some())
        })
    }

    /// Whether the mover rewrote a use whose receiver is spelt like the suspect's.
    fn has_precedent(&self, suspect: &Suspect) -> bool {
        let Receiver::Path(path) = &suspect.usage.receiver else { return false };
        let spelling = format!("{}.{}", path[path.len() - 1], self.name);
        let spells = |(_, line): (usize, &str)| holds(line, &spelling);
        let mut edits = self.direction.mover.all();
        // Types change often under short names, so only a neighbour's rewrite counts for them.
        let is_near =
            |edit: &Edit| !suspect.only_retyped || folder(edit.path()) == folder(&suspect.file.path);
        edits.clone().any(|edit| edit.new.exists && is_near(edit) && edit.removed().any(spells))
            && (!suspect.successors.is_empty()
                || !edits.any(|edit| holds(&edit.new.text, &spelling) && edit.path() != suspect.file.path))
    }
}
