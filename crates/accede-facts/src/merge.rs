//! Merging two versions of a fact. For any one base it is idempotent, commutative and associative.
//!
//! Every part follows one rule: a side that left it as in the base gives way, and two changes are joined.
//! No join gives back the base, which is what makes the order of merges irrelevant.

use std::collections::{BTreeMap, BTreeSet};

use crate::reference::Reference;
use crate::{Claim, Fact};

/// Merges two versions of a fact, which both come from `base` if they have a common ancestor.
/// The better-supported text goes in front, and any other is kept as a dispute.
pub fn merge(base: Option<&Fact>, one: &Fact, other: &Fact) -> Fact {
    macro_rules! field {
        ($name:ident, $join:expr) => {
            choose(base.map(|base| &base.$name), &one.$name, &other.$name, $join)
        };
    }
    macro_rules! collection {
        ($name:ident, $merge:ident) => {
            $merge(base.map(|base| &base.$name), &one.$name, &other.$name)
        };
    }
    let (claim, disputes) = merge_claims(base, one, other);
    Fact {
        claim,
        disputes,
        kind: field!(kind, greater),
        r#type: field!(r#type, greater),
        origin: field!(origin, greater),
        confidence: field!(confidence, greater),
        evidence_weight: field!(evidence_weight, greater),
        expires: field!(expires, greater),
        domains: collection!(domains, merge_sets),
        entities: collection!(entities, merge_sets),
        refs: collection!(refs, merge_sets),
        pins: collection!(pins, merge_maps),
        unknown: collection!(unknown, merge_maps),
    }
}

/// Joins `other` into `fact` as a second wording of the claim in front. Neither may cite `paths` afterwards.
pub fn absorb(fact: &Fact, other: &Fact, paths: &[&str]) -> Fact {
    let mut reworded = other.clone();
    (reworded.claim.title, reworded.claim.body) = (fact.claim.title.clone(), fact.claim.body.clone());
    let mut merged = merge(None, fact, &reworded);
    merged.bring_forward(&fact.claim.key());
    drop_references_to(&mut merged, paths);
    merged
}

pub fn drop_references_to(fact: &mut Fact, paths: &[&str]) {
    fact.retain_refs(
        |text| !matches!(Reference::parse(text), Reference::Fact(path) if paths.contains(&path)),
    );
}

fn choose<T: Clone + PartialEq>(base: Option<&T>, one: &T, other: &T, join: impl FnOnce(&T, &T) -> T) -> T {
    match base {
        Some(base) if one == base => other.clone(),
        Some(base) if other == base => one.clone(),
        _ => join(one, other),
    }
}

fn greater<T: Clone + PartialOrd>(one: &T, other: &T) -> T {
    if other > one { other.clone() } else { one.clone() }
}

fn merge_sets(
    base: Option<&BTreeSet<String>>,
    one: &BTreeSet<String>,
    other: &BTreeSet<String>,
) -> BTreeSet<String> {
    let removed = |name: &String| {
        base.is_some_and(|base| base.contains(name)) && one.contains(name) != other.contains(name)
    };
    one.union(other).filter(|name| !removed(name)).cloned().collect()
}

type Map<T> = BTreeMap<String, T>;

fn merge_maps(base: Option<&Map<String>>, one: &Map<String>, other: &Map<String>) -> Map<String> {
    merge_entries(base, one, other, |_, one, other| greater(one, other))
}

/// An entry that one side removed and the other changed stays.
fn merge_entries<T: Clone + PartialEq>(
    base: Option<&Map<T>>,
    one: &Map<T>,
    other: &Map<T>,
    join: impl Fn(Option<&T>, &T, &T) -> T,
) -> Map<T> {
    let entry = |key: &String| {
        let [old, one, other] =
            [base, Some(one), Some(other)].map(|map| map.and_then(|map| map.get(key)).cloned());
        let merged = choose(Some(&old), &one, &other, |one, other| match (one, other) {
            (Some(one), Some(other)) => Some(join(old.as_ref(), one, other)),
            _ => one.clone().or_else(|| other.clone()),
        });
        Some((key.clone(), merged?))
    };
    one.keys().chain(other.keys()).filter_map(entry).collect()
}

fn merge_claims(base: Option<&Fact>, one: &Fact, other: &Fact) -> (Claim, Vec<Claim>) {
    let by_key = |fact: &Fact| fact.claims().map(|claim| (claim.key(), claim.clone())).collect::<Map<_>>();
    let (one, other) = (by_key(one), by_key(other));
    let mut claims = merge_entries(base.map(by_key).as_ref(), &one, &other, merge_claim);
    if claims.is_empty() {
        // Two people settled one dispute in opposite ways by editing the file.
        claims = merge_entries(None, &one, &other, merge_claim);
    }
    let mut claims: Vec<Claim> = claims.into_values().collect();
    let best = (0..claims.len()).max_by_key(|&position| claims[position].sources());
    (claims.remove(best.expect("every fact has a claim")), claims)
}

fn merge_claim(base: Option<&Claim>, one: &Claim, other: &Claim) -> Claim {
    let spelling = |claim: &Claim| (claim.title.clone(), claim.body.clone());
    let (title, body) = choose(base.map(spelling).as_ref(), &spelling(one), &spelling(other), greater);
    Claim {
        title,
        body,
        evidence: merge_sets(base.map(|base| &base.evidence), &one.evidence, &other.evidence),
        unnamed: choose(base.map(|base| &base.unnamed), &one.unnamed, &other.unnamed, greater),
        revision: choose(base.map(|base| &base.revision), &one.revision, &other.revision, greater),
    }
}
