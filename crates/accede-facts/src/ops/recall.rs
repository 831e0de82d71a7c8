//! Searching the facts.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use accede_core::{Error, Oid, Result};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::embed::Vector;
use crate::fact::{check_confidence, parse_moment};
use crate::index::{Label, Stored};
use crate::similarity::IN_PASSING;
use crate::{FactView, Facts, Kind, Origin, Problem, Type, layout, text};

const DEFAULT_LIMIT: usize = 10;
/// Below this cosine a fact has nothing to do with a query.
const LEAST_COSINE: f32 = 0.3;
/// Flattens the advantage of a high rank, in reciprocal rank fusion.
const FUSION_OFFSET: f32 = 60.0;

/// Search the facts. Those that are stale, disputed or expired are marked.
#[derive(clap::Args, Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Recall {
    /// Any text. Without one, the facts that changed last come first.
    #[arg(default_value = "", hide_default_value = true, allow_hyphen_values = true)]
    pub query: String,
    /// How many facts at most; 10 if left out.
    #[arg(long)]
    pub limit: Option<usize>,
    /// Only facts under this topic.
    #[arg(long)]
    pub topic: Option<String>,
    #[arg(long)]
    pub kind: Option<Kind>,
    #[arg(long)]
    pub r#type: Option<Type>,
    #[arg(long)]
    pub origin: Option<Origin>,
    /// Only facts with all of these domains.
    #[arg(long = "domain", value_name = "DOMAIN")]
    pub domains: Vec<String>,
    /// Only facts with all of these entities.
    #[arg(long = "entity", value_name = "ENTITY")]
    pub entities: Vec<String>,
    /// Only facts that cite this file, or one in this folder, named from the top of the repository.
    #[arg(long, value_name = "PATH")]
    pub cites: Option<String>,
    #[arg(long)]
    pub min_confidence: Option<f64>,
    /// Only stale facts.
    #[arg(long)]
    pub stale: bool,
    /// Only disputed facts.
    #[arg(long)]
    pub disputed: bool,
    /// Answer as of a commit of the facts, a date or a timestamp.
    #[arg(long, value_name = "WHEN")]
    pub as_of: Option<String>,
    /// Search the words alone, without loading the embedding model.
    #[arg(long)]
    pub text_only: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Recalled {
    pub facts: Vec<FactView>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Problem>,
}

impl Facts {
    pub fn recall(&self, request: &Recall) -> Result<Recalled> {
        request.min_confidence.map(check_confidence).transpose()?;
        let mut vector = None;
        if !request.text_only && !request.query.trim().is_empty() {
            self.embed_pending(IN_PASSING)?;
            vector = self.vector_of(&request.query)?;
        }
        let locked = self.begin()?;
        let facts = match &request.as_of {
            None => self.find(request, vector.as_ref(), Timestamp::now())?,
            Some(moment) => {
                let (tree, then) = self.as_of(&locked.head, moment)?;
                self.peek(&locked, &tree, || self.find(request, vector.as_ref(), then))?
            }
        };
        Ok(Recalled { facts, problems: self.problems()? })
    }

    /// The tree at a commit, or all that had been written by a time, on whichever machine.
    fn as_of(&self, head: &Oid, moment: &str) -> Result<(Oid, Timestamp)> {
        if let Some(then) = parse_moment(moment) {
            let since = format!("--max-age={}", then.as_second().max(0) + 1);
            let later = self.repository.git(["rev-list", "--boundary", &since, head]).text()?;
            let mut tips: Vec<&str> = later.lines().filter_map(|line| line.strip_prefix('-')).collect();
            tips.extend(later.is_empty().then_some(&**head));
            let independent = match tips.is_empty() {
                true => String::new(),
                false => self.repository.git(["merge-base", "--independent"]).args(tips).text()?,
            };
            return Ok((self.merge_all(&independent.lines().map(Oid::new).collect::<Vec<_>>())?, then));
        }
        let unknown = || {
            Error::input("bad-time", format!("`{moment}` is no commit, date or timestamp"))
                .hint("write 2030-01-31, 2030-01-31T12:00Z, or a commit that `accede fact explain` shows")
        };
        let commit = self.repository.commit(&self.repository.resolve(moment)?.ok_or_else(unknown)?)?;
        let seconds = commit.author.rsplit(' ').nth(1).and_then(|seconds| seconds.parse().ok());
        let then = seconds.and_then(|seconds| Timestamp::from_second(seconds).ok()).ok_or_else(unknown)?;
        match self.repository.merge_base(&commit.id, head)? {
            Some(_) => Ok((commit.id, then)),
            // A commit of the code stands for the time when it was written.
            None => self.as_of(head, &then.to_string()),
        }
    }

