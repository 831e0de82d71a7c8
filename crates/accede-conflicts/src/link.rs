//! How sure we are that a use means a given definition, with no compiler to ask.

use crate::file::{File, extension, folder};
use crate::languages::Namespace;
use crate::store::Store;
use crate::syntax::{Definition, Origin, Receiver, Use};
use crate::words::listed;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Link {
    No,
    /// Only the member's name matches.
    Maybe,
    /// Its type or module matches too, by a route that was not followed to the end.
    Likely,
    Sure,
}

/// A definition, and where it stands.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub name: &'a str,
    pub file: &'a File,
    pub definition: &'a Definition,
}

#[derive(Clone, Copy)]
pub struct Linker<'a> {
    pub store: &'a Store<'a>,
    /// The tree whose manifests say what its packages are called.
    pub tree: &'a str,
}

impl Linker<'_> {
    pub fn link(self, file: &File, usage: &Use, target: Target) -> Link {
        if target.definition.is_private && file.path != target.file.path {
            return Link::No;
        }
        let owner = target.definition.owner.as_ref();
        let maybe = if owner.is_some() { Link::Maybe } else { Link::No };
        let through = |path: &[String]| self.by_path(file, usage.offset, path, target);
        // A type may get a member from another, but is not another type of the same name.
        let through_type = |path: &[String]| match through(path) {
            _ if owner.is_none() => Link::No,
            Link::No if path.last() != owner && !is_built_in(file, path) => maybe,
            link => link,
        };
        match &usage.receiver {
            Receiver::None => match (through(&[]), &usage.within) {
                (Link::No, Some(within)) if file.language.is_some_and(|language| language.implicit_self) => {
                    let is_bound = file.mentions(target.name).binding_at(usage.offset).is_some();
                    if is_bound { Link::No } else { through_type(std::slice::from_ref(within)) }
                }
                (link, _) => link,
            },
            Receiver::Path(path) => {
                match file.mentions(&path[0]).binding_at(usage.offset).map(|found| &found.origin) {
                    Some(Origin::Local(Some(declared))) if path.len() == 1 => through_type(declared),
                    Some(Origin::Local(_)) => maybe,
                    Some(Origin::Import(_)) if path.len() == 1 => through(path),
                    _ if path.last().is_some_and(|last| is_type_name(last)) && !is_go(file) => through(path),
                    _ => through(path).max(maybe),
                }
            }
            Receiver::Module(path) => self.by_import(file, path, target),
            Receiver::Own(name) => through_type(std::slice::from_ref(name)),
            Receiver::Literal(path) if owner.is_some() => through(path),
            Receiver::Literal(_) => Link::No,
            Receiver::Unknown => maybe,
        }
    }

    /// For `qualifier.name`, as written at an offset.
    fn by_path(self, file: &File, offset: usize, qualifier: &[String], target: Target) -> Link {
        let first = qualifier.first().map_or(target.name, String::as_str);
        let mentions = file.mentions(first);
        let origin = mentions.binding_at(offset).map(|binding| &binding.origin);
        if let Some(Origin::Import(imported)) = origin {
            return match qualifier {
                [] if imported.last().is_none_or(|last| last != target.name) => Link::No,
                [] => self.by_import(file, &imported[..imported.len() - 1], target),
                [_, rest @ ..] => self.by_import(file, &[imported, rest].concat(), target),
            };
        }
        match without_owner(qualifier, target) {
            None => Link::No,
            Some(_) if matches!(origin, Some(Origin::Local(_))) => Link::No,
            Some([]) if file.path == target.file.path => Link::Sure,
            // A type's methods may be declared in another file than the type.
            Some([]) if origin.is_some() && !is_go(file) => Link::No,
            Some([]) if share_namespace(file, target.file) => Link::Sure,
            Some([]) if imports_everything(file) => Link::Likely,
            Some([]) => Link::No,
            Some(_) if is_go(file) => Link::No,
            Some(_) => self.by_import(file, qualifier, target),
        }
    }

    /// For a name that is taken from the module, or the type in a module, at `path`.
    fn by_import(self, file: &File, path: &[String], target: Target) -> Link {
        let Some(module) = without_owner(path, target) else { return Link::No };
        let module: Vec<&str> = module.iter().map(String::as_str).collect();
        match file.language.map(|language| language.namespace) {
            Some(Namespace::Folder) => self.by_folder(&module.join("/"), folder(&target.file.path)),
            Some(Namespace::Package) => {
                let package: Vec<_> = package(target.file).split('.').collect();
                // What follows the package names the classes that enclose the target.
                let inside = module.strip_prefix(package.as_slice());
                if inside.is_some_and(|classes| classes.iter().all(|name| is_type_name(name))) {
                    Link::Sure
                } else {
                    Link::No
                }
            }
            _ => by_file(&file.path, &module, &target.file.path),
        }
    }

    fn by_folder(self, import: &str, package: &str) -> Link {
        if let Some((_, vendored)) = format!("/{package}").rsplit_once("/vendor/") {
            return if vendored == import { Link::Sure } else { Link::No };
        }
        for root in std::iter::successors(Some(package), |root| (!root.is_empty()).then(|| folder(root))) {
            let manifest = self.store.file(self.tree, format!("{root}/go.mod").trim_start_matches('/'));
            let Ok(Some(manifest)) = manifest else { continue };
            let module =
                manifest.text.lines().find_map(|line| line.strip_prefix("module ")).unwrap_or_default();
            let inside =
                import.strip_prefix(module.trim().trim_matches('"')).map(|rest| rest.trim_start_matches('/'));
            return if inside == Some(package[root.len()..].trim_start_matches('/')) {
                Link::Sure
            } else {
                Link::No
            };
        }
        if import.ends_with(&format!("/{package}")) { Link::Likely } else { Link::No }
    }
}

