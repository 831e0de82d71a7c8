//! The laws of the merge, and of the file format.

use std::collections::BTreeSet;

use accede_facts::{Claim, Fact, Kind, Origin, Type, merge};
use proptest::collection::{btree_map, btree_set, vec};
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

/// Few values, so that the sides often agree with each other and with the base.
fn names() -> impl Strategy<Value = BTreeSet<String>> {
    btree_set(select(vec!["a", "b", "c"]).prop_map(str::to_owned), 0..3)
}

fn claim() -> impl Strategy<Value = Claim> {
    let title =
        select(vec!["The region is Oslo", "the region is Oslo.", "The region is Lisbon", "There is none"]);
    (title, names(), 0..3_u32, 0..2_u32).prop_map(|(title, evidence, unnamed, revision)| Claim {
        evidence,
        unnamed,
        revision,
        ..Claim::new(title, "").unwrap()
    })
}

prop_compose! {
    fn fact()(
        mut claims in vec(claim(), 1..4),
        kind in select(vec![Kind::Epistemic, Kind::Pragmatic]),
        r#type in select(vec![Type::Observation, Type::Policy, Type::Insight]),
        origin in select(vec![Origin::Authored, Origin::Distilled]),
        confidence in select(vec![0.2, 0.5, 0.9]),
        evidence_weight in option::of(select(vec![0.3, 0.6])),
        lists in [names(), names(), names()],
        pins in btree_map("[ab]", "[xy]", 0..3),
        expires in option::of(select(vec!["2030-01-01T00:00Z", "2031-01-01T00:00Z"])),
    ) -> Fact {
        claims.sort_by_key(Claim::key);
        claims.dedup_by_key(|claim| claim.key());
        let [domains, entities, refs] = lists;
        let unknown = pins.iter().map(|(key, value)| (key.clone(), format!("{key}: {value}\n"))).collect();
        let expires = expires.map(|text| text.parse().unwrap());
        let claim = claims.remove(0);
        let fact = Fact { claim, disputes: claims, kind, r#type, origin, confidence, evidence_weight, domains, entities, refs, pins, expires, unknown };
        // Which text is in front is the reader's choice, and no part of the state.
        merge(None, &fact, &fact)
    }
}

/// A base, if any, and three versions that come from it. Whoever drops a text also touches the one that
/// they keep, as `update --settle` does.
fn history() -> impl Strategy<Value = (Option<Fact>, [Fact; 3])> {
    (option::of(fact()), [fact(), fact(), fact()], any::<[u8; 3]>()).prop_map(|(base, mut sides, habits)| {
        for (side, habit) in sides.iter_mut().zip(habits) {
            let Some(base) = &base else { break };
            match habit % 4 {
                0 => *side = base.clone(),
                1 => (side.claim, side.disputes) = (base.claim.clone(), base.disputes.clone()),
                _ => {
                    side.claim.revision += 2;
                    *side = merge(None, side, side);
                }
            }
        }
        (base, sides)
    })
}

fn keys(fact: &Fact) -> BTreeSet<String> {
    fact.claims().map(Claim::key).collect()
}

/// Texts that mean something to YAML or to Markdown, and any others.
fn awkward() -> impl Strategy<Value = String> {
    let known = [
        "---",
        "a\n---\nb",
        "no",
        "null",
        "~",
        "1.10",
        "$ref",
        "a, b",
        "[x]",
        "# h",
        "k: v",
        "2025-01-07",
        "'",
        "\"",
        " x",
        "\u{85}\u{2028}",
        "\0",
        "...",
        "x?",
        "<<",
    ];
    prop_oneof![select(known.to_vec()).prop_map(str::to_owned), any::<String>(), "[ -~\n\t]{0,200}"]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_merge_is_idempotent((base, [a, b, _]) in history()) {
        prop_assert_eq!(&merge(base.as_ref(), &a, &a), &a);
        let merged = merge(base.as_ref(), &a, &b);
        prop_assert_eq!(merge(base.as_ref(), &merged, &b), merged);
    }

    #[test]
    fn the_merge_is_commutative(base in option::of(fact()), a in fact(), b in fact()) {
        prop_assert_eq!(merge(base.as_ref(), &a, &b), merge(base.as_ref(), &b, &a));
    }

    #[test]
    fn the_merge_is_associative((base, [a, b, c]) in history()) {
        let join = |one: &Fact, other: &Fact| merge(base.as_ref(), one, other);
        prop_assert_eq!(join(&join(&a, &b), &c), join(&a, &join(&b, &c)));
    }

    #[test]
    fn the_merge_loses_no_new_text(base in option::of(fact()), a in fact(), b in fact()) {
        let old = base.as_ref().map(keys).unwrap_or_default();
        let merged = merge(base.as_ref(), &a, &b);
        prop_assert!((&(&keys(&a) | &keys(&b)) - &old).is_subset(&keys(&merged)));
        prop_assert!(merged.claims().all(|claim| claim.sources() <= merged.claim.sources()));
    }

    #[test]
    fn a_file_reads_back_as_it_was_written(mut fact in fact(), title in awkward(), body in awkward(), name in awkward()) {
        if let Ok(claim) = Claim::new(&title, &body) {
            fact.disputes = vec![Claim::new(&format!("{} too", claim.title), &body).unwrap()];
            fact.claim = claim;
        }
        fact.claim.evidence.insert(name.clone());
        fact.entities.insert(name.clone());
        fact.pins.insert(format!("src://{name}"), name);
        let text = fact.render().unwrap();
        prop_assert_eq!(&Fact::parse(text.as_bytes()).unwrap(), &fact);
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        prop_assert_eq!(Fact::parse(windows.as_bytes()).unwrap(), fact);
    }
}

#[test]
fn what_we_write_has_the_form_of_a_knomit_fact() {
    let mut fact = Fact::new(Claim::new("A title", "A body.").unwrap());
    fact.claim.evidence.insert("agent@host-1".to_owned());
    fact.domains.insert("deploy".to_owned());
    let expected = "---\ntype: observation\ndomain: [deploy]\nconfidence: 0.7\nsources: 1\nentities: []\nrefs: []\n\
                    accede:\n  evidence:\n  - agent@host-1\n---\n# A title\n\nA body.\n";
    assert_eq!(fact.render().unwrap(), expected);
}

#[test]
fn lists_and_unknown_keys_keep_their_spelling() {
    let text = "---\ndomain: ops\nentities: [1.10, no, '2025-01-07', $ref]\nsources: 0\nversion: 1.10 # of the tool\nmotifs:\n- a\n---\n# T\n";
    let fact = Fact::parse(text.as_bytes()).unwrap();
    assert_eq!(Vec::from_iter(&fact.entities), ["$ref", "1.10", "2025-01-07", "no"]);
    assert_eq!((fact.domains.len(), fact.claim.sources()), (1, 0));
    assert!(fact.render().unwrap().contains("motifs:\n- a\nversion: 1.10 # of the tool\n---"));
}
