//! Each test here runs on SQLite and on PostgreSQL. `open` stands for another process opening the same ledger.

use accede_core::state::{Records, Select, State};
use accede_core::{Error, Event};
use accede_ledger::Ledger;

use crate::{Note, actor, entries, note};

type Open<'a> = &'a (dyn Fn() -> Ledger + Sync);

macro_rules! on_both {
    ($($test:ident),*) => {
        mod sqlite {$(
            #[test]
            fn $test() {
                let folder = tempfile::tempdir().unwrap();
                super::$test(&|| accede_ledger::Ledger::open(folder.path()));
            }
        )*}
        mod postgres {$(
            #[test]
            fn $test() {
                let url = accede_testkit::Postgres::shared().new_database();
                super::$test(&|| accede_ledger::Ledger::postgres(&url).unwrap());
            }
        )*}
    };
}

on_both!(
    racing_writers_lose_no_update,
    threads_that_commit_together_are_answered_each_for_itself,
    a_failed_write_keeps_nothing,
    a_read_sees_one_snapshot,
    lists_are_the_same_before_and_after_the_commit,
    a_lease_has_one_holder
);

fn racing_writers_lose_no_update(open: Open) {
    std::thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| {
                let ledger = open();
                for _ in 0..10 {
                    let increment = ledger.write(&actor(), |transaction| {
                        let count = transaction.get::<Note>("counter")?.map_or(0, |note| note.count);
                        transaction.log(note("counter", None, count + 1))
                    });
                    increment.unwrap();
                }
            });
        }
    });
    assert_eq!(open().read(|state| state.get::<Note>("counter")).unwrap().unwrap().count, 80);
    assert_eq!(entries(&open()), 80);
}

/// Two processes of many threads, so that what one remembers is often outdated by the other.
fn threads_that_commit_together_are_answered_each_for_itself(open: Open) {
    let (ledgers, watcher) = ([open(), open()], open());
    let take_turn = |thread: u64, round: u64| {
        let key = format!("{thread}/{round}");
        let write = || {
            ledgers[thread as usize % 2].write(&actor(), |transaction| {
                let last =
                    transaction.select::<Note>(Select::Last("turns", 1))?.pop().map_or(0, |note| note.count);
                assert_eq!(transaction.get::<Note>("counter")?.map_or(0, |note| note.count), last);
                transaction.log(note("counter", None, last + 1))?;
                transaction.log(note(&key, Some("turns"), last + 1))?;
                match (thread + round) % 5 {
                    0 => Err(Error::refused("no", "changed its mind")),
                    1 => std::panic::resume_unwind(Box::new("on purpose")),
                    _ => Ok(()),
                }
            })
        };
        let is_kept = match std::panic::catch_unwind(std::panic::AssertUnwindSafe(write)) {
            Ok(outcome) => outcome.inspect_err(|error| assert_eq!(error.code, "no")).is_ok(),
            Err(panic) => panic.downcast_ref::<&str>().map(|_| false).unwrap(),
        };
        assert_eq!(is_kept, (thread + round) % 5 > 1);
        assert_eq!(watcher.read(|state| state.get::<Note>(&key)).unwrap().is_some(), is_kept);
    };
    std::thread::scope(|scope| {
        for thread in 0..12 {
            scope.spawn(move || (0..20).for_each(|round| take_turn(thread, round)));
        }
    });
    assert_eq!(watcher.read(|state| state.get::<Note>("counter")).unwrap().unwrap().count, 144);
    assert_eq!(entries(&watcher), 288);
}

fn a_failed_write_keeps_nothing(open: Open) {
    let ledger = open();
    let failed = ledger.write(&actor(), |transaction| {
        transaction.log(note("lost", None, 1))?;
        assert!(transaction.get::<Note>("other")?.is_none());
        Err::<(), _>(Error::refused("no", "changed its mind"))
    });
    assert_eq!(failed.unwrap_err().code, "no");
    assert_eq!(ledger.log(&actor(), note("kept", None, 1)).unwrap(), 1);
    assert_eq!(ledger.read(|state| state.get::<Note>("lost")).unwrap(), None);
    assert_eq!(entries(&ledger), 1);
}

fn a_read_sees_one_snapshot(open: Open) {
    let (reader, writer) = (open(), open());
    writer.log(&actor(), note("a", None, 1)).unwrap();
    let seen = reader.read(|state| {
        state.get::<Note>("a")?;
        writer.log(&actor(), note("b", None, 1))?;
        state.get::<Note>("b")
    });
    assert_eq!(seen.unwrap(), None);
    assert!(reader.read(|state| state.get::<Note>("b")).unwrap().is_some());
}

fn lists_are_the_same_before_and_after_the_commit(open: Open) {
    let check = |state: &dyn State| {
        let keys = |select| {
            state.select::<Note>(select).unwrap().into_iter().map(|note| note.key).collect::<Vec<_>>()
        };
        assert_eq!(keys(Select::All), ["B", "a'; --", "moved", "é"]);
        assert_eq!(keys(Select::list("open/x")), ["é", "B"]);
        assert_eq!(keys(Select::First("open/x", 1)), ["é"]);
        assert_eq!(keys(Select::Last("open/x", 1)), ["B"]);
        assert_eq!(keys(Select::Lists("open/")), ["é", "a'; --", "B"]);
        assert_eq!(state.get::<Note>("no\0such").unwrap(), None);
        Ok(())
    };
    let ledger = open();
    for event in
        [note("gone", Some("open/x"), 1), note("moved", Some("open/x"), 2), note("B", Some("open/x"), 9)]
    {
        ledger.log(&actor(), event).unwrap();
    }
    let write = ledger.write(&actor(), |transaction| {
        transaction.log(Event::remove::<Note>("gone"))?;
        transaction.log(note("moved", Some("opened"), 2))?;
        transaction.log(note("é", Some("open/x"), 3))?;
        transaction.log(note("a'; --", Some("open/ÿ"), 4))?;
        check(transaction)
    });
    write.unwrap();
    open().read(check).unwrap();
    assert_eq!(entries(&ledger), 7);
}

fn a_lease_has_one_holder(open: Open) {
    let (one, other) = (open(), open());
    let lease = one.try_lease("queue").unwrap().unwrap();
    assert!(one.try_lease("queue").unwrap().is_none());
    assert!(other.try_lease("queue").unwrap().is_none());
    assert!(other.try_lease("other").unwrap().is_some());
    drop(lease);
    assert!(other.try_lease("queue").unwrap().is_some());
}
