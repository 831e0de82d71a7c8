//! One side changes an interface, and the other adds an implementation of the old one.
//!
//! An implementation that names its interface and lacks a member is a use that does not fit, and
//! is found with those. Here are methods in an old shape, and types that name no interface.

use std::collections::BTreeMap;

use accede_core::Result;

use super::Direction;
use super::changed::{Definitions, alters, touched};
use crate::clash::{Clash, block_if, place};
use crate::edit::Edit;
use crate::file::folder;
use crate::link::Target;
use crate::syntax::{Definition, Form, Role};
use crate::words::{counted, holds, unqualified};

pub fn methods(direction: Direction) -> Result<Vec<Clash>> {
    let mut declaring: BTreeMap<&str, Vec<&Edit>> = BTreeMap::new();
    let touched = touched(direction);
    for edit in direction.user.all().filter(|_| !touched.is_empty()) {
        edit.skim_new().declared.iter().for_each(|name| declaring.entry(name).or_default().push(edit));
    }
    let mut clashes = Vec::new();
    for ((_, name), edits) in touched {
        for edit in edits.into_iter().filter(|edit| alters(edit, name)) {
            if let Some(users) = declaring.get(name).filter(|_| may_hold_interface(edit)) {
                clashes.extend(in_old_shape(direction, edit, name, users));
            }
            let is_structural = edit.new.language.is_some_and(|language| language.structural);
            if is_structural && !declaring.is_empty() && holds(&edit.old.text, &format!("{name} interface")) {
                clashes.extend(without_new_method(direction, edit, name, &declaring)?);
            }
        }
    }
    Ok(clashes)
}

fn may_hold_interface(edit: &Edit) -> bool {
    ["interface", "trait", "abstract", "abstractmethod"].iter().any(|word| holds(&edit.old.text, word))
}

/// The counts of parameters and of results.
fn counts(method: &Definition) -> Option<(usize, Option<usize>)> {
    let signature = method.shape.signatures.first()?;
    Some((signature.parameters.len() + usize::from(signature.variadic), signature.results))
}

fn in_old_shape(direction: Direction, edit: &Edit, name: &str, users: &[&Edit]) -> Vec<Clash> {
    let (before, after) = (Definitions::new(name, [&edit.old]), Definitions::new(name, [&edit.new]));
    let mut clashes = Vec::new();
    for old in
        before.targets().filter(|old| old.definition.is_required && old.definition.role == Role::Function)
    {
        let successors: Vec<Target> =
            after.targets().filter(|new| new.definition.owner == old.definition.owner).collect();
        let is_structural = old.file.language.is_some_and(|language| language.structural);
        let key = |method: &Definition| {
            counts(method).map(|(parameters, results)| (parameters, results.filter(|_| is_structural)))
        };
        let (Some(new), Some(interface)) = (successors.first(), &old.definition.owner) else { continue };
        if successors.iter().any(|new| has_same_types(new.definition, old.definition)) {
            continue;
        }
        let is_recounted = !successors.iter().any(|new| key(new.definition) == key(old.definition));
        for user in users
            .iter()
            .filter(|user| user.new.language.map(|own| own.name) == old.file.language.map(|own| own.name))
        {
            let mentions = user.new.mentions(name);
            for method in mentions
                .definitions
                .iter()
                .filter(|method| user.adds_line(method.line) && !method.is_required)
            {
                let is_old = key(method) == key(old.definition)
                    && (is_recounted || has_same_types(method, old.definition));
                if method.owner.is_none() || !is_old {
                    continue;
                }
                let names_it = user.new.mentions(interface).uses.iter().any(|usage| {
                    matches!(&usage.form, Form::Supplies(members) if members.iter().any(|member| member == name))
                        && (usage.within == method.owner || old.file.language.is_some_and(|language| language.implicit_self))
                });
                if names_it
                    || is_structural
                        && has_same_types(method, old.definition)
                        && has_all_methods(user, method, old, interface)
                {
                    // Python and TypeScript accept a method that takes fewer arguments, until it is called.
                    let is_enforced =
                        old.file.language.is_some_and(|language| language.constructor.is_empty());
                    let parameters = counts(method).map_or(0, |(parameters, _)| parameters);
                    clashes.push(Clash {
                        severity: block_if(
                            names_it && is_recounted && is_enforced && user.new.parses() && edit.new.parses(),
                        ),
                        subject: format!("{interface}.{name}"),
                        places: vec![place(&user.new, method.line)],
                        does: format!(
                            "implements `{name}` in its old shape, with {}",
                            counted(parameters, "parameter")
                        ),
                        cause: place(new.file, new.definition.line),
                        did: "changed".to_owned(),
                        repair: format!("give `{name}` the signature that `{interface}` now has"),
                        trunk_moved: direction.trunk_moved,
                    });
                }
            }
        }
    }
    clashes
}

