//! Review: shortlists, verdicts, merges and synthesis.

use accede_facts::{Answer, Learn, Origin, Question, Review, Subsume, Type, Verdict};

use crate::support::{Fleet, model, titled, verdict};

/// Model-labelled pairs of claims that are the same, or must stay apart.
fn pairs(relation: &str) -> Vec<[String; 2]> {
    let rows = include_str!("claim-pairs.jsonl")
        .lines()
        .map(|line| serde_json::from_str::<serde_json::Value>(line).unwrap());
    rows.filter(|row| row["relation"] == relation)
        .map(|row| ["a", "b"].map(|side| row[side].as_str().unwrap().to_owned()))
        .collect()
}

#[test]
fn k1_k2_claims_that_differ_in_one_word_are_both_kept_and_put_up_for_review() {
    for titles in [
        ["The default region is Oslo", "The default region is Lisbon"],
        ["Benchmarked with the 7b model", "Benchmarked with the 3b model"],
    ] {
        let fleet = Fleet::new();
        let machine = fleet.machine("one");
        machine.say("The office is closed on Fridays");
        let (first, second) = (machine.say(titles[0]), machine.tell(titled(titles[1])));
        assert!(matches!(&second.neighbours[..], [neighbour] if neighbour.fact.id == first.id));
        machine.promote_all();
        assert_eq!((machine.look_over(vec![]).pairs.len(), machine.titles().len()), (1, 3));
    }
}

#[test]
fn no_pair_that_must_stay_apart_merges_by_itself() {
    let fleet = Fleet::new();
    let machines =
        ["one", "two"].map(|name| fleet.machine_with(name, |settings| settings.model = Some(model())));
    let mut titles = Vec::new();
    for pair in pairs("apart") {
        for (machine, title) in machines.iter().zip(pair) {
            titles.push(machine.say(&title).title);
        }
    }
    machines[1].sync().unwrap();
    machines[0].promote_all();
    assert!(machines[0].look_over(vec![]).pairs.len() >= 12);
    titles.sort();
    assert_eq!((machines[0].titles(), titles.len()), (titles, 24));
}

#[test]
fn embeddings_shortlist_paraphrases() {
    let fleet = Fleet::new();
    let machine = fleet.machine_with("one", |settings| settings.model = Some(model()));
    let same = pairs("same");
    let firsts: Vec<String> = same.iter().map(|[first, _]| machine.say(first).id).collect();
    let shortlists = |([_, second], first): &(&[String; 2], &String)| {
        machine.tell(titled(second)).neighbours.iter().any(|neighbour| neighbour.fact.id == **first)
    };
    let shortlisted = same.iter().zip(&firsts).filter(shortlists).count();
    println!(
        "{shortlisted} of {} shortlisted, among {} pairs",
        same.len(),
        machine.look_over(vec![]).pairs.len()
    );
    assert!(same.len() == 12 && shortlisted >= 10, "{shortlisted}");
}

#[test]
fn a_contradiction_shows_on_both_facts_everywhere_until_it_is_settled() {
    let fleet = Fleet::new();
    let machine = fleet.machine("one");
    let (oslo, lisbon) =
        (machine.say("The default region is Oslo"), machine.say("The default region is Lisbon"));
    assert_eq!(machine.look_over(vec![verdict(&oslo, &lisbon, Verdict::Contradicts)]).disputed.len(), 2);
    machine.promote_all();
    let other = fleet.machine("two");
    assert!(other.get(&oslo.id).disputed && other.get(&lisbon.id).disputed);
    assert!(other.look_over(vec![]).pairs.is_empty(), "no pair is asked twice");
    other.take_back(&oslo);
    assert!(!other.get(&lisbon.id).disputed && other.status().unwrap().disputed.is_empty());
}

#[test]
fn a_judge_sees_the_most_similar_first_and_merges_each_fact_once_a_pass() {
    let fleet = Fleet::new();
    let machine = fleet.machine("one");
    for title in [
        "Failed uploads get three retries",
        "Failed uploads get three quick retries",
        "Uploads get retries daily",
        "Logs rotate at noon",
        "Logs rotate at noon sharp",
    ] {
        machine.say(title);
    }
    let mut asked = Vec::new();
    let mut judge = |question: &Question| {
        if let Question::Pair { similarity, .. } = question {
            asked.push(*similarity);
        }
        Ok(Answer { verdict: Some(Verdict::Same), ..Answer::default() })
    };
    let reviewed = machine.review(&machine.owner(), &Review::default(), Some(&mut judge)).unwrap();
    assert!(asked.len() == 2 && asked[0] > asked[1], "{asked:?}");
    assert_eq!((machine.titles().len(), reviewed.pairs.len()), (3, 1));
}

