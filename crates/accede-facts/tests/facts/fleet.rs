//! Several machines: sync and promotion.

use std::collections::BTreeSet;

use accede_core::policy::PromotedBy;
use accede_facts::{
    Answer, Dispute, FactView, Learn, Promote, PromotionState, Question, Subsume, SyncOutcome, Update,
};
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::support::{Fleet, Machine, change, git, titled, write};

const CONSENSUS: &str = "accede-facts/main";

/// Two machines that agree on one fact.
fn agreed(fleet: &Fleet) -> (Machine, Machine, FactView) {
    let one = fleet.machine("one");
    let fact = one.say("The region is Oslo");
    one.promote_all();
    (one, fleet.machine("two"), fact)
}

fn texts(fact: &FactView) -> Vec<String> {
    let others = fact.disputes.iter().filter_map(|dispute| match dispute {
        Dispute::Text { title, .. } => Some(title.clone()),
        _ => None,
    });
    [fact.title.clone()].into_iter().chain(others).collect()
}

#[test]
fn ten_clones_that_write_offline_and_sync_in_random_order_converge() {
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[8; 32]);
    let fleet = Fleet::new();
    let (_, _, contested) = agreed(&fleet);
    let machines: Vec<Machine> = (0..10).map(|number| fleet.machine(&format!("clone-{number}"))).collect();
    let mut claims = BTreeSet::new();
    for (number, machine) in machines.iter().enumerate() {
        claims.insert(machine.retitle(&contested, &format!("The region is city{number}")).title);
        machine.tell(Learn { topic: Some(format!("topic-{}", number % 3)), ..titled("Everyone knows this") });
    }
    for step in 0..40 {
        let machine = &machines[random.random_range(0..machines.len())];
        match random.random_range(0..10) {
            0..4 => drop(claims.insert(machine.say(&format!("Claim number{step}")).title)),
            4 => drop(
                machine
                    .edit(Update { confidence: Some(random.random()), ..change(&machine.get(&contested.id)) })
                    .unwrap(),
            ),
            5..9 => drop(machine.sync().unwrap()),
            _ => drop(machine.promote_all()),
        }
    }
    machines.iter().for_each(|machine| drop(machine.sync().unwrap()));
    let promoted = machines[0].promote_all();
    assert!(promoted.writers.iter().all(|writer| writer.state == PromotionState::Promoted), "{promoted:?}");
    for machine in &machines {
        let head = machine.sync().unwrap().head;
        assert_eq!(machine.git(&["diff", &head, &promoted.consensus]), "");
        for claim in &claims {
            assert!(texts(&machine.find(claim)[0]).contains(claim), "{claim}");
        }
        assert!(matches!(&machine.find("everyone")[..], [fact] if fact.sources == 10 && !fact.disputed));
    }
    git(&fleet.remote, &["fsck", "--strict"]);
}

#[test]
fn sync_does_nothing_fast_forwards_or_merges_once_and_never_pushes_consensus() {
    let fleet = Fleet::new();
    let (one, two) = (fleet.machine("one"), fleet.machine("two"));
    one.say("First");
    let first = one.sync().unwrap();
    assert_eq!(git(&fleet.remote, &["branch", "--format=%(refname:short)"]), first.branch);
    let again = one.sync().unwrap();
    assert_eq!((again.outcome, again.pushed, &again.head), (SyncOutcome::UpToDate, false, &first.head));

    let consensus = two.promote_all().consensus;
    let forward = one.sync().unwrap();
    assert_eq!((forward.outcome, &forward.head), (SyncOutcome::FastForward, &consensus));

    one.say("Second");
    let local = one.status().unwrap().head;
    two.say("Third");
    let consensus = two.promote_all().consensus;
    let merged = one.sync().unwrap();
    assert_eq!(one.git(&["log", "-1", "--format=%P", &merged.head]), format!("{local} {consensus}"));
    assert_eq!(git(&fleet.remote, &["rev-parse", CONSENSUS]), *consensus);
    assert_eq!(one.titles(), ["First", "Second", "Third"]);
}

