//! One side removes or reshapes a definition, and the other adds a use that fits only the old one.

use std::collections::BTreeMap;
use std::rc::Rc;

use accede_core::Result;

use super::Direction;
use super::witness::{Suspect, Witnesses};
use crate::clash::{Clash, block_if, place};
use crate::edit::Edit;
use crate::file::{File, extension, file_name, folder};
use crate::link::{Link, Target, is_wildcard, nearness, share_namespace};
use crate::syntax::{Definition, Form, Mentions, Misfit, Origin, Receiver, Role, Use};
use crate::words::{holds, is_comment, is_compound, listed, unqualified};

/// The definitions of one name in some files.
pub struct Definitions<'a> {
    pub name: &'a str,
    files: Vec<(&'a File, Rc<Mentions>)>,
}

impl<'a> Definitions<'a> {
    pub fn new(name: &'a str, files: impl IntoIterator<Item = &'a Rc<File>>) -> Self {
        Self { name, files: files.into_iter().map(|file| (&**file, file.mentions(name))).collect() }
    }

    pub fn targets(&self) -> impl Iterator<Item = Target<'_>> {
        self.files.iter().flat_map(|(file, mentions)| {
            mentions.definitions.iter().map(|definition| Target { name: self.name, file, definition })
        })
    }
}

/// The names whose declarations the mover may have changed, each with its edits.
pub fn touched<'a>(direction: Direction<'a>) -> BTreeMap<(&'a str, &'a str), Vec<&'a Edit>> {
    let mut touched: BTreeMap<_, Vec<&Edit>> = BTreeMap::new();
    let spoken: Vec<_> = crate::languages::ALL
        .into_iter()
        .filter(|language| direction.user.all().any(|edit| edit.new.speaks(language)))
        .collect();
    for edit in direction.mover.all() {
        let Some(language) = spoken.iter().find(|language| edit.new.speaks(language)) else { continue };
        let (old, new) = (edit.skim_old(), edit.skim_new());
        for name in [&old.declared, &old.reshaped, &new.declared, &new.reshaped].into_iter().flatten() {
            let edits = touched.entry((language.name, name.as_str())).or_default();
            if edits.last().is_none_or(|last| last.path() != edit.path()) {
                edits.push(edit);
            }
        }
    }
    touched
}

/// Whether an edit does more to a name than declare it for the first time.
pub fn alters(edit: &Edit, name: &str) -> bool {
    let (old, new) = (edit.skim_old(), edit.skim_new());
    old.declared.contains(name)
        || old.reshaped.contains(name)
        || new.reshaped.contains(name) && !new.declared.contains(name)
}

pub fn definitions(direction: Direction) -> Result<Vec<Clash>> {
    let mut clashes = Vec::new();
    for ((language, name), edits) in touched(direction) {
        if !edits.iter().any(|edit| alters(edit, name)) {
            continue;
        }
        let mut users = direction.user.adding(name);
        users.retain(|edit| {
            edit.new.language.is_some_and(|own| own.name == language) && may_reach(edit, &edits, name)
        });
        if users.is_empty() {
            continue;
        }
        // A plain word is declared in many places, of which a use can only mean those that its file names.
        let is_near =
            |edit: &Edit| is_compound(name) || users.iter().any(|user| names_place(&user.new, edit.path()));
        let altering: Vec<&Edit> =
            edits.iter().copied().filter(|edit| alters(edit, name) && is_near(edit)).collect();
        let before = Definitions::new(name, altering.iter().map(|edit| &edit.old));
        let is_kept = |old: &Target| {
            let merged = Definitions::new(name, direction.mover.edit(&old.file.path).map(|edit| &edit.new));
            merged.targets().any(|new| is_same(*old, new) && old.definition.shape == new.definition.shape)
        };
        // What a block implements is judged where its interface declares it.
        let changed: Vec<Target> =
            before.targets().filter(|old| old.definition.implements.is_none() && !is_kept(old)).collect();
        if changed.is_empty() {
            continue;
        }
        let after = Definitions::new(name, edits.iter().map(|edit| &edit.new));
        let change =
            Change { direction, name, changed, after: &after, witnesses: Witnesses::new(direction, name) };
        for edit in users {
            let mentions = edit.new.mentions(name);
            for usage in mentions.uses.iter().filter(|usage| usage.lines().any(|line| edit.adds_line(line))) {
                clashes.extend(change.judge(&edit.new, usage)?);
            }
        }
    }
    Ok(clashes)
}

