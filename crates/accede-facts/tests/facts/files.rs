//! Facts as files: edits by hand, imports, and the index as something derived.

use std::fs;

use accede_facts::{Dispute, Import, Learn, Recall, Update};

use crate::support::{Fleet, Machine, change, titled, write};

/// Once as a command that looks at every file, and once as a server that watches the folder.
fn both_ways(test: impl Fn(&Fleet, &Machine)) {
    for long_lived in [false, true] {
        let fleet = Fleet::new();
        test(&fleet, &fleet.machine_with("one", |settings| settings.long_lived = long_lived));
    }
}

#[test]
fn k4_the_next_recall_sees_an_edit_in_place_or_by_rename() {
    both_ways(|_, machine| {
        let fact = machine.say("The region is Oslo");
        let file = machine.file(&fact);
        let original = fs::read_to_string(&file).unwrap();
        for city in ["Rome", "Bern"] {
            write(&file, original.replace("Oslo", city));
            assert_eq!(machine.find(city)[0].id, fact.id);
        }
        let backup = file.with_extension("md~");
        fs::rename(&file, &backup).unwrap();
        assert_eq!(machine.titles(), ["The region is Bern"], "half way through a save, nothing is retracted");
        write(&file, original.replace("Oslo", "Lisbon"));
        fs::remove_file(backup).unwrap();
        assert_eq!(machine.titles(), ["The region is Lisbon"]);
        assert!(machine.find("Oslo").is_empty());
        let branch = machine.status().unwrap().branch;
        assert!(machine.git(&["show", &format!("{branch}:{}", fact.path)]).contains("Lisbon"));
    });
}

#[test]
fn files_can_be_added_moved_and_deleted() {
    both_ways(|_, machine| {
        let folder = machine.status().unwrap().folder;
        write(&folder.join("kb/ops/new/by-hand.md"), "# Written by hand\n");
        assert_eq!(machine.find("hand")[0].id, "by-hand");
        fs::rename(folder.join("kb/ops"), folder.join("kb/work")).unwrap();
        let moved = &machine.find("hand")[..];
        assert!(matches!(moved, [fact] if fact.topic == "work/new" && !fact.disputed), "{moved:?}");
        write(&folder.join("kb/work/new/by-hand.md"), "# Edited after the move\n");
        assert_eq!(machine.titles(), ["Edited after the move"]);
        fs::remove_file(folder.join("kb/work/new/by-hand.md")).unwrap();
        assert!(machine.titles().is_empty());
    });
}

#[test]
fn saving_with_other_line_endings_changes_nothing() {
    both_ways(|_, machine| {
        let fact = machine.say("The region is Oslo");
        let (file, head) = (machine.file(&fact), machine.status().unwrap().head);
        write(&file, format!("\u{feff}{}", fs::read_to_string(&file).unwrap().replace('\n', "\r\n")));
        assert_eq!(machine.status().unwrap().head, head);
        machine.retitle(&fact, "The region is Rome");
        assert_eq!(machine.titles(), ["The region is Rome"]);
        assert!(fs::read_to_string(&file).unwrap().contains("Rome"));
    });
}

#[test]
fn a_broken_file_is_named_and_left_alone_until_it_is_mended() {
    both_ways(|fleet, machine| {
        let fact = machine.say("The region is Oslo");
        machine.promote_all();
        let file = machine.file(&fact);
        let edited = fs::read_to_string(&file).unwrap().replace("Oslo", "Rome");
        let broken = edited.replace("confidence: 0.7", "confidence: [");
        write(&file, &broken);
        let recalled = machine.recall(&Recall::default()).unwrap();
        assert_eq!(
            (&*recalled.facts[0].title, &*recalled.problems[0].file),
            ("The region is Oslo", file.to_str().unwrap())
        );
        assert_eq!(
            machine.edit(Update { confidence: Some(0.1), ..change(&fact) }).unwrap_err().code,
            "bad-fact"
        );

        let other = fleet.machine("two");
        other.retitle(&fact, "The region is Bern");
        other.promote_all();
        machine.sync().unwrap();
        assert_eq!(fs::read_to_string(&file).unwrap(), broken);

        write(&file, edited);
        let recalled = machine.recall(&Recall::default()).unwrap();
        assert!(recalled.problems.is_empty());
        assert_eq!(recalled.facts[0].title, "The region is Rome");
        assert!(
            matches!(&recalled.facts[0].disputes[..], [Dispute::Text { title, .. }] if title.contains("Bern"))
        );
    });
}

#[test]
fn losing_the_folder_or_the_index_loses_nothing() {
    both_ways(|fleet, machine| {
        let fact = machine.say("The region is Oslo");
        let file = machine.file(&fact);
        fs::remove_dir_all(machine.status().unwrap().folder).unwrap();
        assert_eq!(machine.titles(), ["The region is Oslo"]);

        write(&file, fs::read_to_string(&file).unwrap().replace("Oslo", "Rome"));
        machine.settings.delete_index().unwrap();
        assert!(!machine.serves(&machine.settings));
        write(
            &machine.settings.state.join("index.db"),
            "this is no database, and it is long enough to be taken for one",
        );
        assert_eq!(fleet.machine("one").titles(), ["The region is Rome"]);
    });
}

