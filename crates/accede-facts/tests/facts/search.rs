//! Recall.

use accede_facts::{Learn, Recall, Type};

use crate::support::{Fleet, model, titled};

#[test]
fn any_text_is_a_query_and_a_title_finds_its_fact() {
    let fleet = Fleet::new();
    let machine = fleet.machine("one");
    let titles = [
        "\"unbalanced",
        "a AND (b OR",
        "NEAR(x*",
        "it is",
        "C++",
        "C#",
        "->",
        "東京は雨",
        "'; DROP TABLE facts; --",
        "%_",
    ];
    for title in titles {
        machine.say(title);
    }
    for title in titles {
        assert_eq!(machine.find(title)[0].title, title);
    }
    assert_eq!(machine.find("東京").len(), 1);
    assert!(machine.find("\0 zebra \u{202e}").is_empty());
    assert!(machine.find(&"é".repeat(100_000)).is_empty());
}

#[test]
fn rare_words_and_titles_count_most() {
    let fleet = Fleet::new();
    let machine = fleet.machine("one");
    machine.say("Uploads are retried");
    machine.tell(Learn { body: "A slow upload is logged.".into(), ..titled("Logging") });
    machine.say("The queue is slow");
    machine.say("The build is slow");
    let titles = |query| machine.find(query).into_iter().map(|fact| fact.title).collect::<Vec<_>>();
    assert_eq!(titles("uploading"), ["Uploads are retried", "Logging"]);
    assert_eq!(titles("is the retry slow")[0], "Uploads are retried");
}

#[test]
fn filters_apply_before_the_cut() {
    let fleet = Fleet::new();
    let machine = fleet.machine("one");
    let wanted = machine.tell(Learn {
        body: "Among many other words there is one about the cache.".into(),
        topic: Some("ops/disks".into()),
        r#type: Some(Type::Policy),
        confidence: Some(0.95),
        domains: vec!["Storage".into()],
        entities: vec!["ZFS".into()],
        ..titled("Hard to find")
    });
    for number in 0..12 {
        machine.say(&format!("Cache {number}"));
    }
    let base = Recall { query: "cache".into(), limit: Some(1), ..Recall::default() };
    assert_ne!(machine.recall(&base).unwrap().facts[0].id, wanted.fact.id);
    for request in [
        Recall { topic: Some("ops".into()), ..base.clone() },
        Recall { r#type: Some(Type::Policy), ..base.clone() },
        Recall { kind: Some(accede_facts::Kind::Pragmatic), ..base.clone() },
        Recall { min_confidence: Some(0.9), ..base.clone() },
        Recall { domains: vec!["storage".into()], entities: vec!["zfs".into()], ..base.clone() },
    ] {
        assert_eq!(machine.recall(&request).unwrap().facts[0].id, wanted.fact.id, "{request:?}");
    }
    assert!(machine.recall(&Recall { topic: Some("op".into()), ..base }).unwrap().facts.is_empty());
}

#[test]
fn recall_answers_as_of_a_commit_or_a_time() {
    let fleet = Fleet::new();
    let machine = fleet.machine("one");
    let fact = machine.say("The region is Oslo");
    let (commit, time) = (machine.status().unwrap().head, jiff::Timestamp::now());
    // Commits have whole seconds.
    std::thread::sleep(std::time::Duration::from_millis(1000));
    machine.retitle(&fact, "The region is Lisbon");
    let as_of = |moment: &str| {
        let recalled = machine.recall(&Recall {
            query: "region".into(),
            as_of: Some(moment.into()),
            ..Recall::default()
        });
        recalled.map(|recalled| recalled.facts.into_iter().map(|fact| fact.title).collect::<Vec<_>>())
    };
    assert_eq!(as_of(&commit).unwrap(), ["The region is Oslo"]);
    assert_eq!(as_of(&time.to_string()).unwrap(), ["The region is Oslo"]);
    assert_eq!(as_of("2090-01-01").unwrap(), ["The region is Lisbon"]);
    assert!(as_of("2001-01-01").unwrap().is_empty());
    assert_eq!(as_of("--all").unwrap_err().code, "bad-time");
    assert_eq!(machine.titles(), ["The region is Lisbon"]);
}

#[test]
fn an_expired_fact_is_marked() {
    let fleet = Fleet::new();
    let machine = fleet.machine("one");
    machine.tell(Learn { expires: Some("2020-01-31".into()), ..titled("The freeze is on") });
    machine.tell(Learn { expires: Some("30d".into()), ..titled("The trial runs") });
    assert_eq!((machine.find("freeze")[0].expired, machine.find("trial")[0].expired), (true, false));
}

#[test]
fn embeddings_find_what_shares_no_word() {
    let fleet = Fleet::new();
    let plain = fleet.machine("one");
    plain.say("Passwords are hashed with argon2");
    plain.say("The office is closed on Fridays");
    assert!(plain.find("login credential encryption").is_empty());
    let machine = fleet.machine_with("one", |settings| settings.model = Some(model()));
    let found = machine.find("login credential encryption");
    assert_eq!(
        found.iter().map(|fact| &fact.title).collect::<Vec<_>>(),
        ["Passwords are hashed with argon2"]
    );
}
