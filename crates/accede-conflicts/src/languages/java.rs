use tree_sitter::Node;

use super::{Language, Namespace, Slots};
use crate::syntax::{Imported, Spot, has_token, segments};

pub static JAVA: Language = Language {
    name: "Java",
    extensions: "java",
    grammar: |_| tree_sitter_java::LANGUAGE.into(),
    namespace: Namespace::Package,

    keywords: "public private protected static final abstract default synchronized volatile class interface enum \
        record extends implements throws import package new return if else for this super true false null void int \
        long boolean double String Override",
    predeclared: "Object Integer Long Boolean Double Exception RuntimeException Iterable Runnable Thread",
    import_words: "import",
    container_words: "class interface enum record",
    constructor: "",
    selves: "this",
    implicit_self: true,
    structural: false,
    overloads: true,
    untyped_results: false,
    strict_imports: false,

    functions: Slots("method_declaration.name"),
    types: Slots(
        "class_declaration.name interface_declaration.name enum_declaration.name record_declaration.name \
         annotation_type_declaration.name",
    ),
    values: Slots("variable_declarator.name enum_constant.name"),
    binders: Slots(
        "formal_parameter.name catch_formal_parameter.name enhanced_for_statement.name resource.name \
         lambda_expression.parameters instanceof_expression.name type_parameter type_pattern",
    ),
    patterns: Slots("inferred_parameters"),
    owners: Slots(
        "class_declaration.name interface_declaration.name enum_declaration.name record_declaration.name",
    ),
    bases: Slots("superclass super_interfaces extends_interfaces"),
    scopes: "block constructor_body method_declaration constructor_declaration lambda_expression for_statement \
        enhanced_for_statement catch_clause try_with_resources_statement",
    wrappers: "class_body interface_body enum_body enum_body_declarations",
    members: Slots("method_invocation.name field_access.field"),
    receivers: Slots("method_invocation.object field_access.object"),
    callees: Slots("method_invocation.name object_creation_expression.type"),
    literals: Slots(""),
    keys: Slots(""),
    labels: Slots("constructor_declaration.name element_value_pair.key scoped_identifier labeled_statement"),
    spreads: "spread_parameter",
    imports: "import_declaration",

    import: |spot| {
        let path = spot.node(1).filter(|_| spot.is(0, Slots("scoped_identifier.name")))?;
        let is_last = spot.text[path.end_byte()..].trim_start().starts_with(';');
        Some(Imported { path: segments(&spot.text[path.byte_range()]).collect(), binds: is_last, uses: true })
    },
    required: |member, _| {
        let is_native = member.named_child(0).is_some_and(|modifiers| has_token(modifiers, "native"));
        member.kind() == "method_declaration" && member.child_by_field_name("body").is_none() && !is_native
    },
    supplier,
    results_taken: |_, _| None,
    results_given: |_, _| None,
};

fn supplier<'a>(spot: &Spot<'a>, level: usize) -> Option<Node<'a>> {
    let parent = spot.node(level + 1)?;
    let class = match parent.kind() {
        "object_creation_expression" => {
            return parent.named_children(&mut parent.walk()).find(|child| child.kind() == "class_body");
        }
        "superclass" => spot.node(level + 2)?,
        "type_list" if parent.named_child_count() == 1 => {
            spot.node(level + 3).filter(|class| class.child_by_field_name("superclass").is_none())?
        }
        _ => return None,
    };
    let is_abstract = class.named_child(0).is_some_and(|modifiers| has_token(modifiers, "abstract"));
    (class.kind() == "class_declaration" && !is_abstract).then(|| class.child_by_field_name("body"))?
}
