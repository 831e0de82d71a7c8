//! The operations on facts. Most requests and all responses are those of `accede-facts`.

use std::path::PathBuf;

use accede_core::Result;
use accede_engine::Progress;
use accede_facts::{
    Answer, Explanation, FactView, Imported, Judge, Learned, Promoted, PromotionState, Recalled, Retracted,
    Review, Reviewed, Status, Subsumed, Synced, Verdict,
};
pub use accede_facts::{Explain, Import, Learn, Promote, Recall, Retract, Subsume, Update};

use super::{input, operation, request};
use crate::Caller;
use crate::facts::judge::CommandJudge;
use crate::facts::{self, model};

operation!(Learn, "fact learn", Write, Learned, |request, caller| {
    facts::write(caller, |facts, writer| facts.learn(writer, request))
});
operation!(Recall, "fact recall", Read, Recalled, |request, caller| {
    facts::read(&caller.engine, |facts| facts.recall(request))
});
operation!(Explain, "fact explain", Read, Explanation, |request, caller| {
    facts::read(&caller.engine, |facts| facts.explain(request))
});
operation!(Update, "fact update", Write, FactView, |request, caller| {
    facts::write(caller, |facts, writer| facts.update(writer, request))
});
operation!(Retract, "fact retract", Write, Retracted, |request, caller| {
    facts::write(caller, |facts, writer| facts.retract(writer, request))
});
operation!(Subsume, "fact subsume", Write, Subsumed, |request, caller| {
    facts::write(caller, |facts, writer| facts.subsume(writer, request))
});
operation!(Import, "fact import", Write, Imported, |request, caller| {
    facts::write(caller, |facts, writer| facts.import(writer, request).inspect(|_| embed(caller, facts)))
}, refused: |imported: &Imported| !imported.problems.is_empty());
operation!(Promote, "fact promote", Write, Promoted, |request, caller| {
    facts::write(caller, |facts, writer| facts.promote(writer, request, Some(&mut CommandJudge(&caller.engine))))
}, refused: |promoted: &Promoted| promoted.writers.iter().any(|writer| writer.state == PromotionState::Held));

request! {
    /// Judge similar facts, and get the questions that are still open.
    pub struct FactReview {
        /// Two facts that make one claim: they are merged, and the better-supported text stays
        #[arg(long, num_args = 2, value_names = ["ID", "ID"])]
        #[serde(default)]
        pub same: Vec<String>,
        /// Two facts that make different claims
        #[arg(long, num_args = 2, value_names = ["ID", "ID"])]
        #[serde(default)]
        pub different: Vec<String>,
        /// Two facts that cannot both hold: both are marked as disputed
        #[arg(long, num_args = 2, value_names = ["ID", "ID"])]
        #[serde(default)]
        pub contradicts: Vec<String>,
        /// The facts of a cluster or a bridge from which nothing follows
        #[arg(long, num_args = 2.., value_name = "ID")]
        #[serde(default)]
        pub pass: Vec<String>,
        /// Why
        #[arg(long)]
        pub reason: Option<String>,
        /// Answers of any sort, each a JSON object
        #[arg(long = "answer", value_name = "JSON", value_parser = answer)]
        #[serde(default)]
        pub answers: Vec<Answer>,
        /// Let the policy's judge answer the open questions
        #[arg(long)]
        #[serde(default)]
        pub judge: bool,
        /// How many questions of each sort at most; 10 if left out
        #[arg(long)]
        pub limit: Option<usize>,
    }
}

fn answer(text: &str) -> Result<Answer> {
    serde_json::from_value(input::json(text)?).map_err(|cause| accede_core::Error::input("bad-answer", cause))
}

operation!(FactReview, "fact review", Write, Reviewed, |request, caller| {
    let about = |facts: &[String], verdict| Answer {
        facts: facts.to_vec(),
        verdict,
        reason: request.reason.clone().unwrap_or_default(),
        ..Answer::default()
    };
    let mut answers = request.answers.clone();
    let pairs = [
        (&request.different, Verdict::Different),
        (&request.contradicts, Verdict::Contradicts),
        (&request.same, Verdict::Same),
    ];
    for (ids, verdict) in pairs {
        answers.extend(ids.chunks(2).map(|pair| about(pair, Some(verdict))));
    }
    answers.extend((!request.pass.is_empty()).then(|| about(&request.pass, None)));
    let mut judge = CommandJudge(&caller.engine);
    let judge = request.judge.then_some(&mut judge as &mut dyn Judge);
    facts::write(caller, |facts, writer| {
        facts.review(writer, &Review { answers, limit: request.limit }, judge)
    })
});

request! {
    /// Take in consensus, and push this machine's facts. Once shared, they sync by themselves.
    pub struct FactSync {}
}

operation!(FactSync, "fact sync", Write, Synced, |_, caller| {
    facts::with(&caller.engine, |facts| facts.sync().inspect(|_| embed(caller, facts)))
});

request! {
    /// Show where the facts are, and what needs attention.
    pub struct FactStatus {}
}

operation!(FactStatus, "fact status", Read, Status, |_, caller| facts::read(&caller.engine, |facts| facts
    .status()));

request! {
    /// Fetch the embedding model (all-MiniLM-L6-v2, 23 MB), so that facts are also found by meaning.
    pub struct FactEmbed {
        /// Copy it from this folder, which holds tokenizer.json and onnx/model_quantized.onnx, instead of from Hugging Face
        #[arg(long, value_name = "FOLDER")]
        pub from: Option<PathBuf>,
    }
}

operation!(FactEmbed, "fact embed", Write, Status, |request, caller| {
    caller.engine.report(Progress::Step("fetching the model"));
    model::install(request.from.as_ref().map(|from| caller.directory.join(from)).as_deref())?;
    caller.engine.report(Progress::Step("embedding the facts"));
    facts::read(&caller.engine, |facts| facts.embed().and_then(|_| facts.status()))
});

request! {
    /// Make the index of facts anew from git.
    pub struct FactReindex {}
}

operation!(FactReindex, "fact reindex", Write, Status, |_, caller| {
    facts::settings(&caller.engine)?.delete_index()?;
    facts::with(&caller.engine, |facts| facts.status().inspect(|_| embed(caller, facts)))
});

request! {
    /// Wait until a sync of the facts is due, and make it. accede starts this by itself.
    pub struct FactAutosync {}
}

operation!(FactAutosync, "fact autosync", Write, Status, |_, caller| {
    // With no terminal, ssh fails rather than wait for a passphrase, and Ctrl-C in the caller's does not reach it.
    let _ = rustix::process::setsid();
    facts::with(&caller.engine, |facts| facts.sync_when_due().and_then(|()| facts.status()))
});

/// Embeds facts that have just arrived. They are safe by now, so a failure is only noted.
fn embed(caller: &Caller, facts: &accede_facts::Facts) {
    caller.engine.report(Progress::Step("indexing the facts"));
    if let Err(error) = facts.embed() {
        caller.note(&error.message);
    }
}
