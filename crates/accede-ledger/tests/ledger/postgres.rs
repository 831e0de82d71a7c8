use accede_core::state::Records;
use accede_ledger::Ledger;
use accede_testkit::Postgres;

use crate::{Note, actor, entries, note};

const CUT: &str = "SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity
    WHERE datname = current_database() AND pid <> pg_backend_pid()";

#[test]
fn a_moved_ledger_is_whole_and_the_old_one_takes_no_more() {
    let folder = tempfile::tempdir().unwrap();
    let source = Ledger::open(folder.path());
    let fill = |transaction: &mut accede_ledger::Transaction| {
        (0..2_500).try_for_each(|count| {
            transaction.log(note(&format!("n{}", count % 1_200), Some("all"), count)).map(drop)
        })
    };
    source.write(&actor(), fill).unwrap();
    let open = || Ledger::postgres(&Postgres::shared().new_database()).unwrap();

    let taken = open();
    taken.log(&actor(), note("theirs", None, 1)).unwrap();
    assert_eq!(source.move_to(&taken).err().unwrap().code, "not-empty");
    source.log(&actor(), note("last", None, 7)).unwrap();

    let target = open();
    assert_eq!(source.move_to(&target).unwrap().entries, 2_501);
    assert_eq!(source.move_to(&target).unwrap().hash, target.verify(|_| Ok(())).unwrap().hash);
    assert!(source.log(&actor(), note("late", None, 1)).unwrap_err().message.contains("moved to PostgreSQL"));
    assert_eq!(target.read(|state| state.get::<Note>("last")).unwrap().unwrap().count, 7);
    assert_eq!(target.log(&actor(), note("next", None, 1)).unwrap(), 2_502);
}

#[test]
fn a_cut_connection_fails_its_write_clearly_and_the_next_one_works() {
    let url = Postgres::shared().new_database();
    let (ledger, other) = (Ledger::postgres(&url).unwrap(), Ledger::postgres(&url).unwrap());
    ledger.log(&actor(), note("before", None, 1)).unwrap();
    let _lost = ledger.try_lease("queue").unwrap().unwrap();
    let cut = ledger.write(&actor(), |transaction| {
        Postgres::connect(&url).batch_execute(CUT).unwrap();
        transaction.log(note("during", None, 1))
    });
    assert_eq!(cut.unwrap_err().code, "database");
    assert!(other.try_lease("queue").unwrap().is_some());
    ledger.log(&actor(), note("after", None, 1)).unwrap();

    // A connection that died while idle costs nobody a command.
    Postgres::connect(&url).batch_execute(CUT).unwrap();
    assert_eq!(entries(&ledger), 2);
}

#[test]
fn a_later_format_is_refused() {
    let url = Postgres::shared().new_database();
    Ledger::postgres(&url).unwrap().log(&actor(), note("a", None, 1)).unwrap();
    Postgres::connect(&url).batch_execute("UPDATE accede.format SET version = version + 1").unwrap();
    assert_eq!(Ledger::postgres(&url).unwrap().next().err().unwrap().code, "newer-format");
}
