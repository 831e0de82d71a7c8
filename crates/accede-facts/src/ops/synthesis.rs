//! Clusters of facts about one subject, and bridges between clusters.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use accede_core::Result;

use crate::index::{Label, Stored};
use crate::records::question_key;
use crate::{Facts, Origin, Question};

/// Fewer are a pair, and more are too much to hold in mind at once.
const CLUSTER_SIZES: std::ops::RangeInclusive<usize> = 3..=8;
/// An entity that more facts have is too common to suggest a connection.
const RARE: usize = 6;

impl Facts {
    pub(super) fn open_groups(&self, limit: usize) -> Result<Vec<Question>> {
        let _locked = self.begin()?;
        let pairs = self.index.pairs(false)?;
        let mut derived = HashSet::new();
        for origin in [Origin::Distilled, Origin::Discovered] {
            for number in self.index.labelled(&Label::Origin(origin))? {
                derived.extend(self.index.numbered(number)?.map(|stored| stored.key));
            }
        }
        // What was derived stays out, or each answer would make the same cluster look new.
        let links: Vec<&[String; 2]> = pairs
            .iter()
            .map(|(claims, _)| claims)
            .filter(|claims| !claims.iter().any(|key| derived.contains(key)))
            .collect();
        let clusters = clusters(&links);
        let mut questions = Vec::new();
        for claims in &clusters {
            if questions.len() < limit && !self.index.is_judged(&question_key(false, claims))? {
                questions.push(Question::Cluster {
                    facts: self.holders(claims)?.iter().map(Stored::brief).collect(),
                });
            }
        }
        questions.extend(self.bridges(&clusters, &links, limit)?);
        Ok(questions)
    }

    /// For each two clusters at most one bridge: two facts that share a rare entity, or else the most similar two.
    fn bridges(
        &self,
        clusters: &[Vec<String>],
        links: &[&[String; 2]],
        limit: usize,
    ) -> Result<Vec<Question>> {
        let members = clusters
            .iter()
            .enumerate()
            .flat_map(|(cluster, claims)| claims.iter().map(move |key| (key, cluster)));
        let cluster_of: HashMap<&String, usize> = members.collect();
        let mut by_entity: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for stored in self.holders(&clusters.concat())? {
            for entity in &stored.fact.entities {
                by_entity.entry(entity.to_lowercase()).or_default().push(stored.key.clone());
            }
        }
        let mut candidates = Vec::new();
        for keys in by_entity.values().filter(|keys| keys.len() <= RARE) {
            for (position, one) in keys.iter().enumerate() {
                candidates.extend(keys[..position].iter().map(|other| [one.clone(), other.clone()]));
            }
        }
        let (mut joined, mut questions) = (HashSet::new(), Vec::new());
        for claims in candidates.iter().chain(links.iter().copied()) {
            let [Some(one), Some(other)] = claims.each_ref().map(|key| cluster_of.get(key)) else { continue };
            if questions.len() < limit
                && one != other
                && joined.insert((one.min(other), one.max(other)))
                && !self.index.is_judged(&question_key(false, claims))?
            {
                let facts = self.holders(claims)?;
                let entities = |stored: &Stored| {
                    stored.fact.entities.iter().map(|entity| entity.to_lowercase()).collect::<BTreeSet<_>>()
                };
                let shared = entities(&facts[0]).intersection(&entities(&facts[1])).cloned().collect();
                questions.push(Question::Bridge { facts: facts.iter().map(Stored::brief).collect(), shared });
            }
        }
        Ok(questions)
    }
}

/// Joins claims along their links, strongest first, as long as no cluster grows too large. Largest first.
fn clusters(links: &[&[String; 2]]) -> Vec<Vec<String>> {
    let mut clusters: Vec<Vec<&String>> = Vec::new();
    let mut cluster_of: HashMap<&String, usize> = HashMap::new();
    for claims in links {
        let [one, other] = claims.each_ref().map(|key| {
            *cluster_of.entry(key).or_insert_with(|| {
                clusters.push(vec![key]);
                clusters.len() - 1
            })
        });
        if one != other && clusters[one].len() + clusters[other].len() <= *CLUSTER_SIZES.end() {
            let moved = std::mem::take(&mut clusters[other]);
            cluster_of.extend(moved.iter().map(|&key| (key, one)));
            clusters[one].extend(moved);
        }
    }
    clusters.retain(|claims| CLUSTER_SIZES.contains(&claims.len()));
    clusters.sort_by_key(|claims| std::cmp::Reverse(claims.len()));
    clusters.into_iter().map(|claims| claims.into_iter().cloned().collect()).collect()
}