/// Compares types without their packages, which differ with where they are written.
fn has_same_types(one: &Definition, other: &Definition) -> bool {
    let bare = |method: &Definition| -> Vec<String> {
        let types = method.shape.signatures.iter().flat_map(|signature| signature.types());
        let types = types.chain(method.shape.written_type.split(", "));
        types.map(|written| unqualified(written).collect()).collect()
    };
    bare(one) == bare(other)
}

/// Whether a method's type has the interface's other methods too, or embeds the interface.
fn has_all_methods(user: &Edit, method: &Definition, old: Target, interface: &str) -> bool {
    let has =
        |name: &String| user.new.mentions(name).definitions.iter().any(|other| other.owner == method.owner);
    holds(&user.new.text, interface)
        || old
            .file
            .mentions(interface)
            .definitions
            .iter()
            .any(|interface| interface.shape.required.iter().all(has))
}

/// New types that have every method of the old interface, and lack one of the new.
fn without_new_method(
    direction: Direction,
    edit: &Edit,
    interface: &str,
    declaring: &BTreeMap<&str, Vec<&Edit>>,
) -> Result<Vec<Clash>> {
    let (before, after) = (edit.old.mentions(interface), edit.new.mentions(interface));
    let (Some(old), Some(new)) = (before.definitions.first(), after.definitions.first()) else {
        return Ok(Vec::new());
    };
    let required = &old.shape.required;
    let Some(added) = new.shape.required.iter().find(|name| !required.contains(name)) else {
        return Ok(Vec::new());
    };
    let mut clashes = Vec::new();
    for user in required.first().and_then(|first| declaring.get(first.as_str())).into_iter().flatten() {
        let mentions = user.new.mentions(&required[0]);
        for method in
            mentions.definitions.iter().filter(|method| user.adds_line(method.line) && !method.is_required)
        {
            let Some(owner) = &method.owner else { continue };
            let matches = |name: &String| {
                let wanted = edit.old.mentions(name);
                let is_wanted = |own: &Definition| {
                    wanted.definitions.iter().any(|wanted| wanted.is_required && has_same_types(own, wanted))
                };
                user.new
                    .mentions(name)
                    .definitions
                    .iter()
                    .any(|own| own.owner == method.owner && is_wanted(own))
            };
            let names_it = holds(&user.new.text, interface);
            if !required.iter().all(matches)
                || required.len() < 2 && !names_it
                || has_method(direction, user, owner, added)?
            {
                continue;
            }
            let asserts = |line: &str| line.contains("_ ") && holds(line, interface) && holds(line, owner);
            let may_embed = user.new.mentions(owner).definitions.iter().any(|owner| owner.inherits);
            if may_embed && names_it && !user.new.text.lines().any(asserts) {
                continue;
            }
            clashes.push(Clash {
                severity: block_if(
                    user.new.text.lines().any(asserts)
                        && !may_embed
                        && user.new.parses()
                        && edit.new.parses(),
                ),
                subject: format!("{interface}.{added}"),
                places: vec![place(&user.new, method.line)],
                does: format!("makes `{owner}` a `{interface}` without `{added}`"),
                cause: place(&edit.new, new.line),
                did: "made required".to_owned(),
                repair: format!("add `{added}` to `{owner}`"),
                trunk_moved: direction.trunk_moved,
            });
        }
    }
    Ok(clashes)
}

/// Whether any file in the type's folder gives it the method.
fn has_method(direction: Direction, user: &Edit, owner: &str, name: &str) -> Result<bool> {
    let Direction { store, user: side, .. } = direction;
    let pattern = format!("{}/*", folder(user.path())).trim_start_matches('/').to_owned();
    let mut files = vec![user.new.clone()];
    for path in store.repository.files_with(side.tree, &[&format!("{owner}) {name}(")], &[pattern])? {
        files.extend(store.file(side.tree, &path)?);
    }
    Ok(files.iter().any(|file| {
        file.mentions(name).definitions.iter().any(|method| method.owner.as_deref() == Some(owner))
    }))
}