#[test]
fn fields_merge_and_a_clashing_text_becomes_a_dispute_behind_the_local_one() {
    let fleet = Fleet::new();
    let (one, two, fact) = agreed(&fleet);
    one.edit(Update { confidence: Some(0.4), domains: Some(vec!["ops".into()]), ..change(&fact) }).unwrap();
    two.edit(Update {
        title: Some("The region is Rome".into()),
        domains: Some(vec!["eu".into()]),
        ..change(&fact)
    })
    .unwrap();
    one.promote_all();
    two.sync().unwrap();
    let merged = two.get(&fact.id);
    assert_eq!(
        (&*merged.title, merged.confidence, merged.domains.len(), merged.disputed),
        ("The region is Rome", 0.4, 2, false)
    );

    let own = Promote { writers: vec![one.status().unwrap().writer], ..Promote::default() };
    one.retitle(&fact, "The region is Bern");
    one.promote(&one.owner(), &own, None).unwrap();
    assert_eq!(two.sync().unwrap().disputed, [&*fact.id]);
    assert_eq!(texts(&two.get(&fact.id)), ["The region is Rome", "The region is Bern"]);

    let held = one.promote(&one.agent("librarian"), &Promote::default(), None).unwrap().writers;
    assert!(
        matches!(&held[..], [writer] if writer.state == PromotionState::Held && writer.disputed == [&*fact.id])
    );
    let settle =
        Update { title: Some("The region is Bern".into()), settle: true, ..change(&two.get(&fact.id)) };
    assert_eq!(two.edit(settle).unwrap().sources, 2);
    two.sync().unwrap();
    one.promote(&one.agent("librarian"), &Promote::default(), None).unwrap();
    assert!(matches!(&one.find("")[..], [fact] if fact.sources == 2 && !fact.disputed));
}

#[test]
fn k6_a_retraction_and_an_edit_are_both_kept() {
    for retraction_first in [true, false] {
        let fleet = Fleet::new();
        let (one, two, fact) = agreed(&fleet);
        one.take_back(&fact);
        two.retitle(&fact, "The region is Rome");
        let (first, second) = if retraction_first { (&one, &two) } else { (&two, &one) };
        first.promote_all();
        second.promote_all();
        first.sync().unwrap();
        for machine in [&one, &two] {
            let fact = machine.get(&fact.id);
            assert_eq!(fact.title, "The region is Rome");
            assert!(
                matches!(&fact.disputes[..], [Dispute::Retired { message }] if message.contains("it was wrong"))
            );
        }
        assert!(!two.edit(Update { settle: true, ..change(&two.get(&fact.id)) }).unwrap().disputed);
    }
}

#[test]
fn merges_in_opposite_directions_lose_no_fact() {
    let fleet = Fleet::new();
    let (one, two, fact) = agreed(&fleet);
    let other = one.say("Oslo is the region");
    one.promote_all();
    two.sync().unwrap();
    for (machine, gone, kept) in [(&one, &fact, &other), (&two, &other, &fact)] {
        let request =
            Subsume { facts: vec![gone.id.clone()], into: Some(kept.id.clone()), ..Subsume::default() };
        machine.subsume(&machine.owner(), &request).unwrap();
        machine.promote_all();
    }
    assert_eq!(two.status().unwrap().disputed.len(), 2);
}

#[test]
fn a_rewound_consensus_takes_away_others_facts_and_keeps_ones_own() {
    let fleet = Fleet::new();
    let (one, two, _) = agreed(&fleet);
    let early = git(&fleet.remote, &["rev-parse", CONSENSUS]);
    one.say("Purged");
    two.say("Mine, promoted");
    two.sync().unwrap();
    one.promote_all();
    two.sync().unwrap();
    two.say("Mine, new");
    git(&fleet.remote, &["branch", "-f", CONSENSUS, &early]);
    let synced = two.sync().unwrap();
    assert_eq!(
        (synced.outcome, two.git(&["log", "-1", "--format=%P", &synced.head])),
        (SyncOutcome::Replayed, early)
    );
    assert_eq!(two.titles(), ["Mine, new", "Mine, promoted", "The region is Oslo"]);
    assert_eq!(git(&fleet.remote, &["rev-parse", &synced.branch]), *synced.head);
    assert_eq!(two.sync().unwrap().outcome, SyncOutcome::UpToDate);
}

#[test]
fn a_person_can_merge_or_squash_a_branch_with_plain_git() {
    for how in ["--no-ff", "--squash"] {
        let fleet = Fleet::new();
        let (one, two, _) = agreed(&fleet);
        let (edited, retracted) = (two.say("The pool has 4 threads"), two.say("A mistake"));
        let branch = two.sync().unwrap().branch;
        one.git(&["fetch", "-q"]);
        one.git(&["checkout", "-q", CONSENSUS]);
        one.git(&["merge", "-q", "--no-commit", how, &format!("origin/{branch}")]);
        one.git(&["commit", "-qm", "Merge a pull request"]);
        one.git(&["push", "-q", "origin", CONSENSUS]);
        two.retitle(&edited, "The pool has 8 threads");
        two.take_back(&retracted);
        assert!(two.sync().unwrap().disputed.is_empty());
        assert_eq!(two.titles(), ["The pool has 8 threads", "The region is Oslo"]);
        one.sync().unwrap();
        assert_eq!(one.titles().len(), 3);
    }
}

