//! Both sides add one definition, import or configuration key, in different places.

use std::collections::BTreeMap;

use super::Direction;
use crate::clash::{Clash, block_if, place};
use crate::edit::Edit;
use crate::file::{File, Kind, extension, file_name, folder};
use crate::languages::Namespace;
use crate::link::share_namespace;
use crate::syntax::{Binding, Definition, Origin, Role};
use crate::values::values;
use crate::words::{indentation, is_comment, listed, words};

const PLATFORMS: &str = "linux darwin windows freebsd openbsd netbsd dragonfly solaris illumos aix android ios plan9 js \
    wasip1 zos amd64 arm64 arm 386 wasm s390x ppc64 ppc64le riscv64 loong64 mips mipsle mips64 mips64le";

/// The files whose names could collide with this one's share this key.
fn neighbourhood(edit: &Edit) -> &str {
    match edit.new.language.map(|language| language.namespace) {
        Some(Namespace::Folder) => folder(edit.path()),
        _ => edit.path(),
    }
}

pub fn definitions(direction: Direction) -> Vec<Clash> {
    let mut neighbours: BTreeMap<&str, Vec<&Edit>> = BTreeMap::new();
    direction.mover.all().for_each(|edit| neighbours.entry(neighbourhood(edit)).or_default().push(edit));
    let mut clashes = Vec::new();
    for second in direction.user.all() {
        let Some(language) = second.new.language else { continue };
        for first in neighbours.get(neighbourhood(second)).into_iter().flatten() {
            let same_file = first.path() == second.path();
            let (theirs, ours) = (first.skim_new(), second.skim_new());
            let imported =
                ours.imported.intersection(&theirs.imported).filter(|_| same_file && language.strict_imports);
            for name in ours.declared.intersection(&theirs.declared).chain(imported) {
                if !same_file
                    && (!share_namespace(&first.new, &second.new)
                        || is_conditional(&first.new)
                        || is_conditional(&second.new))
                {
                    break;
                }
                let pair = repeated(first, second, name, language.overloads);
                clashes.extend(pair.map(|lines| {
                    clash(
                        direction,
                        name,
                        "declares",
                        [first, second],
                        lines,
                        first.new.parses() && second.new.parses(),
                    )
                }));
            }
        }
    }
    clashes
}

/// The lines on which each side adds the same thing.
fn repeated(first: &Edit, second: &Edit, name: &str, overloads: bool) -> Option<[usize; 2]> {
    let (theirs, ours) = (first.new.mentions(name), second.new.mentions(name));
    let is_pair = |&[one, other]: &[usize; 2]| {
        first.adds_line(one) && second.adds_line(other) && (one != other || first.path() != second.path())
    };
    let collide = |one: &Definition, other: &Definition| {
        let types = |definition: &'_ Definition| {
            definition
                .shape
                .signatures
                .iter()
                .flat_map(|signature| signature.types())
                .collect::<Vec<_>>()
                .join(",")
        };
        (&one.owner, &one.implements, &one.scope, one.role == Role::Function)
            == (&other.owner, &other.implements, &other.scope, other.role == Role::Function)
            && !one.may_repeat
            && !other.may_repeat
            && (!overloads || types(one) == types(other))
    };
    let definitions = theirs.definitions.iter().flat_map(|one| {
        ours.definitions
            .iter()
            .filter(move |other| collide(one, other))
            .map(move |other| [one.line, other.line])
    });
    let is_import = |binding: &&Binding| {
        matches!(binding.origin, Origin::Import(_))
            && first.path() == second.path()
            && !first.new.line(binding.line.saturating_sub(1)).contains("#[cfg")
    };
    let imports = theirs.bindings.iter().filter(is_import).flat_map(|one| {
        let same = move |other: &&Binding| one.scope == other.scope && matches!((&one.origin, &other.origin), (Origin::Import(one), Origin::Import(other)) if one == other);
        ours.bindings.iter().filter(is_import).filter(same).map(move |other| [one.line, other.line])
    });
    definitions.chain(imports).find(is_pair)
}

