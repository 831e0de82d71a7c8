//! CEL expressions in a workflow, with what can be known of them before a run.

use std::collections::BTreeSet;
use std::fmt::{self, Display};
use std::str::FromStr;

use accede_core::Expression;
use cel::IdedExpr;
use cel::common::ast::{EntryExpr, Expr, LiteralValue, operators};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// CEL's own names, which the parser reports as variables.
const TYPES: [&str; 11] =
    ["bool", "bytes", "double", "int", "list", "map", "null_type", "optional", "string", "type", "uint"];

/// In YAML, an expression's text, or a list or table whose leaves are expressions.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "Value", into = "String")]
pub struct Formula {
    pub(crate) expression: Expression,
    pub(crate) variables: Vec<String>,
    /// The nodes that it names.
    pub(crate) nodes: BTreeSet<String>,
    /// It also uses `nodes` as a whole, or by a computed key.
    pub(crate) reads_all: bool,
}

impl Formula {
    fn new(expression: Expression) -> Self {
        let references = expression.tree().references();
        let variables = references.variables().into_iter().filter(|name| !TYPES.contains(name));
        let variables = variables.map(String::from).collect();
        let (mut nodes, mut reads_all) = (BTreeSet::new(), false);
        let mut unseen = vec![expression.tree()];
        while let Some(part) = unseen.pop() {
            match node_named(&part.expr) {
                Some(name) => nodes.extend([name.to_owned()]),
                None if is_nodes(part) => reads_all = true,
                None => unseen.extend(children(&part.expr)),
            }
        }
        Self { expression, variables, nodes, reads_all }
    }

    /// What must all be so for it to be true.
    pub(crate) fn premises(&self) -> Vec<Premise> {
        let (mut premises, mut unseen) = (Vec::new(), vec![(self.expression.tree(), true)]);
        while let Some((part, holds)) = unseen.pop() {
            let (operator, operands) = match &part.expr {
                Expr::Call(call) => (call.func_name.trim_start_matches('@'), &call.args[..]),
                _ => ("", &[][..]),
            };
            let less = |left, right, holds: bool| Premise {
                subject: format!("{} < {}", spell(left), spell(right)),
                value: "true".into(),
                holds,
            };
            match (operator, operands, holds) {
                (operators::LOGICAL_NOT, [inner], _) => unseen.push((inner, !holds)),
                (operators::LOGICAL_AND, _, true) | (operators::LOGICAL_OR, _, false) => {
                    unseen.extend(operands.iter().map(|operand| (operand, holds)));
                }
                (operators::LESS, [left, right], _) | (operators::GREATER, [right, left], _) => {
                    premises.push(less(left, right, holds));
                }
                (operators::GREATER_EQUALS, [left, right], _)
                | (operators::LESS_EQUALS, [right, left], _) => {
                    premises.push(less(left, right, !holds));
                }
                (operators::EQUALS | operators::NOT_EQUALS, [left, right], _) => {
                    let (subject, value) = match constant(&right.expr) {
                        Some(value) => (spell(left), value),
                        None => (format!("{} == {}", spell(left), spell(right)), "true".into()),
                    };
                    premises.push(Premise {
                        subject,
                        value,
                        holds: holds == (operator == operators::EQUALS),
                    });
                }
                _ => premises.push(Premise { subject: spell(part), value: "true".into(), holds }),
            }
        }
        premises
    }
}

/// That a subject has a value, or does not.
#[derive(Clone, Debug, PartialEq)]
pub struct Premise {
    subject: String,
    value: String,
    holds: bool,
}

impl Premise {
    pub fn contradicts(&self, other: &Self) -> bool {
        self.subject == other.subject
            && if self.value == other.value { self.holds != other.holds } else { self.holds && other.holds }
    }
}

/// Spelled so that two constants are equal exactly when their spellings are.
fn constant(part: &Expr) -> Option<String> {
    match part {
        Expr::Literal(LiteralValue::String(text)) => Some(format!("{:?}", text.inner())),
        Expr::Literal(LiteralValue::Int(number)) => Some(number.inner().to_string()),
        Expr::Literal(LiteralValue::Boolean(flag)) => Some(flag.inner().to_string()),
        Expr::Literal(LiteralValue::Null) => Some("null".into()),
        _ => None,
    }
}