#[test]
fn promotion_holds_what_the_branch_s_own_key_did_not_sign() {
    let fleet = Fleet::new();
    let (one, two, _) = agreed(&fleet);
    two.say("Signed");
    let synced = two.sync().unwrap();
    let commit = two.git(&["cat-file", "commit", &synced.head]);
    write(&two.checkout.join("altered"), commit.replace("learn: Signed", "learn: Altered") + "\n");
    let altered = two.git(&["hash-object", "-w", "-t", "commit", "altered"]);
    let unsigned =
        two.git(&["commit-tree", "-p", &synced.head, "-m", "unsigned", &format!("{}^{{tree}}", synced.head)]);
    let borrowed = "accede-facts/agent/other-000000000000";
    for (commit, branch, why) in [
        (&*altered, &*synced.branch, "bad signature"),
        (&unsigned, &synced.branch, "no SSH signature"),
        (&synced.head, borrowed, "another key"),
    ] {
        two.git(&["push", "-qf", "origin", &format!("{commit}:refs/heads/{branch}")]);
        let writers = one.promote_all().writers;
        assert!(
            writers.iter().any(|writer| writer.reason.as_ref().is_some_and(|reason| reason.contains(why))),
            "{writers:?}"
        );
        assert_eq!(one.titles().len(), 1);
    }
    let trust = Promote { writers: vec!["other-000000000000".into()], trust: true, ..Promote::default() };
    assert_eq!(one.promote(&one.agent("agent"), &trust, None).unwrap_err().code, "owner-only");
    one.promote(&one.owner(), &trust, None).unwrap();
    assert_eq!(one.titles().len(), 2);
}

#[test]
fn the_policy_says_who_promotes() {
    let fleet = Fleet::new();
    let (one, two, _) = agreed(&fleet);
    two.say("New");
    two.sync().unwrap();
    let by = |promote| fleet.machine_with("one", |settings| settings.promote = promote);
    assert_eq!(
        by(PromotedBy::Person).promote(&one.agent("agent"), &Promote::default(), None).unwrap_err().code,
        "owner-only"
    );
    let listed = fleet.machine_with("one", |settings| settings.signers = vec![one.status().unwrap().key]);
    assert_eq!(listed.promote_all().writers[0].state, PromotionState::Held);
    one.promote(&one.owner(), &Promote { dry_run: true, ..Promote::default() }, None).unwrap();
    for (accept, facts) in [(false, 1), (true, 2)] {
        let mut judge = |question: &Question| {
            assert!(matches!(question, Question::Promotion { changed, .. } if changed[0].title == "New"));
            Ok(Answer { accept, ..Answer::default() })
        };
        by(PromotedBy::Judge).promote(&one.agent("agent"), &Promote::default(), Some(&mut judge)).unwrap();
        assert_eq!(one.titles().len(), facts);
    }
}

#[test]
fn a_separate_repository_has_knomit_s_branches_and_a_newer_format_is_refused() {
    let fleet = Fleet::new();
    let theirs = fleet.machine("theirs");
    theirs.commit("kb/a/b/11111111.md", "---\ntype: pattern\n---\n# Theirs\n");
    theirs.commit("kb/a/b/broken.md", "---\ntype: [\n---\n");
    theirs.git(&["push", "-q", "origin", "HEAD:main"]);
    let machine =
        fleet.machine_with("one", |settings| settings.repository = Some(fleet.remote.display().to_string()));
    machine.say("Ours, written offline");
    machine.promote_all();
    let status = machine.status().unwrap();
    assert_eq!((status.facts, status.problems.len()), (2, 1));
    assert_eq!(
        git(&fleet.remote, &["branch", "--format=%(refname:short)"]),
        format!("agent/{}\nmain", status.writer)
    );
    assert_eq!(git(&fleet.remote, &["show", "main:kb/a/b/broken.md"]), "---\ntype: [\n---");

    theirs.git(&["pull", "-q", "origin", "main"]);
    theirs.commit(".accede/format", "2\n");
    theirs.git(&["push", "-q", "origin", "HEAD:main"]);
    assert_eq!(machine.sync().unwrap_err().code, "newer-format");
    assert_eq!(machine.titles().len(), 2);
}

#[test]
fn nothing_leaves_until_the_facts_are_shared_and_a_failed_sync_costs_no_write() {
    let fleet = Fleet::new();
    let machine = fleet.machine("one");
    machine.say("First");
    assert!(!machine.wants_sync(true).unwrap());
    std::fs::remove_dir_all(&fleet.remote).unwrap();
    assert_eq!(machine.sync().unwrap_err().code, "sync-failed");
    machine.say("Second");
    assert!(machine.wants_sync(true).unwrap() && !machine.wants_sync(false).unwrap());
    assert!(machine.status().unwrap().sync_error.is_some());
}
