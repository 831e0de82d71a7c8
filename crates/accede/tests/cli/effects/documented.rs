//! The manual's examples are read by the real parsers.

use accede_core::{Manifest, Policy};

const EFFECTS: &str = include_str!("../../../../../docs/effects.md");
const ADAPTERS: &str = include_str!("../../../../../docs/adapters.md");

fn examples(language: &str) -> Vec<&'static str> {
    let blocks = [EFFECTS, ADAPTERS].into_iter().flat_map(|page| page.split("```").skip(1).step_by(2));
    blocks.filter_map(|block| block.strip_prefix(language)).collect()
}

#[test]
fn every_policy_and_manifest_parses() {
    let (policies, manifests) = (examples("toml\n"), examples("yaml\n"));
    assert!(policies.len() > 5 && !manifests.is_empty());
    for example in policies {
        Policy::parse("the example", example.as_bytes()).unwrap_or_else(|error| panic!("{error}\n{example}"));
    }
    for example in manifests {
        Manifest::parse("the example", example.as_bytes())
            .unwrap_or_else(|error| panic!("{error}\n{example}"));
    }
}
