//! The parameters and results of something that can be called.

use tree_sitter::Node;

use super::definition::decorators;
use super::{children, text_of};
use crate::languages::Language;
use crate::words::{listed, words};

#[derive(Default, PartialEq, Eq)]
pub struct Signature {
    pub parameters: Vec<Parameter>,
    /// Whether it takes any number of further arguments.
    pub variadic: bool,
    pub any_keyword: bool,
    /// Whether a call through the type, as in `Type::method(value)`, passes the receiver first.
    pub has_receiver: bool,
    pub results: Option<usize>,
}

#[derive(Default, PartialEq, Eq)]
pub struct Parameter {
    pub name: String,
    pub written_type: String,
    pub optional: bool,
    pub keyword_only: bool,
}

/// A node's text on one line, so that reformatting changes nothing.
pub(super) fn squeezed(node: Node, text: &str) -> String {
    let parts: Vec<_> = text_of(node, text).trim_start_matches(':').split_whitespace().collect();
    parts.join(" ").replace("interface{}", "any")
}

impl Signature {
    pub(super) fn of(language: &Language, function: Node, is_member: bool, text: &str) -> Option<Self> {
        let mut signature = Self { results: (language.results_given)(function, text), ..Self::default() };
        let Some(list) = function.child_by_field_name("parameters") else {
            signature
                .parameters
                .push(function.child_by_field_name("parameter").map(|_| Parameter::default())?);
            return Some(signature);
        };
        let mut nodes = children(list);
        let first = nodes.first().and_then(|first| words(text_of(*first, text)).find(|word| *word != "mut"));
        let takes_self = nodes.first().is_some_and(|first| first.kind() == "self_parameter")
            || first.is_some_and(|name| listed(language.selves, name) && (is_member || name == "this"));
        if takes_self {
            nodes.remove(0);
            signature.has_receiver = !decorators(function, text).contains("classmethod");
        }
        let mut keyword_only = false;
        for node in nodes {
            let inner = node
                .child_by_field_name("pattern")
                .or(node.named_child(0))
                .filter(|inner| inner.start_byte() == node.start_byte());
            let spread =
                [Some(node), inner].into_iter().flatten().find(|node| listed(language.spreads, node.kind()));
            match spread.unwrap_or(node).kind() {
                "dictionary_splat_pattern" => signature.any_keyword = true,
                _ if spread.is_some() => (signature.variadic, keyword_only) = (true, true),
                "keyword_separator" => keyword_only = true,
                "positional_separator" => {}
                // One declaration may name several parameters, as in `a, b int`.
                _ => signature.parameters.extend(
                    (0..language.binders.children(node).len().max(1))
                        .map(|_| Parameter { keyword_only, ..Parameter::of(node, text) }),
                ),
            }
        }
        Some(signature)
    }

    /// The ways to build a type by calling it.
    pub(super) fn of_type(
        language: &Language,
        node: Node,
        members: &[(&str, Node)],
        text: &str,
    ) -> Vec<Self> {
        let body = node.child_by_field_name("body");
        let named =
            members.iter().filter(|(name, _)| *name == language.constructor).map(|(_, member)| *member);
        let unnamed = body
            .map(children)
            .unwrap_or_default()
            .into_iter()
            .filter(|member| member.kind() == "constructor_declaration");
        let record = Some(node).filter(|node| node.kind() == "record_declaration");
        let constructors = named
            .chain(unnamed)
            .chain(record)
            .filter_map(|constructor| Self::of(language, constructor, true, text));
        let signatures: Vec<_> =
            constructors.map(|signature| Self { has_receiver: false, results: None, ..signature }).collect();

        let bases = language.bases.child(node).map(|bases| text_of(bases, text));
        let is_dataclass = bases
            .map_or(decorators(node, text).contains("dataclass"), |bases| bases.ends_with("NamedTuple)"));
        let parameters = match body {
            _ if !signatures.is_empty() => return signatures,
            Some(body) if body.kind() == "ordered_field_declaration_list" => {
                let mut cursor = body.walk();
                let fields = body.children_by_field_name("type", &mut cursor);
                fields
                    .map(|field| Parameter { written_type: squeezed(field, text), ..Parameter::default() })
                    .collect()
            }
            _ if is_dataclass => {
                let fields = members.iter().map(|(_, member)| Parameter::of(*member, text));
                fields
                    .filter(|field| {
                        !field.written_type.is_empty() && !field.written_type.contains("ClassVar")
                    })
                    .collect()
            }
            _ => return signatures,
        };
        vec![Self { parameters, ..Self::default() }]
    }

    pub fn types(&self) -> impl Iterator<Item = &str> {
        self.parameters.iter().map(|parameter| parameter.written_type.as_str())
    }
}

impl Parameter {
    fn of(node: Node, text: &str) -> Self {
        let has_default = ["value", "right"].iter().any(|field| node.child_by_field_name(field).is_some());
        Self {
            name: words(text_of(node, text)).next().unwrap_or_default().to_owned(),
            written_type: node
                .child_by_field_name("type")
                .map(|written| squeezed(written, text))
                .unwrap_or_default(),
            optional: has_default || node.kind() == "optional_parameter",
            keyword_only: false,
        }
    }
}
