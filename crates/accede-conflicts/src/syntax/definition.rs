//! A definition, and what it asks of those who use it.

use std::ops::Range;

use tree_sitter::Node;

use super::signature::{Signature, squeezed};
use super::{Spot, children, has_token, text_of};
use crate::languages::Language;
use crate::words::listed;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Function,
    Type,
    Value,
}

pub struct Definition {
    pub role: Role,
    /// The type that it is a member of.
    pub owner: Option<String>,
    pub line: usize,
    pub scope: Range<usize>,
    /// Whether it lies inside a function.
    pub is_local: bool,
    /// Whether it is a member of a type that only its own file can see.
    pub is_private: bool,
    /// Whether it, or its owner, extends or embeds something that may supply further members.
    pub inherits: bool,
    /// What its owner's block implements, where a type has a block for each interface.
    pub implements: Option<String>,
    /// Whether implementers of its owner must supply it.
    pub is_required: bool,
    /// Whether the language lets a second definition of the name stand beside this one.
    pub may_repeat: bool,
    pub shape: Shape,
}

#[derive(Default, PartialEq, Eq)]
pub struct Shape {
    /// The ways to call it; none if unknown.
    pub signatures: Vec<Signature>,
    /// The type of a value or of a function's result, as written.
    pub written_type: String,
    /// The members that a literal or an implementation must supply.
    pub required: Vec<String>,
}

impl Definition {
    pub(super) fn at(spot: &Spot) -> Option<Self> {
        let language = spot.language;
        let roles = [
            (language.functions, Role::Function),
            (language.types, Role::Type),
            (language.values, Role::Value),
        ];
        let is_attribute = is_own_attribute(spot);
        let role = roles.into_iter().find(|(slots, _)| spot.is(usize::from(is_attribute), *slots))?.1;
        let node = spot.node(1 + usize::from(is_attribute))?;

        // A method that names its receiver is its own owner; a type is not.
        let owner = spot.owner(if role == Role::Function { 1 } else { 2 });
        let scope_level =
            spot.scope_level(if spot.kind(1) == "mod_item" || role == Role::Function { 2 } else { 1 });
        let owner = owner.filter(|(level, _)| is_attribute || scope_level.is_none_or(|scope| *level < scope));
        let holder = owner.as_ref().and_then(|(level, _)| spot.node(*level));
        let in_function =
            scope_level.is_some_and(|level| !listed("mod_item internal_module", spot.kind(level)));
        let implements = holder
            .filter(|holder| holder.kind() == "impl_item")
            .and_then(|block| language.bases.child(block));
        // Tests in Go keep their cases in a table of nameless or local structs.
        let is_go_field = language.structural && node.kind() == "field_declaration";
        let owner = owner.map(|(_, name)| name).or_else(|| spot.outermost().filter(|_| is_go_field));
        // A field of a type with no name belongs to nothing that a use could name.
        let is_nameless =
            owner.is_none() && (spot.kind(0).starts_with("field") || spot.kind(0).starts_with("property"));
        Some(Self {
            role,
            line: spot.line(),
            scope: if is_nameless {
                0..0
            } else {
                scope_level.map_or(0..usize::MAX, |level| spot.scope(level))
            },
            is_local: in_function && !is_attribute && !is_go_field || is_nameless,
            is_private: in_function && is_go_field,
            inherits: holder.or(Some(node)).is_some_and(|holder| has_bases(language, holder)),
            implements: implements.map(|name| text_of(name, spot.text).to_owned()),
            is_required: owner.is_some() && (language.required)(node, spot.text),
            may_repeat: may_repeat(spot, node, role),
            shape: Shape::of(spot, node, role, owner.is_some()),
            owner,
        })
    }
}

/// Whether the name is the `x` of `self.x`.
fn is_own_attribute(spot: &Spot) -> bool {
    let receiver = spot.node(1).and_then(|member| spot.language.receivers.child(member));
    spot.is(0, spot.language.members)
        && receiver.is_some_and(|name| listed(spot.language.selves, text_of(name, spot.text)))
}