/// For languages in which a module is a file.
fn by_file(importer: &str, module: &[&str], defining: &str) -> Link {
    let home = module_of(defining);
    if let Some(&("." | "..")) = module.first() {
        let mut resolved: Vec<&str> = folder(importer).split('/').filter(|part| !part.is_empty()).collect();
        for &part in module {
            match part {
                "." => {}
                ".." => drop(resolved.pop()),
                _ => resolved.push(part),
            }
        }
        let resolved = resolved.join("/");
        let resolved = module_of(&resolved);
        return match home.strip_prefix(resolved.as_slice()) {
            Some([]) => Link::Sure,
            // The folder's index may pass the name on.
            Some(_) => Link::Likely,
            None => Link::No,
        };
    }
    let is_inner = module.first().is_some_and(|first| listed("crate super self @ ~", first));
    let named: Vec<&str> =
        module.iter().copied().skip_while(|part| listed("crate super self @ ~", part)).collect();
    let root = |path| str::split_once(path, "src/").map(|(root, _)| root);
    let is_on_the_way =
        |part: &&str| home.iter().any(|folder| folder.replace('-', "_") == part.replace('-', "_"));
    if is_inner && root(importer) != root(defining)
        || module.first().is_some_and(|first| listed("std core alloc", first))
    {
        Link::No
    } else if !named.is_empty()
        && home.ends_with(&named)
        && (is_inner || named.len() > 1 || home.len() <= 2 || folder(importer) == folder(defining))
    {
        Link::Sure
    } else if named.last().map_or(is_inner, is_on_the_way)
        || extension(defining) == "rs" && named.len() == 1 && root(defining) == Some("")
    {
        Link::Likely
    } else {
        Link::No
    }
}

/// The parts of the path by which a file is imported.
fn module_of(path: &str) -> Vec<&str> {
    let path = match crate::languages::of(path) {
        Some(_) => path[..path.len() - extension(path).len() - 1].trim_end_matches(".d"),
        None => path,
    };
    let mut parts: Vec<&str> = path.split('/').filter(|part| !part.is_empty()).collect();
    parts.pop_if(|last| listed("index __init__ mod lib main", last));
    parts
}

/// What remains of a qualifier once the target's owner is taken from its end.
fn without_owner<'a>(qualifier: &'a [String], target: Target) -> Option<&'a [String]> {
    match &target.definition.owner {
        Some(owner) => qualifier.strip_suffix(std::slice::from_ref(owner)),
        None => Some(qualifier),
    }
}

/// Whether a type is the language's own, and passes no calls on to another.
fn is_built_in(file: &File, path: &[String]) -> bool {
    matches!((file.language, path), (Some(language), [name]) if listed(language.predeclared, name) && name != "Box")
}

fn is_type_name(name: &str) -> bool {
    name.starts_with(char::is_uppercase) && name.contains(char::is_lowercase)
}

fn is_go(file: &File) -> bool {
    file.language.is_some_and(|language| language.namespace == Namespace::Folder)
}

fn package(file: &File) -> &str {
    let declared = file.text.lines().find_map(|line| line.strip_prefix("package "));
    declared.and_then(|rest| rest.split([';', ' ']).next()).unwrap_or_default().trim()
}

/// Whether two files see each other's names without an import.
pub fn share_namespace(one: &File, other: &File) -> bool {
    one.path == other.path
        || match one.language.map(|language| language.namespace) {
            Some(Namespace::Folder) => {
                folder(&one.path) == folder(&other.path) && package(one) == package(other)
            }
            Some(Namespace::Package) => package(one) == package(other),
            _ => false,
        }
}

/// Whether a line brings in names without listing them.
pub fn is_wildcard(line: &str) -> bool {
    let line = line.trim_ascii();
    ["::*", "import *", ".*;", "export * ", ". \""]
        .iter()
        .any(|mark| line.contains(mark) && !line.contains(" as "))
        && ["use ", "pub ", "from ", "import ", "export ", ". \""].iter().any(|start| line.starts_with(start))
}

fn imports_everything(file: &File) -> bool {
    file.text.lines().any(is_wildcard)
}

/// How many folders two paths share, which tells copies of one package apart.
pub fn nearness(one: &str, other: &str) -> usize {
    one.split('/').zip(other.split('/')).take_while(|(one, other)| one == other).count()
}
