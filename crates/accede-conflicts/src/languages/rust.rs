use tree_sitter::Node;

use super::{Language, Namespace, Slots};
use crate::syntax::{Imported, Spot, children, segments, text_of};

pub static RUST: Language = Language {
    name: "Rust",
    extensions: "rs",
    grammar: |_| tree_sitter_rust::LANGUAGE.into(),
    namespace: Namespace::File,

    keywords: "pub fn struct enum union trait impl type const static mod use let mut ref async unsafe extern for \
        in if else match return where as dyn self Self super crate true false _",
    predeclared: "Result Option Some None Ok Err Box Vec String ToString Default From Into TryFrom TryInto \
        Iterator IntoIterator FromIterator Future Clone Copy Debug Hash AsRef drop size_of std core alloc \
        assert assert_eq assert_ne matches format vec write writeln print println eprint eprintln",
    import_words: "use",
    container_words: "struct enum union trait impl mod",
    constructor: "",
    selves: "self Self",
    implicit_self: false,
    structural: false,
    overloads: false,
    untyped_results: false,
    strict_imports: true,

    functions: Slots("function_item.name function_signature_item.name"),
    types: Slots(
        "struct_item.name enum_item.name union_item.name trait_item.name type_item.name enum_variant.name",
    ),
    values: Slots(
        "const_item.name static_item.name field_declaration.name associated_type.name mod_item.name \
         macro_definition.name",
    ),
    binders: Slots(
        "let_declaration.pattern let_condition.pattern parameter.pattern for_expression.pattern match_pattern. \
         closure_parameters type_parameter.name const_parameter.name",
    ),
    patterns: Slots(
        "tuple_pattern slice_pattern or_pattern ref_pattern mut_pattern reference_pattern captured_pattern \
         tuple_struct_pattern. struct_pattern. field_pattern.pattern",
    ),
    owners: Slots(
        "struct_item.name union_item.name enum_item.name enum_variant.name trait_item.name impl_item.type",
    ),
    bases: Slots("impl_item.trait"),
    scopes: "block function_item function_signature_item closure_expression match_arm if_expression \
        while_expression for_expression mod_item",
    wrappers: "field_declaration_list declaration_list",
    members: Slots("field_expression.field scoped_identifier.name scoped_type_identifier.name"),
    receivers: Slots("field_expression.value scoped_identifier.path scoped_type_identifier.path"),
    callees: Slots("call_expression.function tuple_struct_pattern.type"),
    literals: Slots("struct_expression.name struct_pattern.type"),
    keys: Slots("field_initializer.field shorthand_field_initializer field_pattern.name"),
    labels: Slots("lifetime label attribute type_binding.name"),
    spreads: "base_field_initializer remaining_field_pattern variadic_parameter",
    imports: "use_declaration",

    import,
    required,
    supplier: |spot, level| {
        spot.is(level, Slots("impl_item.trait")).then(|| spot.node(level + 1)?.child_by_field_name("body"))?
    },
    results_taken,
    results_given: |function, _| {
        let result = function.child_by_field_name("return_type")?;
        (result.kind() == "tuple_type").then(|| children(result).len())
    },
};

fn import(spot: &Spot) -> Option<Imported> {
    let leaf = spot.leaf();
    let level = (0..spot.depth()).find(|&level| spot.is(level, Slots("use_list use_declaration")))?;
    let item = spot.node(level)?;
    let lists = (level..spot.depth()).rev().filter(|&level| spot.is(level, Slots("scoped_use_list.list")));
    let prefixes = lists.filter_map(|level| spot.node(level + 1)?.child_by_field_name("path"));
    let mut path: Vec<String> = prefixes.flat_map(|prefix| segments(text_of(prefix, spot.text))).collect();

    let is_alias = spot.is(0, Slots("use_as_clause.alias"));
    let end = if is_alias { item.child_by_field_name("path")? } else { leaf }.end_byte();
    path.extend(segments(&spot.text[item.start_byte()..end]));
    let lists_itself = item.child_by_field_name("path").is_some_and(|path| path.end_byte() == end)
        && item
            .child_by_field_name("list")
            .is_some_and(|list| children(list).iter().any(|item| item.kind() == "self"));
    Some(Imported { binds: leaf.end_byte() == item.end_byte() || lists_itself, uses: !is_alias, path })
}

fn required(member: Node, text: &str) -> bool {
    let conditional = std::iter::successors(member.prev_named_sibling(), Node::prev_named_sibling)
        .take_while(|above| matches!(above.kind(), "attribute_item" | "line_comment"))
        .any(|above| text_of(above, text).starts_with("#[cfg("));
    !conditional
        && matches!(member.kind(), "field_declaration" | "function_signature_item" | "associated_type")
}

fn results_taken(spot: &Spot, call: usize) -> Option<usize> {
    let pattern = spot.node(call + 1)?.child_by_field_name("pattern")?;
    let parts = children(pattern);
    let exact = pattern.kind() == "tuple_pattern"
        && parts.iter().all(|part| part.kind() != "remaining_field_pattern");
    (exact && spot.is(call, Slots("let_declaration.value"))).then_some(parts.len())
}