fn has_bases(language: &Language, class: Node) -> bool {
    let embeds = |child: Node| match child.kind() {
        "type_elem" => true,
        "field_declaration" => child.child_by_field_name("name").is_none(),
        kind => language.structural && listed(language.wrappers, kind) && has_bases(language, child),
    };
    children(class).into_iter().any(embeds)
        || language.bases.child(class).is_some()
        || children(class).iter().any(|child| listed(language.bases.0, child.kind()))
}

fn may_repeat(spot: &Spot, node: Node, role: Role) -> bool {
    let is_conditional = |node: Node| {
        let above = std::iter::successors(node.prev_named_sibling(), Node::prev_named_sibling);
        let mut attributes = above.take_while(|above| above.kind() == "attribute_item" || above.is_extra());
        attributes.any(|attribute| text_of(attribute, spot.text).starts_with("#[cfg("))
    };
    let decorators = decorators(node, spot.text);
    listed(
        "assignment interface_declaration internal_module function_signature method_signature",
        node.kind(),
    ) || role == Role::Function && (has_token(node, "get") || has_token(node, "set"))
        || ["overload", ".setter", ".deleter", ".register"].iter().any(|mark| decorators.contains(mark))
        || spot.enclosing("if_statement try_statement").is_some()
        || is_conditional(node)
        || spot.enclosing("impl_item").is_some_and(|block| {
            is_conditional(block)
                || block.child_by_field_name("type").is_some_and(|name| name.kind() == "generic_type")
        })
}

/// The text of the decorators above a definition.
pub(super) fn decorators<'a>(node: Node, text: &'a str) -> &'a str {
    let decorated = node.parent().filter(|parent| parent.kind() == "decorated_definition");
    decorated.map_or("", |decorated| &text[decorated.start_byte()..node.start_byte()])
}

/// The declarations directly inside a type or a body, each with its name.
pub(super) fn members<'a>(language: &Language, holder: Node<'a>, text: &'a str) -> Vec<(&'a str, Node<'a>)> {
    let mut found = Vec::new();
    for child in children(holder) {
        if listed(language.wrappers, child.kind()) {
            found.extend(members(language, child, text));
        } else {
            let slots = [language.functions, language.values, language.types];
            found.extend(
                slots.iter().flat_map(|slots| slots.children(child)).map(|name| (text_of(name, text), child)),
            );
        }
    }
    found
}

impl Shape {
    fn of(spot: &Spot, node: Node, role: Role, is_member: bool) -> Self {
        let (language, text) = (spot.language, spot.text);
        if role == Role::Type {
            let members = members(language, node, text);
            let required = members.iter().filter(|(_, member)| (language.required)(*member, text));
            let required = required.map(|(name, _)| (*name).to_owned()).collect();
            return Self {
                signatures: Signature::of_type(language, node, &members, text),
                required,
                ..Self::default()
            };
        }
        let assigned = node
            .child_by_field_name("value")
            .filter(|value| listed("arrow_function function_expression", value.kind()));
        let function = if role == Role::Function { Some(node) } else { assigned };
        let typed = [function, Some(node), node.parent().filter(|_| node.kind() == "variable_declarator")];
        let written = typed.into_iter().flatten().find_map(|node| {
            ["return_type", "result", "type"].into_iter().find_map(|field| node.child_by_field_name(field))
        });
        let is_property = decorators(node, text).contains("property") || has_token(node, "get");
        let signature = function
            .filter(|_| !is_property)
            .and_then(|function| Signature::of(language, function, is_member, text));
        let written_type = written.map(|written| result_types(written, text)).unwrap_or_default();
        Self { signatures: signature.into_iter().collect(), written_type, required: Vec::new() }
    }
}

/// Names given to results are no part of their types.
fn result_types(written: Node, text: &str) -> String {
    if written.kind() != "parameter_list" {
        return squeezed(written, text);
    }
    let types = children(written).into_iter().filter_map(|result| result.child_by_field_name("type"));
    types.map(|result| squeezed(result, text)).collect::<Vec<_>>().join(", ")
}
