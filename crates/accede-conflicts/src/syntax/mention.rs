//! Sorts the occurrences of a name into definitions, bindings and uses.

use std::ops::Range;

use tree_sitter::Node;

use super::definition::Definition;
use super::usage::{Receiver, Use};
use super::{Role, Spot, children, parse, text_of, type_path};
use crate::file::File;
use crate::words::listed;

#[derive(Default)]
pub struct Mentions {
    pub definitions: Vec<Definition>,
    pub bindings: Vec<Binding>,
    pub uses: Vec<Use>,
    /// The name also stands where the grammar gave up, or where a macro may define it.
    pub unclear: bool,
}

/// What makes a bare name mean something.
pub struct Binding {
    pub scope: Range<usize>,
    pub offset: usize,
    pub line: usize,
    pub origin: Origin,
}

pub enum Origin {
    Definition,
    Import(Vec<String>),
    /// With the path of its type, where that is plain to see.
    Local(Option<Vec<String>>),
}

/// A name in an import.
pub struct Imported {
    /// Ends with the name as its module spells it. A relative path starts with `.` or `..`.
    pub path: Vec<String>,
    pub binds: bool,
    pub uses: bool,
}

impl Mentions {
    /// The innermost binding that reaches an offset; of several, the last before it.
    pub fn binding_at(&self, offset: usize) -> Option<&Binding> {
        let reaching = self.bindings.iter().filter(|binding| binding.scope.contains(&offset));
        reaching.min_by_key(|binding| {
            (binding.scope.len(), binding.offset > offset, binding.offset.abs_diff(offset))
        })
    }

    /// The bare uses that nothing in the file binds.
    pub fn unbound(&self) -> impl Iterator<Item = &Use> {
        self.uses
            .iter()
            .filter(|usage| usage.receiver == Receiver::None && self.binding_at(usage.offset).is_none())
    }

    pub(super) fn read(&mut self, spot: &Spot) {
        let language = spot.language;
        let is_identifier =
            spot.kind(0).contains("identifier") && spot.leaf().byte_range().len() == spot.name.len();
        if is_identifier && spot.enclosing("ERROR").is_some() {
            self.unclear = true;
        } else if spot.enclosing(language.imports).is_some() {
            self.read_import(spot);
        } else if !is_identifier || spot.is(0, language.labels) {
        } else if spot.enclosing("token_tree token_tree_pattern").is_some() {
            self.unclear |= spot.enclosing("attribute").is_none();
        } else if let Some(definition) = Definition::at(spot) {
            self.define(spot, definition);
        } else {
            let binder = binder_level(spot);
            if let Some(level) = binder {
                self.bind(spot, spot.scope(level + 1), Origin::Local(local_type(spot, level)));
            }
            if spot.kind(0) == "shorthand_field_identifier" {
                self.bind(spot, spot.scope(1), Origin::Local(None));
            }
            if binder.is_none() {
                self.uses.extend(Use::at(spot));
            }
        }
    }

    /// Reads a name among a macro's tokens from `root`, which is those tokens parsed as code.
    pub(super) fn read_in_macro(&mut self, outer: Spot, root: Node, file: &File) {
        let spot = Spot::new(root, file, outer.language, outer.offset, outer.name).inside(&outer);
        match spot.macro_arguments() {
            Some(tokens) if tokens.byte_range().len() < root.byte_range().len() && spot.depth() < 200 => {
                if let Some(tree) = parse(file, spot.language, Some(tokens)) {
                    self.read_in_macro(spot, tree.root_node(), file);
                }
            }
            // Outside a function, a macro is more likely to declare a name than to use it.
            _ if outer.enclosing("block").is_none() => self.unclear |= outer.kind(0) == "identifier",
            _ if spot.enclosing("ERROR").is_some()
                || spot.node(1).is_some_and(|parent| parent.has_error()) => {}
            // `name = value` names an argument of the macro.
            _ if spot.kind(1) == "assignment_expression" => {}
            _ => self.read(&spot),
        }
    }

    fn read_import(&mut self, spot: &Spot) {
        let Some(Imported { path, binds, uses }) = (spot.language.import)(spot) else { return };
        if uses && path.len() > 1 {
            self.uses.push(Use::plain(spot, Receiver::Module(path[..path.len() - 1].to_vec())));
        }
        if binds {
            self.bind(spot, spot.scope(1), Origin::Import(path));
        }
    }

    fn define(&mut self, spot: &Spot, definition: Definition) {
        if definition.owner.is_none() {
            let origin = match definition.is_local && definition.role == Role::Value {
                true => Origin::Local(local_type(spot, 0)),
                false => Origin::Definition,
            };
            self.bind(spot, definition.scope.clone(), origin);
        }
        if !definition.is_local {
            self.definitions.push(definition);
        }
    }

    fn bind(&mut self, spot: &Spot, scope: Range<usize>, origin: Origin) {
        self.bindings.push(Binding { scope, offset: spot.offset, line: spot.line(), origin });
    }
}

/// The level of the pattern that binds the name, if one does.
fn binder_level(spot: &Spot) -> Option<usize> {
    let level = (0..spot.depth())
        .find(|&level| spot.is(level, spot.language.binders) || !spot.is(level, spot.language.patterns))?;
    // In a pattern that can fail to match, a capital marks a constant or a variant.
    let is_constant = spot.name.starts_with(char::is_uppercase) && spot.kind(level + 1).ends_with("_pattern");
    (spot.is(level, spot.language.binders) && !is_constant).then_some(level)
}

/// The type of a local: declared, or that of the literal or constructor which it is given.
fn local_type(spot: &Spot, level: usize) -> Option<Vec<String>> {
    let declaration = spot.node(level + 1)?;
    // Of several names, only the first receives what a constructor builds.
    if spot.node(level)?.start_byte() != spot.offset && declaration.child_by_field_name("type").is_none()
        || level > 0 && spot.kind(level) != "expression_list"
    {
        return None;
    }
    let typed = [Some(declaration), spot.node(level + 2).filter(|_| spot.language.implicit_self)];
    if let Some(declared) = typed.into_iter().flatten().find_map(|node| node.child_by_field_name("type")) {
        return type_path(text_of(declared, spot.text)).filter(|path| path != &["var"]);
    }
    let mut value =
        ["value", "right"].into_iter().find_map(|field| declaration.child_by_field_name(field))?;
    if declaration.kind().contains("for") || declaration.kind() == "range_clause" {
        return None;
    }
    while listed("expression_list unary_expression reference_expression try_expression", value.kind()) {
        value = *children(value).first()?;
    }
    if let Some(literal) = spot.language.literals.child(value) {
        return type_path(text_of(literal, spot.text));
    }
    let mut path = type_path(text_of(spot.language.callees.child(value)?, spot.text))?;
    let last = path.pop()?;
    match last.strip_prefix("New").or(last.strip_prefix("new")) {
        Some("") if last == "new" => {}
        Some(built) if built.starts_with(char::is_uppercase) => path.push(built.to_owned()),
        None if !spot.language.constructor.is_empty() && last.starts_with(char::is_uppercase) => {
            path.push(last)
        }
        _ => return None,
    }
    Some(path).filter(|path| !path.is_empty())
}
