//! TypeScript, and JavaScript read with the same grammar.

use tree_sitter::Node;

use super::{Language, Namespace, Slots};
use crate::syntax::{Imported, Spot, has_token, text_of};

pub static TYPESCRIPT: Language = Language {
    name: "TypeScript",
    extensions: "ts tsx mts cts js jsx mjs cjs",
    grammar: |extension| match extension {
        // Only these allow `<T>value`, which elsewhere opens an element.
        "ts" | "mts" | "cts" => tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
        _ => tree_sitter_typescript::LANGUAGE_TSX.into(),
    },
    namespace: Namespace::File,

    keywords: "export default declare abstract async function class interface enum namespace type const let var \
        import from as public private protected static readonly extends implements new return if else for of in \
        this true false null undefined string number boolean void",
    predeclared: "URL URLSearchParams Buffer process fetch performance crypto console Promise Map Set Error \
        Request Response Headers TextEncoder TextDecoder AbortController setTimeout JSX describe it test expect \
        jest vi beforeEach afterEach beforeAll afterAll __dirname __filename require",
    import_words: "import",
    container_words: "class interface enum namespace type",
    constructor: "constructor",
    selves: "this",
    implicit_self: false,
    structural: false,
    overloads: false,
    untyped_results: false,
    strict_imports: true,

    functions: Slots(
        "function_declaration.name generator_function_declaration.name function_signature.name \
         method_definition.name method_signature.name abstract_method_signature.name",
    ),
    types: Slots(
        "class_declaration.name abstract_class_declaration.name interface_declaration.name \
         type_alias_declaration.name enum_declaration.name",
    ),
    values: Slots(
        "variable_declarator.name public_field_definition.name property_signature.name enum_body.name \
         enum_assignment.name internal_module.name",
    ),
    binders: Slots(
        "variable_declarator.name required_parameter.pattern optional_parameter.pattern arrow_function.parameter \
         for_in_statement.left catch_clause.parameter type_parameter.name function_expression.name",
    ),
    patterns: Slots(
        "object_pattern array_pattern rest_pattern pair_pattern.value assignment_pattern.left \
         object_assignment_pattern.left",
    ),
    owners: Slots(
        "class_declaration.name abstract_class_declaration.name interface_declaration.name \
         type_alias_declaration.name enum_declaration.name",
    ),
    bases: Slots("class_heritage extends_type_clause"),
    // Blocks are left out, because `var` and `function` reach past them.
    scopes: "function_declaration generator_function_declaration function_expression arrow_function \
        method_definition method_signature function_signature function_type internal_module object",
    wrappers: "class_body interface_body object_type",
    members: Slots("member_expression.property nested_type_identifier.name"),
    receivers: Slots("member_expression.object nested_type_identifier.module"),
    callees: Slots("call_expression.function new_expression.constructor"),
    literals: Slots(""),
    keys: Slots("pair.key"),
    labels: Slots("export_specifier.alias jsx_closing_element"),
    spreads: "spread_element rest_pattern",
    imports: "import_statement export_specifier",

    import,
    required: |member, _| {
        member.kind().ends_with("signature")
            && !has_token(member, "?")
            && member
                .parent()
                .is_some_and(|body| body.kind() != "class_body" || member.kind().starts_with("abstract"))
    },
    supplier,
    results_taken: |spot, call| {
        let pattern =
            spot.node(call + 1)?.child_by_field_name("name").filter(|name| name.kind() == "array_pattern")?;
        Some(pattern.named_child_count())
    },
    results_given: |function, _| {
        let result = function.child_by_field_name("return_type")?.named_child(0)?;
        (result.kind() == "tuple_type").then(|| result.named_child_count())
    },
};

fn import(spot: &Spot) -> Option<Imported> {
    let statement = spot.enclosing("import_statement export_statement")?;
    let source = text_of(statement.child_by_field_name("source")?, spot.text).trim_matches(['"', '\'']);
    let mut path: Vec<String> = source.split('/').map(str::to_owned).collect();
    let parent = spot.node(1).filter(|_| spot.leaf().kind() == "identifier")?;
    if parent.kind() == "namespace_import" {
        return Some(Imported { path, binds: true, uses: false });
    }
    let original = parent.child_by_field_name("name");
    path.push(original.map_or(spot.name, |name| text_of(name, spot.text)).to_owned());
    let binds = parent.child_by_field_name("alias").is_none_or(|alias| alias == spot.leaf());
    Some(Imported { path, binds, uses: original == Some(spot.leaf()) })
}

fn supplier<'a>(spot: &Spot<'a>, level: usize) -> Option<Node<'a>> {
    if spot.is(level, Slots("type_annotation")) {
        return spot.node(level + 2)?.child_by_field_name("value").filter(|value| value.kind() == "object");
    }
    let (heritage, class) = (spot.node(level + 2)?, spot.node(level + 3)?);
    let sole_clause = heritage.kind() == "class_heritage" && heritage.named_child_count() == 1;
    (sole_clause && class.kind() == "class_declaration").then(|| class.child_by_field_name("body"))?
}
