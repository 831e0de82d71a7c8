use tree_sitter::Node;

use super::{Language, Namespace, Slots};
use crate::syntax::{Imported, Spot, children, segments, text_of};

pub static PYTHON: Language = Language {
    name: "Python",
    extensions: "py pyi",
    grammar: |_| tree_sitter_python::LANGUAGE.into(),
    namespace: Namespace::File,

    keywords: "def class async import from as if elif else try except finally for while in is not and or with \
        return pass None True False self cls _",
    predeclared: "str int float bool bytes list dict set tuple type object range map filter zip open input id \
        min max sum next iter all any len print super format hash dir vars round sorted property Exception \
        TimeoutError ConnectionError",
    import_words: "import from",
    container_words: "class if elif else try except",
    constructor: "__init__",
    selves: "self cls",
    implicit_self: false,
    structural: false,
    overloads: false,
    untyped_results: true,
    strict_imports: false,

    functions: Slots("function_definition.name"),
    types: Slots("class_definition.name"),
    values: Slots("assignment.left"),
    binders: Slots(
        "assignment.left for_statement.left for_in_clause.left as_pattern_target named_expression.name parameters \
         lambda_parameters default_parameter.name typed_parameter. typed_default_parameter.name case_pattern \
         global_statement",
    ),
    patterns: Slots(
        "pattern_list tuple_pattern list_pattern list_splat_pattern dictionary_splat_pattern dotted_name tuple",
    ),
    owners: Slots("class_definition.name"),
    bases: Slots("class_definition.superclasses"),
    scopes: "function_definition lambda",
    wrappers: "block decorated_definition expression_statement",
    members: Slots("attribute.attribute"),
    receivers: Slots("attribute.object"),
    callees: Slots("call.function"),
    literals: Slots(""),
    keys: Slots(""),
    labels: Slots("keyword_argument.name"),
    spreads: "list_splat dictionary_splat list_splat_pattern dictionary_splat_pattern",
    imports: "import_statement import_from_statement",

    import,
    required: |member, text| {
        let above = member.parent().filter(|parent| parent.kind() == "decorated_definition");
        above.is_some_and(|above| text[above.start_byte()..member.start_byte()].contains("abstractmethod"))
    },
    supplier,
    results_taken: |spot, call| {
        let left = spot.node(call + 1)?.child_by_field_name("left")?;
        spot.is(call, Slots("assignment.right")).then(|| length(left))?
    },
    results_given,
};

fn import(spot: &Spot) -> Option<Imported> {
    let statements = Slots("import_statement.name import_from_statement.name");
    let level = (0..spot.depth()).find(|&level| spot.is(level, statements))?;
    let (item, statement) = (spot.node(level)?, spot.node(level + 1)?);
    let from = statement.child_by_field_name("module_name").map(|module| text_of(module, spot.text));
    let dots = from.map_or(0, |from| from.len() - from.trim_start_matches('.').len());
    let mut path: Vec<String> = (0..dots).map(|dot| if dot == 0 { "." } else { ".." }.to_owned()).collect();
    path.extend(segments(from.unwrap_or_default()));

    let is_alias = spot.is(0, Slots("aliased_import.alias"));
    let end = if is_alias { item.child_by_field_name("name")? } else { spot.leaf() }.end_byte();
    path.extend(segments(&spot.text[item.start_byte()..end]));
    let is_first = item.kind() != "aliased_import" && item.start_byte() == spot.leaf().start_byte();
    Some(Imported { path, binds: is_alias || is_first, uses: !is_alias && from.is_some() })
}

fn supplier<'a>(spot: &Spot<'a>, level: usize) -> Option<Node<'a>> {
    let sole_base = spot.is(level + 1, PYTHON.bases) && children(spot.node(level + 1)?).len() == 1;
    let body = spot.node(level + 2)?.child_by_field_name("body")?;
    (sole_base && !text_of(body, spot.text).contains("abstractmethod")).then_some(body)
}

/// The length of a tuple that is written out.
fn length(tuple: Node) -> Option<usize> {
    let parts = children(tuple);
    let is_tuple = matches!(tuple.kind(), "pattern_list" | "tuple_pattern" | "expression_list" | "tuple");
    (is_tuple && !parts.iter().any(|part| part.kind().contains("splat"))).then_some(parts.len())
}

fn results_given(function: Node, _: &str) -> Option<usize> {
    let (mut lengths, mut pending) = (Vec::new(), children(function));
    while let Some(node) = pending.pop() {
        match node.kind() {
            "return_statement" => lengths.push(length(node.named_child(0)?)?),
            "function_definition" | "class_definition" => {}
            _ => pending.extend(children(node)),
        }
    }
    lengths.first().copied().filter(|first| lengths.iter().all(|length| length == first))
}