/// Whether an added line could mean something in one of the edited files, by its text alone.
fn may_reach(user: &Edit, edits: &[&Edit], name: &str) -> bool {
    let lines = || user.added().map(|(_, line)| line).filter(|line| holds(line, name));
    let is_qualified = [format!(".{name}"), format!("::{name}"), format!("{name}:")];
    let Some(language) = user.new.language else { return false };
    language.implicit_self
        || lines().next().is_none()
        || lines().any(|line| is_qualified.iter().any(|form| holds(line, form)))
        || edits.iter().any(|edit| share_namespace(&user.new, &edit.old))
        || !language.structural
            && (name.starts_with(char::is_uppercase)
                || lines().any(|line| {
                    !line.contains('=')
                        || line.contains(&format!("{name}("))
                        || line.contains(&format!("{name}<"))
                }))
}

/// Whether a file lies beside another, or names it or its folder.
fn names_place(file: &File, path: &str) -> bool {
    let stem = file_name(path).split('.').next().filter(|_| extension(path) != "go");
    let mut names = stem.into_iter().chain([file_name(folder(path))]);
    folder(&file.path) == folder(path)
        || names.any(|name| listed("src lib", name) || name.is_empty() || holds(&file.text, name))
}

fn is_same(old: Target, new: Target) -> bool {
    old.definition.owner == new.definition.owner && old.file.path == new.file.path
}

struct Change<'a> {
    direction: Direction<'a>,
    name: &'a str,
    changed: Vec<Target<'a>>,
    after: &'a Definitions<'a>,
    witnesses: Witnesses<'a>,
}

impl Change<'_> {
    fn judge(&self, file: &File, usage: &Use) -> Result<Option<Clash>> {
        let (name, linker) = (self.name, self.direction.linker());
        let fitted = self
            .changed
            .iter()
            .filter(|old| usage.misfit(name, old.definition).is_none() && is_plausible(usage, **old));
        let linked = fitted.map(|old| (linker.link(file, usage, *old), *old));
        let best = linked.max_by_key(|(link, old)| (*link, nearness(&file.path, &old.file.path)));
        let Some((link, old)) = best.filter(|(link, _)| *link > Link::No) else { return Ok(None) };

        let inherits = self.inherits(old);

        let follows = |new: &Target| {
            let keeps_owner =
                new.definition.owner.is_some() && (inherits || old.definition.owner == new.definition.owner);
            is_plausible(usage, *new)
                && (keeps_owner || linker.link(file, usage, *new) >= link.min(Link::Likely))
        };
        let mut successors: Vec<Target> = self.after.targets().filter(follows).collect();
        if successors.iter().any(|new| is_same(old, *new)) && link == Link::Sure {
            successors.retain(|new| {
                is_same(old, *new) || !old.file.language.is_some_and(|language| language.structural)
            });
        }
        let fitting: Vec<&Target> =
            successors.iter().filter(|new| usage.misfit(name, new.definition).is_none()).collect();
        let (misfit, cause, is_exact) = match (
            successors.iter().find(|new| is_same(old, **new)).or(successors.first()),
            fitting.as_slice(),
        ) {
            (None, _) if self.is_passed_on(old) => return Ok(None),
            (None, _) => (
                Some(Misfit {
                    does: format!("uses `{name}`"),
                    did: "removed or renamed".to_owned(),
                    lacks: None,
                }),
                old,
                true,
            ),
            (Some(new), []) => (usage.misfit(name, new.definition), *new, enforces_shape(file, usage, *new)),
            (Some(_), fitting) => {
                let misfits: Option<Vec<_>> =
                    fitting.iter().map(|new| retyped(name, usage, old, new.definition)).collect();
                (
                    misfits.and_then(|misfits| misfits.into_iter().next()).filter(|_| self.rewrote_uses()),
                    *fitting[0],
                    false,
                )
            }
        };
        let Some(misfit) = misfit else { return Ok(None) };
        let suspect = Suspect {
            file,
            usage,
            old,
            link,
            inherits,
            successors: &successors,
            only_retyped: !fitting.is_empty(),
        };
        let Some(is_certain) = self.witnesses.confirm(&suspect)? else { return Ok(None) };

        let mut subject =
            old.definition.owner.iter().map(|owner| format!("{owner}.")).collect::<String>() + name;
        subject.extend(misfit.lacks.iter().map(|member| format!(".{member}")));
        let repair = match &misfit.lacks {
            Some(member) => format!("add `{member}` there"),
            None if successors.is_empty() => format!("use what replaced `{name}`"),
            None => format!("bring the use of `{name}` in line with its new definition"),
        };
        let merged_home = self.direction.mover.edit(&old.file.path).map(|edit| &*edit.new);
        Ok(Some(Clash {
            severity: block_if(
                is_exact
                    && is_certain
                    && [file, old.file, cause.file].into_iter().chain(merged_home).all(File::parses),
            ),
            subject,
            places: vec![place(file, usage.line)],
            does: misfit.does,
            cause: place(cause.file, cause.definition.line),
            did: misfit.did,
            repair,
            trunk_moved: self.direction.trunk_moved,
        }))
    }

    /// Whether the owner of a definition may get members from another type, before or after.
    fn inherits(&self, old: Target) -> bool {
        let (Some(owner), Some(edit)) = (&old.definition.owner, self.direction.mover.edit(&old.file.path))
        else {
            return false;
        };
        old.definition.inherits || edit.new.mentions(owner).definitions.iter().any(|owner| owner.inherits)
    }

    /// Whether the file that held a definition may still offer the name, taken from elsewhere.
    fn is_passed_on(&self, old: Target) -> bool {
        let Some(edit) = self.direction.mover.edit(&old.file.path) else { return false };
        let mentions = edit.new.mentions(self.name);
        let rebinds = mentions
            .bindings
            .iter()
            .any(|binding| binding.scope.start == 0 || matches!(binding.origin, Origin::Import(_)));
        let owner_is_foreign =
            old.definition.owner.as_ref().is_some_and(|owner| {
                let mentions = edit.new.mentions(owner);
                mentions.bindings.iter().any(|binding| {
                    matches!(binding.origin, Origin::Import(_)) && edit.adds_line(binding.line)
                }) || mentions
                    .definitions
                    .iter()
                    .any(|alias| edit.adds_line(alias.line) && edit.new.line(alias.line).contains(" = "))
            });
        mentions.unclear
            || owner_is_foreign
            || old.definition.owner.is_none() && (rebinds || edit.added().any(|(_, line)| is_wildcard(line)))
    }

    /// Whether the mover had to rewrite a use of the name, as a new type that fits all would not need.
    fn rewrote_uses(&self) -> bool {
        let is_definition = |edit: &Edit, number| {
            self.changed.iter().any(|old| old.file.path == edit.path() && old.definition.line == number)
        };
        self.direction.mover.all().any(|edit| {
            edit.new.exists
                && edit.removed().any(|(number, line)| {
                    holds(line, self.name) && !is_comment(line) && !is_definition(edit, number)
                })
        })
    }
}

