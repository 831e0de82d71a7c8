use tree_sitter::Node;

use super::{Language, Namespace, Slots};
use crate::syntax::{Imported, Spot, children, text_of};

pub static GO: Language = Language {
    name: "Go",
    extensions: "go",
    grammar: |_| tree_sitter_go::LANGUAGE.into(),
    namespace: Namespace::Folder,

    keywords: "func type struct interface var const import package map chan return if else for range switch case \
        default go defer nil true false string bool int int32 int64 uint32 uint64 float64 byte error _ init",
    predeclared: "min max clear any len cap new make copy close delete append print println",
    import_words: "import",
    container_words: "struct interface const var type",
    constructor: "",
    selves: "",
    implicit_self: false,
    structural: true,
    overloads: false,
    untyped_results: false,
    strict_imports: true,

    functions: Slots("function_declaration.name method_declaration.name method_elem.name"),
    types: Slots("type_spec.name type_alias.name"),
    values: Slots("const_spec.name var_spec.name field_declaration.name"),
    binders: Slots(
        "short_var_declaration.left range_clause.left receive_statement.left type_switch_statement.alias \
         parameter_declaration.name variadic_parameter_declaration.name type_parameter_declaration.name",
    ),
    patterns: Slots("expression_list"),
    owners: Slots("type_spec.name method_declaration.receiver"),
    bases: Slots(""),
    scopes: "block function_declaration method_declaration func_literal function_type method_elem if_statement \
        for_statement expression_switch_statement type_switch_statement expression_case type_case \
        communication_case default_case",
    wrappers: "struct_type interface_type field_declaration_list",
    members: Slots("selector_expression.field qualified_type.name"),
    receivers: Slots("selector_expression.operand qualified_type.package"),
    callees: Slots("call_expression.function"),
    literals: Slots("composite_literal.type"),
    keys: Slots("keyed_element.key"),
    labels: Slots("package_clause"),
    spreads: "variadic_parameter_declaration variadic_argument",
    imports: "import_spec",

    import,
    required: |member, _| matches!(member.kind(), "method_elem" | "field_declaration"),
    supplier: |_, _| None,
    results_taken,
    results_given,
};

fn import(spot: &Spot) -> Option<Imported> {
    let import = spot.enclosing("import_spec")?;
    let path = text_of(import.child_by_field_name("path")?, spot.text).trim_matches(['"', '`']);
    let binds = match import.child_by_field_name("name") {
        Some(alias) => alias == spot.leaf(),
        None => {
            let is_version =
                |part: &&str| part.strip_prefix('v').is_some_and(|rest| rest.parse::<u8>().is_ok());
            let mut parts = path.rsplit(['/', '.', '-']);
            // A last part such as `v1` is the package's name or only its major version.
            parts.clone().next() == Some(spot.name) || parts.find(|part| !is_version(part)) == Some(spot.name)
        }
    };
    binds.then(|| Imported { path: path.split('/').map(str::to_owned).collect(), binds, uses: false })
}

fn results_taken(spot: &Spot, call: usize) -> Option<usize> {
    let parent = spot.node(call + 1)?;
    match parent.kind() {
        "expression_list" | "argument_list" if children(parent).len() > 1 => Some(1),
        "expression_list" => {
            let statement = spot.node(call + 2)?;
            match statement.kind() {
                "var_spec" => Some(GO.values.children(statement).len()),
                _ => Some(children(statement.child_by_field_name("left")?).len()),
            }
        }
        "selector_expression" | "literal_element" | "binary_expression" | "unary_expression" => Some(1),
        _ => None,
    }
}

fn results_given(function: Node, _: &str) -> Option<usize> {
    Some(match function.child_by_field_name("result") {
        None => 0,
        Some(list) if list.kind() == "parameter_list" => {
            children(list).into_iter().map(|result| GO.binders.children(result).len().max(1)).sum()
        }
        Some(_) => 1,
    })
}
