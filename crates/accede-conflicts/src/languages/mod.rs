//! What the rules need to know of each language: mostly tables of its grammar's node names.

mod go;
mod java;
mod python;
mod rust;
mod typescript;

use tree_sitter::Node;

use crate::file::extension;
use crate::syntax::{Imported, Spot};
use crate::words::listed;

pub const ALL: [&Language; 5] = [&go::GO, &java::JAVA, &python::PYTHON, &rust::RUST, &typescript::TYPESCRIPT];

pub fn of(path: &str) -> Option<&'static Language> {
    let extension = extension(path);
    ALL.into_iter().find(|language| listed(language.extensions, extension))
}

/// Places in a syntax tree, with spaces between them. `call.function` is the child in the field
/// `function` of a `call`; `call.` is a child in no field; `call` is any child.
#[derive(Clone, Copy)]
pub struct Slots(pub &'static str);

impl Slots {
    pub fn has(self, parent: &str, field: &str) -> bool {
        self.fields(parent).any(|own| own.is_none_or(|own| own == field))
    }

    /// The fields that are listed for one kind of node.
    pub fn fields(self, parent: &str) -> impl Iterator<Item = Option<&'static str>> {
        self.0.split_ascii_whitespace().filter_map(move |slot| match slot.strip_prefix(parent)? {
            "" => Some(None),
            rest => rest.strip_prefix('.').map(Some),
        })
    }

    /// The children of `node` that stand in one of these slots.
    pub fn children<'a>(self, node: Node<'a>) -> Vec<Node<'a>> {
        let mut cursor = node.walk();
        let fields = self.fields(node.kind()).flatten();
        let children =
            fields.flat_map(|field| node.children_by_field_name(field, &mut cursor).collect::<Vec<_>>());
        children.filter(Node::is_named).collect()
    }

    pub fn child<'a>(self, node: Node<'a>) -> Option<Node<'a>> {
        self.fields(node.kind()).flatten().find_map(|field| node.child_by_field_name(field))
    }
}

/// Which files see each other's names without an import.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Namespace {
    File,
    /// The files of one folder, imported by the folder's path.
    Folder,
    /// The files that declare one package, wherever they lie.
    Package,
}

/// Lists are written with spaces between their items.
pub struct Language {
    pub name: &'static str,
    pub extensions: &'static str,
    pub grammar: fn(extension: &str) -> tree_sitter::Language,
    pub namespace: Namespace,

    /// Words that are never the name of a declaration.
    pub keywords: &'static str,
    /// Names that need no declaration.
    pub predeclared: &'static str,
    /// Words that begin an import.
    pub import_words: &'static str,
    /// Words that begin a block of further declarations.
    pub container_words: &'static str,
    /// The name of the method that builds its class.
    pub constructor: &'static str,
    /// Names for the enclosing type or its instance.
    pub selves: &'static str,
    /// Whether a member can be named without a receiver.
    pub implicit_self: bool,
    /// Whether a type implements an interface just by having its methods.
    pub structural: bool,
    /// Whether one name may have several parameter lists.
    pub overloads: bool,
    /// Whether the count of results is read from `return` statements.
    pub untyped_results: bool,
    /// Whether importing one name twice is an error.
    pub strict_imports: bool,

    /// The names of functions and methods.
    pub functions: Slots,
    pub types: Slots,
    /// The names of fields, variants, constants and variables. Inside a function they are locals.
    pub values: Slots,
    /// Patterns that bind locals.
    pub binders: Slots,
    /// What may lie between a binder and the name that it binds.
    pub patterns: Slots,
    /// The names of the types that hold members.
    pub owners: Slots,
    /// What a class extends.
    pub bases: Slots,
    /// Kinds of node that end the reach of the names bound in them.
    pub scopes: &'static str,
    /// Kinds of node that only wrap a declaration, or list several.
    pub wrappers: &'static str,
    /// The names in `receiver.name`, and the receivers.
    pub members: Slots,
    pub receivers: Slots,
    /// What is called.
    pub callees: Slots,
    /// The types in `Type { field: value }`, and the fields.
    pub literals: Slots,
    pub keys: Slots,
    /// Names that refer to nothing in scope.
    pub labels: Slots,
    /// Kinds of node that stand for any number of parameters, arguments or fields.
    pub spreads: &'static str,
    /// Kinds of node that import.
    pub imports: &'static str,

    /// Reads a name that stands in an import.
    pub import: fn(&Spot) -> Option<Imported>,
    /// Whether whoever builds or implements a type must supply this member of it.
    pub required: fn(member: Node, text: &str) -> bool,
    /// For the name of a type at this level of the spot, the body that must supply its members.
    pub supplier: for<'a> fn(&Spot<'a>, usize) -> Option<Node<'a>>,
    /// How many results the code around the call at this level takes from it.
    pub results_taken: fn(&Spot, usize) -> Option<usize>,
    pub results_given: fn(function: Node, text: &str) -> Option<usize>,
}

impl Language {
    pub fn patterns(&self) -> Vec<String> {
        self.extensions.split_ascii_whitespace().map(|extension| format!("*.{extension}")).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A grammar that renames a node would otherwise silence a rule without a sound.
    #[test]
    fn every_table_names_what_its_grammar_has() {
        for language in ALL {
            let grammar = (language.grammar)("tsx");
            let Language { functions, types, values, binders, patterns, owners, bases, .. } = *language;
            let Language { members, receivers, callees, literals, keys, labels, .. } = *language;
            let slots = [functions, types, values, binders, patterns, owners, bases];
            let slots = slots.into_iter().chain([members, receivers, callees, literals, keys, labels]);
            let kinds = [language.scopes, language.wrappers, language.spreads, language.imports];
            for slot in slots.map(|slots| slots.0).chain(kinds).flat_map(str::split_ascii_whitespace) {
                let (kind, field) = slot.split_once('.').unwrap_or((slot, ""));
                assert_ne!(grammar.id_for_node_kind(kind, true), 0, "{} has no {kind}", language.name);
                assert!(field.is_empty() || grammar.field_id_for_name(field).is_some(), "{slot}");
            }
        }
    }
}
