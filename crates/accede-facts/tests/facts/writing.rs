//! Learning, updating and retracting on one machine.

use accede_core::ErrorKind;
use accede_facts::{Caller, Facts, Learn, Outcome, Settings, Update};

use crate::support::{Fleet, change, git, titled, write};

#[test]
fn k3_one_sentence_from_many_at_once_is_one_fact_and_a_retry_is_no_source() {
    let fleet = Fleet::new();
    let machine = fleet.machine("one");
    std::thread::scope(|scope| {
        for number in 0..8 {
            let fleet = &fleet;
            scope.spawn(move || {
                let machine = fleet.machine("one");
                let agent = machine.agent(&format!("agent-{number}"));
                machine.learn(&agent, &titled("The cache is cold on Mondays.")).unwrap();
                machine.learn(&agent, &titled(&format!("Worker {number} is alive"))).unwrap();
                let retry = machine.learn(&agent, &titled("the cache is  cold on Mondays")).unwrap();
                assert_eq!(retry.outcome, Outcome::Unchanged);
            });
        }
    });
    let found = machine.find("cache");
    assert_eq!((found.len(), found[0].sources, machine.titles().len()), (1, 8, 9));
    machine.git(&["fsck", "--strict"]);
}

#[test]
fn two_sessions_of_one_agent_are_two_sources() {
    let fleet = Fleet::new();
    let machine = fleet.machine("one");
    for session in ["first", "second", "first"] {
        let mut agent = machine.agent("claude");
        agent.actor.session = Some(session.to_owned());
        machine.learn(&agent, &titled("Tests need a database")).unwrap();
    }
    assert_eq!(machine.find("database")[0].sources, 2);
}

#[test]
fn git_accepts_the_signature_and_the_author_names_writer_and_operation() {
    for format in ["sha1", "sha256"] {
        let fleet = Fleet::new();
        git(fleet.folder.path(), &["init", "-q", &format!("--object-format={format}"), "one"]);
        let machine = fleet.machine("one");
        machine.say("Tests need a database");
        let status = machine.status().unwrap();
        let key = ssh_key::PrivateKey::read_openssh_file(machine.settings.state.join("key")).unwrap();
        let signers = fleet.folder.path().join("signers");
        write(&signers, format!("writer {}\n", key.public_key().to_openssh().unwrap()));
        let setting = format!("gpg.ssh.allowedSignersFile={}", signers.display());
        let shown = machine.git(&["-c", &setting, "log", "-1", "--format=%G? %GF %ae %s", &status.branch]);
        assert_eq!(
            shown,
            format!("G {} {}+learn@accede.invalid learn: Tests need a database", status.key, status.writer)
        );
        assert_eq!(machine.git(&["status", "--porcelain"]), "");
        machine.git(&["fsck", "--strict"]);
    }
}

#[test]
fn an_update_needs_the_current_version() {
    let fleet = Fleet::new();
    let machine = fleet.machine("one");
    let read = machine.say("The pool has 4 threads");
    machine.learn(&machine.agent("other"), &titled("The pool has 4 threads")).unwrap();
    let late =
        machine.edit(Update { title: Some("The pool has 6 threads".into()), ..change(&read) }).unwrap_err();
    assert_eq!((late.kind, &*late.code), (ErrorKind::Refused, "fact-changed"));
    assert_eq!(machine.edit(Update { version: None, ..change(&read) }).unwrap_err().code, "version-needed");

    let updated = machine.retitle(&read, "The pool has 8 threads");
    assert_eq!((&updated.id, updated.sources), (&read.id, 1));
    assert_ne!(machine.say("The pool has 4 threads").id, read.id);
    assert_eq!(machine.titles(), ["The pool has 4 threads", "The pool has 8 threads"]);
}

#[test]
fn learning_what_another_retracted_is_a_dispute() {
    let fleet = Fleet::new();
    let machine = fleet.machine("one");
    let fact = machine.say("Deploys happen on Fridays");
    machine.take_back(&fact);
    assert!(machine.find("deploys").is_empty());
    let again = machine.learn(&machine.agent("other"), &titled("Deploys happen on Fridays")).unwrap().fact;
    assert!(again.disputed);
    assert!(
        !machine.say("Deploys happen on Fridays").disputed,
        "the one who retracted it has changed their mind"
    );
}

