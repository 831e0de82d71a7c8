//! Facts as plain text. Their bodies are set off by a bar, so that none can pass for accede's own words.

use std::fmt::{Result, Write};

use accede_facts::{
    Brief, CitedState, Dispute, Explanation, FactView, Imported, Learned, Outcome, Problem, Promoted,
    Question, Recalled, Retracted, Reviewed, Status, Subsumed, SyncOutcome, Synced,
};

use crate::ops::Report;

/// In a list, a body is cut after this many bytes. `explain` shows it whole.
const EXCERPT: usize = 600;

pub fn marks(fact: &FactView) -> Vec<&'static str> {
    let marks = [(fact.stale, "stale"), (fact.disputed, "disputed"), (fact.expired, "expired")];
    marks.into_iter().filter_map(|(applies, mark)| applies.then_some(mark)).collect()
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn body(out: &mut dyn Write, indent: &str, text: &str, limit: usize) -> Result {
    let end = text.floor_char_boundary(limit);
    let cut = if end < text.len() { "…" } else { "" };
    format!("{}{cut}", &text[..end]).lines().try_for_each(|line| writeln!(out, "{indent}| {line}"))
}

fn fact(out: &mut dyn Write, fact: &FactView, limit: usize) -> Result {
    let FactView { id, title, version, confidence, topic, .. } = fact;
    let marks: String = marks(fact).iter().map(|mark| format!("[{mark}] ")).collect();
    writeln!(out, "{id}  {marks}{title}")?;
    writeln!(
        out,
        "  {topic}, confidence {confidence}, {}, version {version}",
        count(fact.sources as usize, "source")
    )?;
    body(out, "  ", &fact.body, limit)?;
    fact.stale_because.iter().try_for_each(|reason| writeln!(out, "  stale: {reason}"))?;
    for dispute in &fact.disputes {
        match dispute {
            Dispute::Text { title, body: text, .. } => {
                writeln!(out, "  disputed: another writer says: {title}")?;
                body(out, "    ", text, limit)?;
            }
            Dispute::Retired { message } => writeln!(out, "  disputed: it was {message}")?,
            Dispute::Contradiction { id, title, .. } => {
                writeln!(out, "  disputed: {id} contradicts it: {title}")?
            }
        }
    }
    Ok(())
}

fn brief(out: &mut dyn Write, fact: &Brief) -> Result {
    writeln!(out, "  {}  {}", fact.id, fact.title)?;
    body(out, "    ", &fact.body, EXCERPT)
}

fn attention(out: &mut dyn Write, disputed: &[String], problems: &[Problem]) -> Result {
    if !disputed.is_empty() {
        writeln!(out, "{} in dispute: accede fact recall --disputed", count(disputed.len(), "fact"))?;
    }
    problems.iter().try_for_each(|problem| writeln!(out, "unreadable: {}: {}", problem.file, problem.message))
}

impl Report for FactView {
    fn write(&self, out: &mut dyn Write) -> Result {
        fact(out, self, EXCERPT)
    }
}

impl Report for Learned {
    fn write(&self, out: &mut dyn Write) -> Result {
        let word = match self.outcome {
            Outcome::Created => "learned",
            Outcome::Confirmed => "confirmed",
            Outcome::Unchanged => "already known",
        };
        write!(out, "{word}  ")?;
        fact(out, &FactView { body: String::new(), ..self.fact.clone() }, EXCERPT)?;
        if let Some(first) = self.neighbours.first() {
            writeln!(out, "it resembles:")?;
            self.neighbours.iter().try_for_each(|neighbour| brief(out, &neighbour.fact))?;
            writeln!(
                out,
                "  next: accede fact review (--same | --different | --contradicts) {} {}",
                self.fact.id, first.fact.id
            )?;
        }
        attention(out, &[], &self.problems)
    }
}

impl Report for Recalled {
    fn write(&self, out: &mut dyn Write) -> Result {
        if self.facts.is_empty() {
            writeln!(out, "no fact matches")?;
        }
        self.facts.iter().try_for_each(|one| fact(out, one, EXCERPT))?;
        attention(out, &[], &self.problems)
    }
}

impl Report for Explanation {
    fn write(&self, out: &mut dyn Write) -> Result {
        let FactView { id, version, .. } = &self.fact;
        self.retired.iter().try_for_each(|why| writeln!(out, "gone: it was {why}"))?;
        fact(out, &self.fact, usize::MAX)?;
        self.fact
            .evidence_weight
            .iter()
            .try_for_each(|weight| writeln!(out, "  evidence weight: {weight}"))?;
        self.evidence.iter().try_for_each(|source| writeln!(out, "  observed by {source}"))?;
        for cited in &self.provenance {
            let name = cited
                .fact
                .as_ref()
                .map_or(cited.reference.clone(), |fact| format!("{}  {}", fact.id, fact.title));
            let missing = (cited.state == CitedState::Missing).then_some("not known here");
            let since =
                cited.since.as_deref().or(missing).map(|since| format!("  [{since}]")).unwrap_or_default();
            writeln!(out, "{}cites {name}{since}", "  ".repeat(cited.depth.min(20)))?;
        }
        self.cited_by.iter().try_for_each(|id| writeln!(out, "  cited by {id}"))?;
        for event in &self.history {
            writeln!(out, "  {} {} {} {}", event.commit.short(), event.time, event.writer, event.summary)?;
        }
        for (applies, flag) in [(self.fact.stale, "--confirm"), (self.fact.disputed, "--settle")] {
            if applies && self.retired.is_none() {
                writeln!(
                    out,
                    "  next: if it holds, accede fact update {id} --version {version} {flag}; if not, accede fact retract {id}"
                )?;
            }
        }
        Ok(())
    }
}

