//! Putting similar facts before a judge, and keeping the answers.

use std::collections::HashSet;

use accede_core::{Context, Error, Result};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::index::Stored;
use crate::records::question_key;
use crate::similarity::rounded;
use crate::{Answer, Brief, Caller, Facts, Judge, Learn, Problem, Question, Type, Verdict};

const DEFAULT_LIMIT: usize = 10;
/// Neighbours are looked for in rounds of this many facts, so that writers never wait long for the lock.
const ROUND: usize = 100;

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Review {
    /// Your answers to earlier questions, or about the neighbours that `learn` gave.
    pub answers: Vec<Answer>,
    /// How many questions of each sort at most; 10 if left out.
    pub limit: Option<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Decision {
    /// The ids of the facts that were judged.
    pub facts: Vec<String>,
    /// merged, different, contradicts, distilled, passed, or deferred: one of them was merged in this pass already.
    pub outcome: String,
    /// The id of the fact that stayed, or that was distilled.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub result: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Reviewed {
    pub decided: Vec<Decision>,
    /// Pairs that may be the same or may contradict, most similar first.
    pub pairs: Vec<Question>,
    /// Clusters and bridges, from which something new may follow.
    pub synthesis: Vec<Question>,
    /// The ids of the facts that are in dispute. `update --settle` or `retract` ends one.
    pub disputed: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Problem>,
}

/// One pass: its decisions, and the facts that have had their one merge.
#[derive(Default)]
struct Pass {
    decided: Vec<Decision>,
    merged: HashSet<String>,
}

impl Facts {
    /// Applies the request's answers, lets `judge` answer what is open, and gives what is still open then.
    pub fn review(
        &self,
        caller: &Caller,
        request: &Review,
        judge: Option<&mut dyn Judge>,
    ) -> Result<Reviewed> {
        let (mut pass, limit) = (Pass::default(), request.limit.unwrap_or(DEFAULT_LIMIT));
        for answer in &request.answers {
            self.apply(caller, answer, &mut pass)?;
        }
        self.prepare(caller)?;
        if let Some(judge) = judge {
            self.consult(caller, judge, &self.open_pairs(limit)?, &mut pass)?;
            self.consult(caller, judge, &self.open_groups(limit)?, &mut pass)?;
            self.prepare(caller)?;
        }
        let (pairs, synthesis) = (self.open_pairs(limit)?, self.open_groups(limit)?);
        let _locked = self.begin()?;
        let disputed = self.disputed_ids()?;
        Ok(Reviewed { decided: pass.decided, pairs, synthesis, disputed, problems: self.problems()? })
    }

    /// Joins facts of equal text, and finds the neighbours of those that are new.
    fn prepare(&self, caller: &Caller) -> Result<()> {
        self.embed_pending(usize::MAX)?;
        let uncompared = {
            let mut locked = self.begin()?;
            let consensus = self.consensus()?.unwrap_or_else(|| locked.head.clone());
            let (draft, _) = self.fold_equals(&locked, &locked.head, &consensus, self.source(caller))?;
            draft.save(&mut locked, "subsume", "facts of equal text")?;
            self.index.uncompared()?
        };
        for round in uncompared.chunks(ROUND) {
            let (_lock, transaction) = (self.lock()?, self.index.transaction()?);
            for &number in round {
                let Some(stored) = self.index.numbered(number)? else { continue };
                let related = self.related(&stored.fact.claim, self.index.vector(&stored.key)?.as_ref())?;
                let related: Vec<_> =
                    related.iter().map(|other| (&*other.stored.key, other.similarity, other.near)).collect();
                self.index.set_related(&stored, &related)?;
            }
            transaction.commit().context("update the index of facts")?;
        }
        Ok(())
    }

    fn open_pairs(&self, limit: usize) -> Result<Vec<Question>> {
        let _locked = self.begin()?;
        let mut questions = Vec::new();
        for (claims, similarity) in self.index.pairs(true)? {
            if questions.len() == limit {
                break;
            }
            if self.index.is_judged(&question_key(true, &claims))? {
                continue;
            }
            let facts = self.holders(&claims)?;
            // A fact resembles what it was distilled from, and is no repetition of it.
            let derived = |one: &Stored, other: &Stored| {
                one.fact.evidence_weight.is_some() && one.fact.refs.contains(&other.path)
            };
            if !derived(&facts[0], &facts[1]) && !derived(&facts[1], &facts[0]) {
                questions.push(Question::Pair {
                    facts: facts.iter().map(Stored::brief).collect(),
                    similarity: rounded(similarity),
                });
            }
        }
        Ok(questions)
    }

    /// A fact for each of these claims.
    pub(super) fn holders(&self, claims: &[String]) -> Result<Vec<Stored>> {
        let mut facts = Vec::new();
        for key in claims {
            facts.extend(self.index.claiming(key)?.into_iter().next());
        }
        Ok(facts)
    }

    fn consult(
        &self,
        caller: &Caller,
        judge: &mut dyn Judge,
        questions: &[Question],
        pass: &mut Pass,
    ) -> Result<()> {
        for question in questions {
            let (Question::Pair { facts, .. } | Question::Cluster { facts } | Question::Bridge { facts, .. }) =
                question
            else {
                continue;
            };
            if facts.iter().any(|fact| pass.merged.contains(&fact.id)) {
                continue;
            }
            let mut answer = judge.ask(question)?;
            answer.facts = facts.iter().map(|Brief { id, version, .. }| format!("{id}@{version}")).collect();
            match question {
                Question::Pair { .. } if answer.verdict.is_none() => continue,
                Question::Pair { .. } => answer.title = None,
                _ => answer.verdict = None,
            }
            answer.hypothesis |= matches!(question, Question::Bridge { .. });
            match self.apply(caller, &answer, pass) {
                // It changed while the judge was thinking, and is asked about afresh in the next pass.
                Err(error) if matches!(error.code.as_str(), "fact-changed" | "fact-gone") => {}
                applied => applied?,
            }
        }
        Ok(())
    }

    fn apply(&self, caller: &Caller, answer: &Answer, pass: &mut Pass) -> Result<()> {
        let mut locked = self.begin()?;
        let paths = answer.facts.iter().map(|name| self.locate(name.split('@').next().unwrap_or(name)));
        let ids: Vec<String> =
            paths.map(|path| Ok(crate::layout::id(&path?).to_owned())).collect::<Result<_>>()?;
        let distinct = ids.iter().collect::<HashSet<_>>().len();
        if distinct < 2
            || distinct < ids.len()
            || (answer.verdict.is_some() && (distinct > 2 || answer.title.is_some()))
        {
            let error = Error::input(
                "bad-answer",
                "an answer is a verdict on two facts, or a title that follows from two or more",
            );
            return Err(
                error.hint(r#"{"facts": [ID, ID], "verdict": "same"}, with same, different or contradicts"#)
            );
        }
        let mut decide = |outcome: &str, result| {
            pass.decided.push(Decision { facts: ids.clone(), outcome: outcome.to_owned(), result })
        };
        if ids.iter().any(|id| pass.merged.contains(id)) {
            decide("deferred", None);
            return Ok(());
        }
        let mut facts =
            answer.facts.iter().map(|name| self.select(name, None)).collect::<Result<Vec<_>>>()?;
        if answer.verdict == Some(Verdict::Same) {
            facts.sort_by_key(|stored| (std::cmp::Reverse(stored.fact.claim.sources()), stored.path.clone()));
            let other = facts.remove(1);
            self.merge_pair(caller, &mut locked, &facts[0], other, &answer.reason)?;
            decide("merged", Some(facts[0].id()));
            pass.merged.extend(ids);
            return Ok(());
        }
        let mut result = None;
        if let Some(title) = &answer.title {
            drop(locked);
            let request = Learn {
                title: title.clone(),
                body: answer.body.clone(),
                topic: Some(crate::layout::topic(&facts[0].path)).filter(|topic| !topic.is_empty()),
                confidence: answer.confidence,
                r#type: answer.hypothesis.then_some(Type::Hypothesis),
                from: answer.facts.clone(),
                ..Learn::default()
            };
            result = Some(self.learn(caller, &request)?.fact.id);
            locked = self.begin()?;
        }
        let mut draft = self.draft(&locked.head, self.source(caller))?;
        draft.record(
            facts.iter().map(|stored| stored.key.clone()).collect(),
            answer.verdict,
            &answer.reason,
        )?;
        let unjudged = if result.is_some() { "distilled" } else { "passed" };
        let outcome = answer.verdict.map_or(unjudged.to_owned(), crate::fact::word);
        draft.save(&mut locked, "review", &format!("{} {outcome}", ids.join(" ")))?;
        decide(&outcome, result);
        Ok(())
    }
}