/// Both sides declare one local in one block, where the language forbids it.
pub fn locals(direction: Direction) -> Vec<Clash> {
    let mut clashes = Vec::new();
    for second in direction.user.all().filter(|edit| edit.new.language.is_some()) {
        let Some(first) = direction.mover.edit(second.path()) else { continue };
        let file = &*second.new;
        let mut theirs: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for (number, name) in
            first.added().filter_map(|(number, _)| Some((number, sole_local(file, number)?)))
        {
            theirs.entry(name).or_default().push(number);
        }
        for (number, name) in
            second.added().filter_map(|(number, _)| Some((number, sole_local(file, number)?)))
        {
            let depth = indentation(file.line(number));
            let shares_block = |&&other: &&usize| {
                let stays_inside = |line: &str| line.is_empty() || indentation(line) >= depth;
                other != number
                    && indentation(file.line(other)) == depth
                    && (other.min(number)..other.max(number)).all(|between| stays_inside(file.line(between)))
            };
            let Some(&other) = theirs.get(name).into_iter().flatten().find(shares_block) else { continue };
            let mentions = file.mentions(name);
            let scope = |line| {
                mentions.bindings.iter().find(|binding| binding.line == line).map(|binding| &binding.scope)
            };
            if scope(number).is_some() && scope(number) == scope(other) {
                clashes.push(clash(
                    direction,
                    name,
                    "declares",
                    [first, second],
                    [other, number],
                    file.parses(),
                ));
            }
        }
    }
    clashes
}

/// The one name that a line declares, in a form that may not be repeated.
fn sole_local(file: &File, number: usize) -> Option<&str> {
    let (left, _) = file.line(number).split_once('=')?;
    match (file.language?.name, left.split_whitespace().collect::<Vec<_>>().as_slice()) {
        ("Go", &[name, ":"] | &["var", name, ..])
        | ("TypeScript", &["const" | "let", name, ..])
        | ("Java", &[_, name] | &["final", _, name]) => words(name).next(),
        _ => None,
    }
}

/// Whether a Go file is built only for some platforms or tags.
fn is_conditional(file: &File) -> bool {
    let stem = file_name(&file.path).trim_end_matches(".go").trim_end_matches("_test");
    stem.rsplit_once('_').is_some_and(|(_, suffix)| listed(PLATFORMS, suffix))
        || file.text.contains("//go:build")
        || file.text.contains("// +build")
}

/// Both sides add one key to one table of a configuration file.
pub fn keys(direction: Direction) -> Vec<Clash> {
    let mut clashes = Vec::new();
    for second in direction.user.all().filter(|edit| edit.new.kind == Kind::Configuration) {
        let Some(first) = direction.mover.edit(second.path()) else { continue };
        // A template may hold both keys and emit one.
        if !listed("yaml yml json toml env", extension(first.path())) || first.new.text.contains("{{-") {
            continue;
        }
        let theirs: BTreeMap<_, usize> =
            first.added().filter_map(|(number, _)| Some((entry(&first.new, number)?, number))).collect();
        for (number, _) in second.added() {
            let Some((key, table)) = entry(&second.new, number) else { continue };
            if let Some(&other) = theirs.get(&(key, table)).filter(|&&other| other != number) {
                let differs =
                    first.new.line(other) != first.new.line(number) || extension(first.path()) == "toml";
                clashes.push(clash(direction, key, "sets", [first, second], [other, number], differs));
            }
        }
    }
    clashes
}

/// The key that a line sets, and the line that opens its table.
fn entry(file: &File, number: usize) -> Option<(&str, Option<usize>)> {
    let line = file.line(number);
    let key = values(line, file.kind)
        .into_iter()
        .next()
        .filter(|value| value.is_key && words(&line[..value.start]).next().is_none())?;
    let depth = indentation(line);
    let opens = |&above: &usize| {
        let above = file.line(above);
        !above.is_empty()
            && !is_comment(above)
            && (indentation(above) < depth || above.starts_with('[') || above.starts_with("---"))
    };
    let table = (0..number).rev().take(2_000).find(opens);
    let in_text =
        table.is_some_and(|table| file.line(table).ends_with(['|', '>']) || file.line(table).ends_with("|-"));
    (!in_text && (table.is_some() || number <= 2_000) && !line.trim_start().starts_with(['-', '{', '[']))
        .then_some((key.text, table))
}

fn clash(
    direction: Direction,
    name: &str,
    verb: &str,
    edits: [&Edit; 2],
    lines: [usize; 2],
    is_precise: bool,
) -> Clash {
    Clash {
        severity: block_if(is_precise),
        subject: name.to_owned(),
        places: vec![place(&edits[1].new, lines[1])],
        does: format!("{verb} `{name}`"),
        cause: place(&edits[0].new, lines[0]),
        did: "also added".to_owned(),
        repair: format!("keep one `{name}`, or rename one"),
        trunk_moved: direction.trunk_moved,
    }
}