#[test]
fn a_merge_unites_and_can_be_undone() {
    let fleet = Fleet::new();
    let machine = fleet.machine("one");
    let first =
        Learn { domains: vec!["net".into()], confidence: Some(0.5), ..titled("The timeout is 30 seconds") };
    machine.learn(&machine.agent("second"), &first).unwrap();
    let kept = machine.tell(first).fact;
    let reworded = Learn {
        domains: vec!["api".into()],
        confidence: Some(0.9),
        refs: vec![kept.id.clone()],
        ..titled("Timeout: 30 seconds")
    };
    let gone = machine.learn(&machine.agent("third"), &reworded).unwrap().fact;
    let third = machine.say("The timeout is 30 seconds, always");
    let decided = machine
        .look_over(vec![verdict(&gone, &kept, Verdict::Same), verdict(&kept, &third, Verdict::Same)])
        .decided;
    assert_eq!([&*decided[0].outcome, &decided[1].outcome], ["merged", "deferred"]);
    let merged = machine.get(&kept.id);
    assert_eq!((merged.sources, merged.confidence, merged.domains.len(), merged.refs.len()), (3, 0.9, 2, 0));
    assert_eq!(
        machine.learn(&machine.agent("fourth"), &titled("Timeout: 30 seconds")).unwrap().fact.id,
        kept.id
    );

    machine
        .subsume(
            &machine.owner(),
            &Subsume { facts: vec![gone.id.clone()], undo: true, ..Subsume::default() },
        )
        .unwrap();
    let undone = machine.get(&kept.id);
    assert_eq!((undone.sources, undone.confidence, undone.domains), (3, 0.5, kept.domains));
    assert_eq!(machine.get(&gone.id).version, gone.version);
    assert!(
        machine
            .tell(titled("Timeout: 30 seconds"))
            .neighbours
            .iter()
            .all(|neighbour| neighbour.fact.id != kept.id)
    );
}

#[test]
fn clusters_and_bridges_give_facts_with_pinned_sources_and_weight() {
    let fleet = Fleet::new();
    let machine = fleet.machine("one");
    let titles = [
        "Checkout latency spikes after midnight backups start",
        "Checkout latency doubles whenever coupons validate slowly",
        "Checkout latency recovers once workers restart cleanly",
        "Replica disks fill during nightly archive jobs",
        "Replica disks throttle under heavy vacuum load",
        "Replica disks report errors following firmware upgrades",
    ];
    for (position, title) in titles.into_iter().enumerate() {
        let entities = if position % 3 == 0 { vec!["pg_dump".to_owned()] } else { vec![] };
        machine.tell(Learn { entities, confidence: Some(0.5), ..titled(title) });
    }
    let mut answers = 0;
    let mut judge = |question: &Question| {
        answers += 1;
        if let Question::Bridge { shared, .. } = question {
            assert_eq!(shared, &["pg_dump"]);
        }
        Ok(Answer { title: Some(format!("Conclusion{answers}")), ..Answer::default() })
    };
    let reviewed = machine.review(&machine.owner(), &Review::default(), Some(&mut judge)).unwrap();
    assert_eq!((reviewed.decided.len(), reviewed.synthesis.len()), (3, 0));
    let [distilled, _, guess] =
        [0, 1, 2].map(|position| machine.get(reviewed.decided[position].result.as_ref().unwrap()));
    assert_eq!(
        (distilled.origin, distilled.r#type, distilled.evidence_weight),
        (Origin::Distilled, Type::Synthesis, Some(0.6))
    );
    assert_eq!(
        (guess.origin, guess.r#type, guess.evidence_weight),
        (Origin::Discovered, Type::Hypothesis, Some(0.5))
    );
    // One leaf lies under both, and counts once: S = 4 × 0.5.
    let top = machine.tell(Learn { from: vec![distilled.id, guess.id], ..titled("Summit") }).fact;
    assert_eq!(top.evidence_weight, Some(0.6667));
}