    fn find(&self, request: &Recall, vector: Option<&Vector>, now: Timestamp) -> Result<Vec<FactView>> {
        let (limit, query) = (request.limit.unwrap_or(DEFAULT_LIMIT), request.query.trim());
        let allowed = self.allowed(request)?;
        let take = |numbers: &mut dyn Iterator<Item = Result<i64>>, count: usize| {
            let mut found = Vec::new();
            while found.len() < count
                && let Some(number) = numbers.next().transpose()?
            {
                if allowed.as_ref().is_none_or(|allowed| allowed.binary_search(&number).is_ok())
                    && let Some(stored) = self.index.numbered(number)?
                    && stored.fact.confidence >= request.min_confidence.unwrap_or(0.0)
                    && (!request.stale || !self.staleness(&stored, &self.settings.trunk)?.is_empty())
                {
                    found.push(stored);
                }
            }
            Ok::<_, Error>(found)
        };
        let mut found = match (query.is_empty(), &allowed) {
            (true, Some(allowed)) => take(&mut allowed.iter().rev().copied().map(Ok), limit)?,
            (true, None) => take(&mut self.index.newest_first(), limit)?,
            (false, _) => {
                let mut found =
                    take(&mut self.index.labelled(&Label::Title(query))?.into_iter().rev().map(Ok), limit)?;
                let depth = limit.saturating_mul(if vector.is_some() { 2 } else { 1 });
                let mut lists =
                    vec![take(&mut self.index.search(text::distinct_terms(query))?.map(Ok), depth)?];
                if let Some(vector) = vector {
                    lists.push(take(&mut self.index.nearest(vector, LEAST_COSINE)?, depth)?);
                }
                found.extend(fuse(lists));
                found
            }
        };
        let mut seen = HashSet::new();
        found.retain(|stored| seen.insert(stored.number));
        found.iter().take(limit).map(|stored| self.view_at(stored, now)).collect()
    }

    /// The numbers of the facts that pass the request's labels, in order. `None` if it has none.
    fn allowed(&self, request: &Recall) -> Result<Option<Vec<i64>>> {
        let topic = request.topic.as_deref().map(layout::check_topic).transpose()?;
        let cited = request
            .cites
            .as_deref()
            .map(|path| Path::new(path.trim_start_matches("./")).components().as_path());
        let mut labels: Vec<Label> = request.domains.iter().map(|domain| Label::Domain(domain)).collect();
        labels.extend(request.entities.iter().map(|entity| Label::Entity(entity)));
        labels.extend(topic.as_deref().map(Label::Topic));
        labels.extend(cited.and_then(Path::to_str).map(Label::Cites));
        labels.extend(
            [
                request.kind.map(Label::Kind),
                request.r#type.map(Label::Type),
                request.origin.map(Label::Origin),
            ]
            .into_iter()
            .flatten(),
        );
        let mut lists = labels.iter().map(|label| self.index.labelled(label)).collect::<Result<Vec<_>>>()?;
        if request.disputed {
            lists.push(self.index.disputed()?.into_keys().collect());
        }
        Ok(lists.into_iter().reduce(|mut kept, list| {
            kept.retain(|number| list.binary_search(number).is_ok());
            kept
        }))
    }
}

fn fuse(lists: Vec<Vec<Stored>>) -> Vec<Stored> {
    let mut scores: HashMap<i64, f32> = HashMap::new();
    for (rank, stored) in lists.iter().flat_map(|list| list.iter().enumerate()) {
        *scores.entry(stored.number).or_default() += 1.0 / (FUSION_OFFSET + rank as f32);
    }
    let mut all: Vec<Stored> = lists.into_iter().flatten().collect();
    all.sort_by(|one, other| scores[&other.number].total_cmp(&scores[&one.number]));
    all
}