/// One spelling for an expression, whatever its spaces, quotes and brackets.
fn spell(whole: &IdedExpr) -> String {
    let (mut text, mut unseen) = (String::new(), vec![whole]);
    while let Some(IdedExpr { expr, .. }) = unseen.pop() {
        let below = children(expr);
        text += &match expr {
            Expr::Call(call) => format!("{}/{} ", call.func_name, below.len()),
            Expr::Select(select) => format!(".{}/{} ", select.field, select.test),
            Expr::Comprehension(each) => format!("each {} {:?} ", each.iter_var, each.iter_var2),
            Expr::List(_) => format!("[{}] ", below.len()),
            Expr::Map(_) => format!("{{{}}} ", below.len()),
            leaf => format!("{leaf:?} "),
        };
        unseen.extend(below);
    }
    text
}

fn is_nodes(part: &IdedExpr) -> bool {
    matches!(&part.expr, Expr::Ident(name) if name == "nodes")
}

/// The name in `nodes.NAME` or `nodes["NAME"]`.
fn node_named(part: &Expr) -> Option<&str> {
    match part {
        Expr::Select(select) if is_nodes(&select.operand) => Some(&select.field),
        Expr::Call(call) if call.func_name == operators::INDEX => match &call.args[..] {
            [map, IdedExpr { expr: Expr::Literal(LiteralValue::String(name)), .. }] if is_nodes(map) => {
                Some(name.inner())
            }
            _ => None,
        },
        _ => None,
    }
}

fn children(part: &Expr) -> Vec<&IdedExpr> {
    match part {
        Expr::Call(call) => call.target.as_deref().into_iter().chain(&call.args).collect(),
        Expr::Comprehension(each) => {
            vec![&each.iter_range, &each.accu_init, &each.loop_cond, &each.loop_step, &each.result]
        }
        Expr::List(list) => list.elements.iter().collect(),
        Expr::Select(select) => vec![&select.operand],
        Expr::Map(map) => (map.entries.iter())
            .flat_map(|entry| match &entry.expr {
                EntryExpr::MapEntry(entry) => vec![&entry.key, &entry.value],
                EntryExpr::StructField(field) => vec![&field.value],
            })
            .collect(),
        _ => Vec::new(),
    }
}

/// A list or table of expressions as one expression.
fn source(value: &Value) -> String {
    let leaf = |value: &Value| if value.is_string() { format!("({})", source(value)) } else { source(value) };
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => format!("[{}]", items.iter().map(leaf).collect::<Vec<_>>().join(", ")),
        Value::Object(fields) => {
            let fields =
                fields.iter().map(|(name, value)| format!("{}: {}", Value::from(&**name), leaf(value)));
            format!("{{{}}}", fields.collect::<Vec<_>>().join(", "))
        }
        scalar => scalar.to_string(),
    }
}

impl FromStr for Formula {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.parse().map(Self::new)
    }
}

impl TryFrom<Value> for Formula {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        source(&value).parse()
    }
}

impl From<Formula> for String {
    fn from(formula: Formula) -> Self {
        formula.expression.into()
    }
}

impl Display for Formula {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.expression.fmt(formatter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn exclusive(one: &str, other: &str) -> bool {
        let [one, other] = [one, other].map(|text| text.parse::<Formula>().unwrap().premises());
        one.iter().any(|premise| other.iter().any(|another| premise.contradicts(another)))
    }

    #[test]
    fn conditions_that_cannot_both_hold_are_told_from_those_that_can() {
        for (one, other) in [
            ("input.a", "!input.a"),
            ("input.a && input.b", "!(input.b || input.c)"),
            ("input.n > 5", "input.n<=5"),
            ("input.kind == 'a'", "input.kind == \"b\""),
            ("input.a == input.b", "input.a != input.b"),
            ("input.a", "input.a == false"),
        ] {
            assert!(exclusive(one, other), "{one} and {other}");
        }
        for (one, other) in [
            ("input.a", "!input.b"),
            ("input.a || input.b", "!input.a"),
            ("!(input.a && input.b)", "input.a"),
            ("input.n >= 5", "input.n <= 5"),
            ("input.kind != 'a'", "input.kind != 'b'"),
            ("input.n == 1", "input.n == 1.0"),
            ("input.a == input.b", "input.a == input.c"),
        ] {
            assert!(!exclusive(one, other), "{one} and {other}");
        }
    }

    #[test]
    fn only_real_references_count() {
        let formula: Formula =
            "nodes.a.nodes.b + nodes['c-d'] + 'nodes.e' + [1].map(x, nodes.f)".parse().unwrap();
        assert_eq!(Vec::from_iter(&formula.nodes), ["a", "c-d", "f"]);
        assert!(!formula.reads_all);
        assert!("nodes[input.name]".parse::<Formula>().unwrap().reads_all);
    }
}
