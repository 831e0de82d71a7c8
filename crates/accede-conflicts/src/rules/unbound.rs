//! Both sides edit one file, and a name and its import or declaration no longer meet.

use std::collections::BTreeMap;

use super::Direction;
use crate::clash::{Clash, block_if, place};
use crate::edit::Edit;
use crate::languages::Namespace;
use crate::link::{is_wildcard, share_namespace};
use crate::syntax::Origin;
use crate::words::{hash, holds, is_comment, listed, words};

/// One side removes an import, a local or a declaration, and the other adds a use of it.
pub fn names(direction: Direction) -> Vec<Clash> {
    let mut clashes = Vec::new();
    for moved in direction.mover.all() {
        let (Some(language), Some(used)) = (moved.new.language, direction.user.edit(moved.path())) else {
            continue;
        };
        if moved.added().any(|(_, line)| is_wildcard(line)) {
            continue;
        }
        for name in lessened(moved) {
            let is_free = listed(language.keywords, name) || listed(language.predeclared, name);
            if !is_free && used.added_words().contains(&hash(name)) && may_have_bound(moved, name) {
                clashes.extend(unbound(direction, moved, used, name));
            }
        }
    }
    clashes
}

/// The words that an edit removes from some hunk without putting them back in it.
fn lessened(edit: &Edit) -> impl Iterator<Item = &str> {
    let mut lessened = std::collections::BTreeSet::new();
    for hunk in &edit.hunks {
        let mut balance: BTreeMap<&str, isize> = BTreeMap::new();
        for (file, lines, step) in [(&edit.old, &hunk.old, 1), (&edit.new, &hunk.new, -1)] {
            let code = lines.clone().map(|number| file.line(number)).filter(|line| !is_comment(line));
            code.flat_map(words).for_each(|word| *balance.entry(word).or_default() += step);
        }
        lessened.extend(balance.into_iter().filter(|(_, balance)| *balance > 0).map(|(word, _)| word));
    }
    lessened.into_iter()
}

/// Whether a removed line looks as if it bound the name, which spares parsing most files.
fn may_have_bound(edit: &Edit, name: &str) -> bool {
    let skim = edit.skim_old();
    skim.imported.contains(name)
        || skim.declared.contains(name)
        || edit.removed().filter(|(_, line)| holds(line, name)).any(|(_, line)| {
            let assigned = line.split_once('=').is_some_and(|(left, _)| holds(left, name));
            let is_parameter = line.ends_with([',', '{', ':']);
            assigned
                || is_parameter
                || words(line).any(|word| listed("var let for as import use def fn", word))
                || line.ends_with(&format!(" {name};"))
        })
}

fn unbound(direction: Direction, moved: &Edit, used: &Edit, name: &str) -> Option<Clash> {
    let merged = moved.new.mentions(name);
    let lines: Vec<usize> = merged.unbound().map(|usage| usage.line).collect();
    // A use that the mover has too shows that the name comes from somewhere we cannot see.
    if lines.is_empty() || merged.unclear || !lines.iter().all(|&line| used.adds_line(line)) {
        return None;
    }
    let before = moved.old.mentions(name);
    let twin = before.uses.iter().find(|usage| moved.old.line(usage.line) == moved.new.line(lines[0]))?;
    let binding = before.binding_at(twin.offset).filter(|_| before.unbound().next().is_none())?;

    let language = moved.new.language?;
    let declares_it = |edit: &Edit| {
        edit.skim_new().declared.contains(name)
            && share_namespace(&edit.new, &moved.new)
            && edit.new.mentions(name).definitions.iter().any(|definition| definition.owner.is_none())
    };
    let is_member = language.implicit_self && !merged.definitions.is_empty();
    if is_member || language.namespace != Namespace::File && direction.mover.all().any(declares_it) {
        return None;
    }
    let is_local = matches!(binding.origin, Origin::Local(_));
    let has_other_source =
        !is_local && moved.new.text.lines().any(|line| is_wildcard(line) && !line.contains("super::*"));
    let (did, repair) = match binding.origin {
        Origin::Import(_) => ("stopped importing", format!("import `{name}` again, or use what replaced it")),
        _ => ("removed", format!("use what replaced `{name}`, or declare it again")),
    };
    Some(Clash {
        severity: block_if(!has_other_source && moved.new.parses()),
        subject: name.to_owned(),
        places: lines.into_iter().map(|line| place(&moved.new, line)).collect(),
        does: format!("uses `{name}`"),
        cause: place(&moved.old, binding.line),
        did: did.to_owned(),
        repair,
        trunk_moved: direction.trunk_moved,
    })
}

/// Each side removes some uses of an import, and together they remove all, which Go refuses.
pub fn unused_imports(direction: Direction) -> Vec<Clash> {
    let mut clashes = Vec::new();
    for first in
        direction.mover.all().filter(|edit| edit.new.language.is_some_and(|language| language.structural))
    {
        let Some(second) = direction.user.edit(first.path()) else { continue };
        for name in lessened(first) {
            let qualifier = format!("{name}.");
            let is_use = |line: &str| !is_comment(line) && holds(line, &qualifier);
            let removal =
                |edit: &Edit| edit.removed().find(|(_, line)| is_use(line)).map(|(number, _)| number);
            let (Some(line), Some(_)) = (removal(first), removal(second)) else { continue };
            if first.new.text.lines().any(is_use) {
                continue;
            }
            let merged = first.new.mentions(name);
            let Some(import) =
                merged.bindings.iter().find(|binding| matches!(binding.origin, Origin::Import(_)))
            else {
                continue;
            };
            clashes.push(Clash {
                severity: block_if(first.new.parses() && merged.uses.is_empty()),
                subject: name.to_owned(),
                places: vec![place(&first.new, import.line)],
                does: format!("imports `{name}` for one last use"),
                cause: place(&first.old, line),
                did: "removed".to_owned(),
                repair: format!("remove the import of `{name}`"),
                trunk_moved: direction.trunk_moved,
            });
        }
    }
    clashes
}