/// Where methods and fields have separate names, a call means a method and a plain use a field.
pub fn is_plausible(usage: &Use, target: Target) -> bool {
    let definition = target.definition;
    let separate = listed("rs java", extension(&target.file.path)) && definition.owner.is_some();
    let is_path = matches!(&usage.receiver, Receiver::Path(path) if path.last() == definition.owner.as_ref())
        || matches!(usage.receiver, Receiver::Module(_) | Receiver::Own(_));
    match definition.role {
        Role::Function => !separate || usage.is_call() || is_path,
        Role::Value => !separate || !usage.is_call(),
        Role::Type => true,
    }
}

/// JavaScript lets a call have any count of arguments, and TypeScript lets results go untaken.
fn enforces_shape(file: &File, usage: &Use, new: Target) -> bool {
    let is_loose = |file: &File| listed("js jsx mjs cjs", extension(&file.path));
    let takes_fewer = matches!(&usage.form, Form::Call(call)
        if file.language.is_some_and(|language| language.constructor == "constructor")
            && new.definition.shape.signatures.iter().any(|signature| call.results.is_some() && call.results < signature.results));
    !is_loose(file) && !is_loose(new.file) && !takes_fewer
}

/// The type that changed between two definitions, where the use depends on it.
fn retyped(name: &str, usage: &Use, old: Target, new: &Definition) -> Option<Misfit> {
    // Where types are optional, to write one down changes nothing.
    let is_optional = old.file.language.is_some_and(|language| language.untyped_results);
    let differs = |&(old, new): &(&str, &str)| {
        let is_wider = new.contains('|') && new.matches('|').count() >= old.matches('|').count();
        !unqualified(old).eq(unqualified(new))
            && !is_wider
            && !(is_optional && (old.is_empty() || new.is_empty()))
    };
    let old = old.definition;
    let passed = if let Form::Call(call) = &usage.form { call.positional } else { 0 };
    let signatures = old.shape.signatures.first().zip(new.shape.signatures.first());
    let parameter = signatures.and_then(|(old, new)| old.types().zip(new.types()).take(passed).find(differs));
    let written = (old.shape.written_type.as_str(), new.shape.written_type.as_str());
    let quoted = |written: &str| if written.is_empty() { "none".to_owned() } else { format!("`{written}`") };
    let (what, before, after) = match parameter {
        Some((before, after)) => ("parameter type", quoted(before), quoted(after)),
        None if old.role == Role::Value
            && new.role == Role::Function
            && !usage.is_call()
            && old.owner.is_none() =>
        {
            ("kind", "value".to_owned(), "function".to_owned())
        }
        None if !differs(&written) => return None,
        None if signatures.is_some() => ("result type", quoted(written.0), quoted(written.1)),
        None if written.0.is_empty() || written.1.is_empty() => return None,
        None => ("type", quoted(written.0), quoted(written.1)),
    };
    let did = format!("changed from {what} {before} to {after}");
    Some(Misfit { does: format!("uses `{name}`"), did, lacks: None })
}
