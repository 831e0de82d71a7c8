//! References, staleness and explanations.

use accede_facts::{CitedState, Explain, Learn, Recall, Subsume, Update};

use crate::support::{Fleet, change, titled, write};

fn citing(reference: &str) -> Learn {
    Learn { refs: vec![reference.to_owned()], ..titled(&format!("About {reference}")) }
}

#[test]
fn a_fact_goes_stale_when_the_trunk_changes_what_it_cites() {
    let fleet = Fleet::new();
    let machine = fleet.machine("one");
    machine.commit("src/app.py", "import os\nTIMEOUT = 30\nRETRIES = 3\n");
    let [file, line, folder] =
        ["src/app.py", "./src/app.py:2", "src"].map(|name| machine.tell(citing(name)).fact);
    let stale = || [&file, &line, &folder].map(|fact| machine.get(&fact.id).stale);
    machine.commit("README.md", "");
    assert_eq!(stale(), [false, false, false]);
    machine.commit("src/app.py", "import os\nimport sys\nTIMEOUT = 30\nRETRIES = 4\n");
    assert_eq!(stale(), [true, false, true]);
    assert_eq!(machine.outdated(&line.id, Some(&line.version), None).unwrap(), None);
    machine.commit("src/app.py", "import os\nTIMEOUT = 300\n");
    assert_eq!(machine.get(&line.id).stale_because, ["src/app.py#L2-L2 has changed"]);
    assert!(machine.outdated(&line.id, Some(&line.version), None).unwrap().is_some());

    assert!(!machine.edit(Update { confirm: true, ..change(&file) }).unwrap().stale);
    let request = Recall { cites: Some("src/app.py".into()), stale: true, ..Recall::default() };
    assert_eq!(
        machine.recall(&request).unwrap().facts.iter().map(|fact| &fact.id).collect::<Vec<_>>(),
        [&line.id]
    );
    assert_eq!(
        machine.learn(&machine.owner(), &citing("src/app.py#L7-L9")).unwrap_err().code,
        "bad-reference"
    );
}

#[test]
fn a_fact_about_unlanded_code_is_fresh_until_that_code_changes() {
    let fleet = Fleet::new();
    let machine = fleet.machine("one");
    machine.commit("app.py", "TIMEOUT = 30\n");
    write(&machine.checkout.join("app.py"), "TIMEOUT = 60\n");
    let fact = machine.tell(citing("app.py")).fact;
    assert!(!fact.stale);
    machine.commit("app.py", "TIMEOUT = 60\n");
    assert!(!machine.get(&fact.id).stale);
    machine.commit("app.py", "TIMEOUT = 30\n");
    assert!(machine.get(&fact.id).stale, "it landed and was reverted");
}

#[test]
fn explain_walks_the_pinned_versions_and_shows_what_became_of_them() {
    let fleet = Fleet::new();
    let machine = fleet.machine("one");
    let [rewritten, retracted, merged, confirmed] =
        ["Rewritten", "Retracted", "Merged", "Confirmed"].map(|title| machine.say(title));
    let from = |facts: &[&accede_facts::FactView], title| {
        machine.tell(Learn { from: facts.iter().map(|fact| fact.id.clone()).collect(), ..titled(title) }).fact
    };
    let (middle, steady) =
        (from(&[&rewritten, &retracted], "Middle"), from(&[&merged, &confirmed], "Steady"));
    let top = from(&[&middle, &steady], "Top");
    machine.retitle(&rewritten, "Something else");
    machine.take_back(&retracted);
    machine.learn(&machine.agent("other"), &titled("Confirmed")).unwrap();
    let into = Some(machine.say("Merged, in other words").id);
    machine
        .subsume(&machine.owner(), &Subsume { facts: vec![merged.id], into, ..Subsume::default() })
        .unwrap();

    let explain = |id: &str| machine.explain(&Explain { id: id.to_owned() }).unwrap();
    let mut seen: Vec<_> = explain(&top.id[..6])
        .provenance
        .into_iter()
        .map(|cited| (cited.fact.unwrap().title, cited.depth, cited.state))
        .collect();
    seen.sort_by(|one, other| one.0.cmp(&other.0));
    let expected = [
        ("Confirmed", 2, CitedState::Current),
        ("Merged", 2, CitedState::Superseded),
        ("Middle", 1, CitedState::Current),
        ("Retracted", 2, CitedState::Retracted),
        ("Rewritten", 2, CitedState::Superseded),
        ("Steady", 1, CitedState::Current),
    ];
    assert_eq!(seen, expected.map(|(title, depth, state)| (title.to_owned(), depth, state)));
    assert_eq!((machine.get(&middle.id).stale_because.len(), machine.get(&steady.id).stale), (2, false));

    let gone = explain(&retracted.id);
    assert!(gone.retired.unwrap().ends_with("it was wrong"));
    assert_eq!((gone.history.len(), gone.cited_by), (2, vec![middle.id]));
    assert_eq!(machine.outdated(&confirmed.id, Some(&confirmed.version), None).unwrap(), None);
    for fact in [rewritten, retracted] {
        assert!(machine.outdated(&fact.id, Some(&fact.version), None).unwrap().is_some());
    }
}
