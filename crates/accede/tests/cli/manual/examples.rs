//! Every file that the manual shows is read by the real loader, and fits the published schema.

use accede::ops::CATALOGUE;
use accede_core::policy::check_schema;
use accede_core::source::Source;
use accede_core::{Manifest, Policy};
use accede_facts::{Fact, Ontology};
use accede_flow::trace::Trace;
use accede_flow::{Contract, Workflow};
use accede_workspace::items::{ItemFile, ItemState};
use serde_json::Value;

use super::{checkout, require_sound};

const ADVICE: &str = "Mend the example. If it is another program's file, or only a part of one of ours, add the word \
    `other` to its fence, as in ```yaml other, and only its syntax is checked.";

type Loader = fn(&str) -> Result<(), String>;

const TOML: &[(&str, Loader)] = &[("a policy", policy)];
const YAML: &[(&str, Loader)] = &[
    ("a manifest", manifest),
    ("a workflow", workflow),
    ("a workflow's nodes", nodes),
    ("a contract", contract),
    ("an ontology", |text| said(Ontology::parse(text.as_bytes()))),
];
const JSON: &[(&str, Loader)] = &[
    ("a manifest", manifest),
    ("a workflow", workflow),
    ("a contract", contract),
    ("a trace", |text| said(Trace::parse("", text.as_bytes()))),
    ("a request or a response", message),
];
const MARKDOWN: &[(&str, Loader)] = &[("an item", item), ("a fact", fact)];

fn said<T>(outcome: accede_core::Result<T>) -> Result<(), String> {
    outcome.map(drop).map_err(|error| error.message)
}

fn syntax(language: &str, text: &str) -> Result<Value, String> {
    let source = Source::new("", "", text.as_bytes()).unwrap();
    match language {
        "toml" => source.toml().map_err(|error| error.message),
        "yaml" | "yml" => source.yaml().map_err(|error| error.message),
        "json" | "jsonl" => (serde_json::Deserializer::from_str(text).into_iter::<Value>())
            .collect::<Result<_, _>>()
            .map_err(|error| error.to_string()),
        _ => Ok(Value::Null),
    }
}

fn fits(kind: &str, language: &str, text: &str) -> Result<(), String> {
    let schema = std::fs::read(checkout().join(format!("schemas/{kind}.json"))).unwrap();
    check_schema(&serde_json::from_slice(&schema).unwrap(), Some(&syntax(language, text)?))
        .map_err(|cause| format!("schemas/{kind}.json refuses it: {cause}"))
}

fn policy(text: &str) -> Result<(), String> {
    said(Policy::parse("", text.as_bytes())).and_then(|()| fits("policy", "toml", text))
}

fn manifest(text: &str) -> Result<(), String> {
    said(Manifest::parse("", text.as_bytes())).and_then(|()| fits("manifest", "yaml", text))
}

fn workflow(text: &str) -> Result<(), String> {
    said(Workflow::parse("", text.as_bytes())).and_then(|()| fits("workflow", "yaml", text))
}

fn nodes(text: &str) -> Result<(), String> {
    workflow(&format!("name: example\nnodes:\n  {}", text.replace('\n', "\n  ")))
}

fn contract(text: &str) -> Result<(), String> {
    said(Contract::parse("", text.as_bytes())).and_then(|()| fits("contract", "yaml", text))
}

fn message(text: &str) -> Result<(), String> {
    let mut schemas: Vec<Value> = (CATALOGUE.iter().flat_map(|listing| [listing.request, listing.response]))
        .map(|make| {
            let mut generator = Default::default();
            let mut schema = make(&mut generator).to_value();
            schema["$defs"] = generator.take_definitions(true).into();
            schema["unevaluatedProperties"] = false.into();
            schema
        })
        .collect();
    schemas.push(serde_json::json!({"required": ["error"], "maxProperties": 1}));
    let is_known = |value| schemas.iter().any(|schema| check_schema(schema, Some(value)).is_ok());
    let values = syntax("json", text)?;
    values
        .as_array()
        .unwrap()
        .iter()
        .all(is_known)
        .then_some(())
        .ok_or("no operation has these fields".into())
}

fn item(text: &str) -> Result<(), String> {
    let file = ItemFile::parse(text);
    if file.state == ItemState::Unknown { Err(file.reason.unwrap()) } else { Ok(()) }
}

fn fact(text: &str) -> Result<(), String> {
    let front_matter = text.split("---\n").nth(1).ok_or("it has no front matter")?;
    said(Fact::parse(text.as_bytes())).and_then(|()| fits("fact", "yaml", front_matter))
}

fn fault(label: &str, text: &str) -> Option<String> {
    let loaders = match label {
        "toml" => TOML,
        "yaml" | "yml" => YAML,
        "json" | "jsonl" => JSON,
        "markdown" => MARKDOWN,
        _ => return syntax(label.split(' ').next()?, text).err(),
    };
    let refusal =
        |(name, load): &(&str, Loader)| load(text).err().map(|cause| format!("\n  as {name}: {cause}"));
    Some(format!("no loader takes this {label}{}", loaders.iter().map(refusal).collect::<Option<String>>()?))
}

#[test]
fn every_file_that_is_shown_is_loaded() {
    require_sound(|example| fault(example.label.as_ref()?, &example.text), ADVICE);
}

#[test]
fn a_wrong_file_is_noticed() {
    for (label, wrong, right) in [
        ("toml", "[checks.a]\nrun = 'x'\ntimeout = '5 weeks'", "[checks.a]\nrun = 'x'"),
        (
            "toml",
            "[effects.a]\nsql = { database = 'd' }",
            "[effects.a]\nsql = { database = 'd', statements = 'x' }",
        ),
        ("yaml", "authority: { scopes: a }", "authority: { scope: a }"),
        ("yaml", "a: { run: x, after: b }", "a: { run: x }\nb: { join: a, required: a }"),
        ("yaml other", "a: [", "jobs: {}"),
        ("json", r#"{"value": 1, "revision": 2}"#, r#"{"value": 1, "version": 2}"#),
        ("markdown", "# A\n**Status:** done", "# A\n**Status:** open"),
    ] {
        assert!(fault(label, wrong).is_some(), "{wrong}");
        assert_eq!(fault(label, right), None);
    }
}