#[test]
fn bad_input_is_refused_and_writes_nothing() {
    let fleet = Fleet::new();
    let machine = fleet.machine("one");
    let topics = ["../outside", "a/../../b", "/etc", ".git/hooks", "a//b", "a\\b", "", "a/\0", "a/b.md"];
    let mut requests: Vec<Learn> =
        topics.map(|topic| Learn { topic: Some(topic.into()), ..titled("T") }).into();
    requests.extend([titled(" "), titled("two\nlines"), titled(&"x".repeat(501))]);
    requests.extend(
        [1.5, -0.1, f64::NAN].map(|confidence| Learn { confidence: Some(confidence), ..titled("T") }),
    );
    requests.extend(
        ["src/absent.rs", "../outside", "fact:0000"]
            .map(|name| Learn { refs: vec![name.into()], ..titled("T") }),
    );
    requests.push(Learn { body: "x".repeat(300_000), ..titled("T") });
    requests.push(Learn { expires: Some("soon".into()), ..titled("T") });
    for request in requests {
        assert_eq!(
            machine.learn(&machine.owner(), &request).unwrap_err().kind,
            ErrorKind::Input,
            "{request:?}"
        );
    }
    assert_eq!(machine.git(&["for-each-ref"]), "");
}

#[test]
fn an_ontology_limits_the_topics() {
    let fleet = Fleet::new();
    let machine = fleet.machine("one");
    write(
        &machine.status().unwrap().folder.join(".knomit/ontology.yaml"),
        "topics:\n  gotchas:\n    description: edges\n",
    );
    let under =
        |topic: &str| machine.learn(&machine.owner(), &Learn { topic: Some(topic.into()), ..titled("T") });
    assert_eq!(under("gotcha").unwrap_err().hints[0], "did you mean `gotchas`?");
    assert_eq!(under("Gotchas/CI Runners").unwrap().fact.topic, "gotchas/ci-runners");
}

#[test]
fn a_crowded_topic_spreads_over_folders_and_stays_one_topic() {
    let fleet = Fleet::new();
    let machine = fleet.machine("one");
    for number in 0..140 {
        write(&machine.checkout.join(format!("notes/{number}.md")), format!("# Note {number}\n"));
    }
    machine.import(&machine.owner(), &accede_facts::Import { path: "notes".into(), topic: None }).unwrap();
    let fact = machine.say("One more");
    assert!(fact.path.starts_with("kb/notes/general/part-"), "{}", fact.path);
    assert_eq!((&*fact.topic, machine.titles().len()), ("notes/general", 141));
    machine.git(&["fsck", "--strict"]);
}

#[test]
fn facts_need_no_repository() {
    let folder = tempfile::tempdir().unwrap();
    let facts = Facts::open(Settings::new(folder.path().join(".accede/facts"), None)).unwrap();
    let caller = Caller { actor: accede_core::Actor::person("owner"), is_owner: true, directory: None };
    facts.learn(&caller, &titled("It works anywhere")).unwrap();
    assert_eq!(facts.promote(&caller, &Default::default(), None).unwrap().writers.len(), 1);
    let status = facts.status().unwrap();
    assert_eq!((status.facts, status.consensus), (1, Some(status.head)));
}

#[test]
fn two_servers_that_remember_trees_build_on_each_others_writes() {
    let fleet = Fleet::new();
    let servers = [(); 2].map(|()| fleet.machine_with("one", |settings| settings.long_lived = true));
    let mut titles: Vec<String> = (0..24).map(|number| format!("Service {number} has a queue")).collect();
    for (number, title) in titles.iter().enumerate() {
        servers[number / 3 % 2].say(title);
    }
    let branch = servers[0].git(&["for-each-ref", "--format=%(refname)", "refs/heads/accede-facts/agent"]);
    let files = servers[0].git(&["ls-tree", "-r", "--name-only", branch.trim(), "kb"]);
    assert_eq!(files.lines().count(), titles.len());
    servers[0].git(&["fsck", "--strict"]);
    titles.sort();
    for server in &servers {
        assert_eq!(server.titles(), titles);
    }
}