impl Report for Retracted {
    fn write(&self, out: &mut dyn Write) -> Result {
        writeln!(out, "retracted  {}  {}", self.fact.id, self.fact.title)?;
        self.cited_by.iter().try_for_each(|id| writeln!(out, "  {id} cites it, and is now stale"))
    }
}

impl Report for Subsumed {
    fn write(&self, out: &mut dyn Write) -> Result {
        self.facts.iter().try_for_each(|one| fact(out, one, EXCERPT))
    }
}

impl Report for Reviewed {
    fn write(&self, out: &mut dyn Write) -> Result {
        for decision in &self.decided {
            let result = decision.result.as_ref().map(|id| format!(" as {id}")).unwrap_or_default();
            writeln!(out, "{}  {}{result}", decision.outcome, decision.facts.join(" "))?;
        }
        for question in self.pairs.iter().chain(&self.synthesis) {
            let (heading, facts) = match question {
                Question::Pair { facts, similarity } => (format!("pair, similarity {similarity}"), facts),
                Question::Cluster { facts } => ("cluster".to_owned(), facts),
                Question::Bridge { facts, shared } => (format!("bridge {}", shared.join(", ")), facts),
                Question::Promotion { .. } => continue,
            };
            writeln!(out, "{}", heading.trim_end())?;
            facts.iter().try_for_each(|one| brief(out, one))?;
        }
        if !self.pairs.is_empty() {
            writeln!(out, "for a pair: accede fact review (--same | --different | --contradicts) ID ID")?;
        }
        if !self.synthesis.is_empty() {
            writeln!(
                out,
                "for a cluster or a bridge: accede fact learn --title … --from ID --from ID… [--type hypothesis], or accede fact review --pass ID ID…"
            )?;
        }
        if self.pairs.is_empty() && self.synthesis.is_empty() {
            writeln!(out, "no question is open")?;
        }
        attention(out, &self.disputed, &self.problems)
    }
}

impl Report for Synced {
    fn write(&self, out: &mut dyn Write) -> Result {
        let outcome = match self.outcome {
            SyncOutcome::UpToDate => "nothing new in consensus",
            SyncOutcome::FastForward => "moved forward to consensus",
            SyncOutcome::Merged => "merged consensus",
            SyncOutcome::Replayed => "consensus was rewound: this machine's own facts were put on top of it",
        };
        writeln!(
            out,
            "{outcome}{}",
            if self.pushed { format!("; pushed {}", self.branch) } else { String::new() }
        )?;
        if self.pushed {
            writeln!(out, "  next: others see its facts after accede fact promote, or a pull request")?;
        }
        attention(out, &self.disputed, &self.problems)
    }
}

impl Report for Promoted {
    fn write(&self, out: &mut dyn Write) -> Result {
        if self.writers.is_empty() {
            writeln!(out, "nothing to promote")?;
        }
        for writer in &self.writers {
            match &writer.reason {
                Some(reason) => writeln!(out, "held      {}: {reason}", writer.writer)?,
                None => writeln!(
                    out,
                    "promoted  {}: {} changed, {} folded, {} disputed",
                    writer.writer,
                    count(writer.changed, "fact"),
                    writer.folded,
                    writer.disputed.len()
                )?,
            }
        }
        if self.dry_run {
            writeln!(out, "this was a dry run: consensus did not move")?;
        }
        Ok(())
    }
}

impl Report for Imported {
    fn write(&self, out: &mut dyn Write) -> Result {
        writeln!(
            out,
            "imported {}; {} merged, {} unchanged",
            count(self.imported, "fact"),
            self.merged,
            self.unchanged
        )?;
        attention(out, &[], &self.problems)
    }
}

impl Report for Status {
    fn write(&self, out: &mut dyn Write) -> Result {
        writeln!(out, "{} in {}", count(self.facts, "fact"), self.folder.display())?;
        writeln!(out, "  branch: {}\n  key: {}", self.branch, self.key)?;
        writeln!(
            out,
            "  sync: {}",
            if self.syncs_by_itself { "by itself" } else { "only by accede fact sync" }
        )?;
        self.sync_error.iter().try_for_each(|error| writeln!(out, "  the last sync failed: {error}"))?;
        writeln!(
            out,
            "  search: {}",
            if self.embeddings {
                "by words and by meaning"
            } else {
                "by words; accede fact embed adds meaning"
            }
        )?;
        attention(out, &self.disputed, &self.problems)
    }
}
