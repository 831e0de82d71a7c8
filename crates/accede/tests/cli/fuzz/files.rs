//! Whole files, mutated from the manual's examples.

use accede_core::{Manifest, Policy};
use accede_facts::{Fact, Ontology};
use accede_flow::trace::Trace;
use accede_flow::{Contract, Workflow};
use accede_git::{ObjectKind, Repository};
use accede_testkit::{fuzz, fuzz_text};
use accede_workspace::items::{ItemFile, ItemState};
use serde_json::json;

use super::shown;
use crate::manual::checkout;
use crate::sandbox::Sandbox;

#[test]
fn policies() {
    let args = json!({"id": "é/..", "amount": 1, "to": ["a@example.com"], "version": null, "text": {}});
    let read = |bytes: &[u8]| {
        let Ok(policy) = Policy::parse("", bytes) else { return false };
        // Only the requests are built. Nothing is sent.
        let _: Vec<_> = policy.effects.values().map(|effect| effect.check_args(&args)).collect();
        assert!(!policy.secrets().is_empty());
        true
    };
    fuzz(2000, &shown("toml", read), read);
}

#[test]
fn manifests_are_stored_as_they_were_read() {
    let read = |bytes: &[u8]| {
        let Ok(manifest) = Manifest::parse("", bytes) else { return false };
        assert_eq!(serde_json::from_value::<Manifest>(json!(manifest)).unwrap(), manifest);
        true
    };
    fuzz(1000, &shown("yaml", read), read);
}

#[test]
fn workflows_are_stored_as_they_were_read() {
    let policy = std::fs::read(checkout().join("examples/flows/release/accede.toml")).unwrap();
    let policy = Policy::parse("", &policy).unwrap();
    let example = |name| std::fs::read(checkout().join(format!("examples/flows/{name}/flow.yaml"))).unwrap();
    fuzz(500, &["booking", "hotel", "release"].map(example), |bytes| {
        let Ok(workflow) = Workflow::parse("", bytes) else { return false };
        let _ = workflow.fits(&policy);
        let stored = serde_json::to_vec(&workflow.definition).unwrap();
        assert_eq!(json!(Workflow::parse("", &stored).unwrap().definition), json!(workflow.definition));
        true
    });
}

#[test]
fn contracts_and_traces() {
    let flow =
        "name: a\nnodes: { confirm: { expr: 1 }, book: { expr: item, for_each: [1, 2], after: confirm } }";
    let sandbox = Sandbox::folder(&[("flow.yaml", flow)]);
    let run = sandbox.owner().ok(&["flow", "run", "flow.yaml", "--id", "r"]).to_string();
    let export = |format| sandbox.owner().plain(&["flow", "show", "r", "--format", format]);
    let adk = r#"{"invocationId": "i", "author": "a", "timestamp": 1.5, "nodeInfo": {"path": "w@1/confirm@1"}, "output": 1}
{"invocationId": "i", "author": "a", "timestamp": 2, "content": {"parts": [{"functionCall": {"id": "c", "name": "book"}}]}}
{"invocationId": "i", "author": "a", "timestamp": 3, "content": {"parts": [{"functionResponse": {"id": "c", "name": "book", "response": {}}}]}}"#;
    let traces = Trace::parse("", run.as_bytes()).unwrap();
    let contracts = shown("yaml", |bytes| Contract::parse("", bytes).is_ok());
    fuzz(1000, &contracts, |bytes| {
        Contract::parse("", bytes).map(|contract| contract.verify(&traces)).is_ok()
    });

    let contract = Contract::parse("", contracts[0].as_bytes()).unwrap();
    fuzz(3000, &[run, export("otlp"), export("agent-inspect"), adk.into()], |bytes| {
        Trace::parse("", bytes).map(|traces| contract.verify(&traces)).is_ok()
    });
}

#[test]
fn items_take_the_state_that_they_are_given() {
    let samples = [
        "# A\r\n\r\n- **Status**: open\r\n",
        "# A\n**Status:** blocked\n**Blocked on:** b\n```\n**Status:** x\n```\n",
    ];
    fuzz_text(2000, &samples, |text| {
        let refused = ItemFile::parse(&ItemFile::with_state(text, ItemState::Refused, "no need"));
        assert_eq!((refused.state, refused.reason.as_deref()), (ItemState::Refused, Some("no need")));
        ItemFile::parse(text).state != ItemState::Unknown
    });
}

#[test]
fn facts_are_written_as_they_were_read() {
    let mut samples = shown("markdown", |bytes| bytes.starts_with(b"---"));
    samples.push(
        "---\nexpires: 2030-01-31\nown: &a { x: [1, b] }\ncopy: *a\nnote: |\n  text\naccede:\n  disputes:\n  - { title: B, body: c }\n---\n# A\n"
            .into(),
    );
    fuzz(2000, &samples, |bytes| {
        let Ok(fact) = Fact::parse(bytes) else { return false };
        assert_eq!(Fact::parse(fact.render().unwrap().as_bytes()).unwrap(), fact);
        true
    });
    fuzz(300, &["topics:\n  a: { description: b }\n"], |bytes| {
        Ontology::parse(bytes).map(|ontology| ontology.check("a/b")).is_ok()
    });
}

#[test]
fn what_git_stores() {
    let sandbox = Sandbox::repository(&[("a", "a"), ("b/c é", "c"), ("b/d/e", "")]);
    let repository = Repository::discover(&sandbox.project).unwrap().unwrap();
    let head = repository.commit("HEAD").unwrap();
    for (kind, id) in [(ObjectKind::Tree, &head.tree), (ObjectKind::Commit, &head.id)] {
        fuzz(100, &[repository.object(id).unwrap().unwrap().data], |bytes| {
            let mut batch = repository.batch().unwrap();
            let id = batch.add(kind, bytes.to_vec());
            batch.write().unwrap();
            let _ = repository.commit(&id);
            repository.diff(&head.tree, &id).is_ok()
        });
    }
    let index = repository.git_dir.join("index");
    fuzz(1000, &[std::fs::read(&index).unwrap()], |bytes| {
        std::fs::write(&index, bytes).unwrap();
        accede_git::look(&sandbox.project, &head.tree, false).is_some()
    });
}