#[test]
fn a_write_that_reached_git_alone_is_finished_by_the_next_call() {
    let fleet = Fleet::new();
    let machine = fleet.machine("one");
    let first = machine.say("First");
    let before = machine.status().unwrap();
    machine.retitle(&first, "First, changed");
    let second = machine.say("Second");
    let after = machine.status().unwrap().head;
    machine.git(&["branch", "-f", &before.branch, &before.head]);
    assert_eq!(machine.titles(), ["First"]);
    machine.git(&["branch", "-f", &before.branch, &after]);
    assert_eq!(machine.titles(), ["First, changed", "Second"]);
    assert!(machine.file(&second).exists());
    assert_eq!(machine.status().unwrap().head, after);
}

#[test]
fn k5_a_note_with_front_matter_keeps_one_block_and_its_keys() {
    let fleet = Fleet::new();
    let machine = fleet.machine("one");
    let note = "---\ntitle: Coffee\ntype: note\ntags:\n  - drinks # hot ones\npermalink: coffee\n---\n\nBrew at 94 degrees.\n";
    write(
        &machine.checkout.join("notes/Kitchen/coffee.md"),
        format!("\u{feff}{}", note.replace('\n', "\r\n")),
    );
    write(&machine.checkout.join("notes/broken.md"), "---\ntags: [\n---\n# Broken\n");
    let import = || machine.import(&machine.owner(), &Import { path: "notes".into(), topic: None }).unwrap();
    let (first, second) = (import(), import());
    assert_eq!((first.imported, second.imported, second.merged, second.unchanged), (1, 0, 0, 1));
    assert!(matches!(&first.problems[..], [problem] if problem.file.ends_with("broken.md")));

    let learned = machine.tell(Learn { body: note.replace("94", "96"), ..titled("Tea") }).fact;
    let imported = machine.find("Coffee").remove(0);
    assert_eq!(
        (&*imported.title, &*imported.body, &*imported.topic),
        ("Coffee", "Brew at 94 degrees.", "notes/kitchen")
    );
    for fact in [imported, learned] {
        machine.edit(Update { confidence: Some(0.9), ..change(&fact) }).unwrap();
        let text = fs::read_to_string(machine.file(&fact)).unwrap();
        assert_eq!(text.lines().filter(|line| *line == "---").count(), 2, "{text}");
        assert!(
            text.contains("imported_type: note\npermalink: coffee\ntags:\n  - drinks # hot ones\n"),
            "{text}"
        );
    }
}

#[test]
fn a_knomit_repository_is_imported_as_it_is() {
    let fleet = Fleet::new();
    let machine = fleet.machine("one");
    let root = fleet.folder.path().join("theirs");
    let leaf = "---\ntype: pattern\ndomain: [a]\nconfidence: 0.8\nsources: 3\nentities: []\nrefs: ['https://example.com']\n---\n# Leaf\n\nText.\n";
    let cites = "refs: ['kb://0123456789ab/kb/a/b/11111111.md', kb/a/b/gone.md, kb/a/c/22222222.md]";
    write(&root.join("kb/a/b/11111111.md"), leaf);
    write(&root.join("kb/a/c/22222222.md"), format!("---\n{cites}\n---\n# Top\n"));
    write(&root.join(".knomit/ontology.yaml"), "topics: {a: {}}\n");
    write(&root.join(".knomit/jobs/state.md"), "# No fact\n");
    write(&root.join("README.md"), "# No fact\n");
    assert_eq!(machine.import(&machine.owner(), &Import { path: root, topic: None }).unwrap().imported, 2);
    let (found, top) = (machine.get("11111111"), machine.get("22222222"));
    assert_eq!(
        (fs::read_to_string(machine.file(&found)).unwrap().as_str(), found.sources, top.stale),
        (leaf, 3, false)
    );

    machine.retitle(&found, "Leaf, rewritten");
    assert!(machine.edit(Update { confidence: Some(0.2), ..change(&top) }).unwrap().stale);
    let provenance = machine.explain(&accede_facts::Explain { id: top.id }).unwrap().provenance;
    let seen: Vec<_> = provenance.iter().map(|cited| format!("{} {:?}", cited.depth, cited.state)).collect();
    assert_eq!(seen, ["1 Missing", "1 Superseded", "2 Outside"]);
    assert_eq!(provenance[1].fact.as_ref().unwrap().title, "Leaf");
}

#[test]
fn a_deleted_branch_comes_back() {
    let fleet = Fleet::new();
    let machine = fleet.machine("one");
    machine.say("Never synced");
    machine.git(&["branch", "-D", &machine.git(&["branch", "--format=%(refname:short)"])]);
    assert_eq!(machine.titles(), ["Never synced"]);
}
