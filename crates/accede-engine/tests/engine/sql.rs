use std::thread;
use std::time::Duration;

use accede_core::action::{Action, Sql};
use accede_engine::adapters::{Adapters, Answer, Lookup, Outside, Request, connect_postgres};
use accede_testkit::Postgres;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::*;

const SCHEMA: &str = "CREATE TABLE orders (id text, amount integer CHECK (amount > 0))";
const INSERT: &str = "INSERT INTO orders VALUES ({args.id}, {args.amount}) RETURNING id, amount;";

fn sql(statements: &[&str]) -> Action {
    let statement = statements.iter().map(|text| (*text).to_owned()).collect();
    let action = Action::Sql(Sql { database: "{secret.DATABASE}".into(), statement });
    action.validate().unwrap();
    action
}

fn postgres() -> (Adapters, String) {
    let url = Postgres::shared().new_database();
    Postgres::connect(&url).batch_execute(SCHEMA).unwrap();
    (adapters().with_secret("DATABASE", &url), url)
}

/// Runs `test` on each database. Its second argument counts the orders through a connection of its own.
fn on_both(test: impl Fn(&Adapters, &dyn Fn() -> i64)) {
    const COUNT: &str = "SELECT count(*) FROM orders";
    let directory = TempDir::new().unwrap();
    let sqlite = rusqlite::Connection::open(directory.path().join("shop.db")).unwrap();
    sqlite.execute_batch(SCHEMA).unwrap();
    let adapters = Adapters::new(directory.path().into()).with_secret("DATABASE", "shop.db");
    test(&adapters, &|| sqlite.query_row(COUNT, [], |row| row.get(0)).unwrap());
    let (adapters, url) = postgres();
    test(&adapters, &|| Postgres::connect(&url).query_one(COUNT, &[]).unwrap().get(0));
}

#[test]
fn racing_attempts_with_one_key_make_one_row_and_share_its_result() {
    on_both(|adapters, count| {
        let (insert, args) =
            (sql(&[INSERT]), json!({"id": "'); DROP TABLE orders; -- $1 ? {key}", "amount": 8}));
        let expected = Answer::Done(json!({"changed": 1, "rows": [args]}));
        thread::scope(|scope| {
            for _ in 0..8 {
                scope.spawn(|| assert_eq!(adapters.send(&insert, &request(&args)), expected));
            }
        });
        assert_eq!(count(), 1);
        assert_eq!(adapters.send(&insert, &Request { key: "k2", ..request(&args) }), expected);
        assert_eq!(count(), 2);
    });
}

#[test]
fn a_failed_statement_leaves_neither_rows_nor_a_marker() {
    on_both(|adapters, count| {
        let both = sql(&["INSERT INTO orders VALUES ('first', 1)", INSERT]);
        assert_answer(
            &adapters.send(&both, &request(&json!({"id": "a", "amount": -1}))),
            "refused",
            "constraint",
        );
        let args = json!({"id": "a", "amount": 1});
        for wrong in [
            "INSERT INTO orders VALUES ('x {args.id}', 1)",
            "INSERT INTO orders VALUES ('a', 1); COMMIT",
            "nonsense",
        ] {
            assert_answer(&adapters.send(&sql(&[wrong]), &request(&args)), "refused", "");
        }
        assert_eq!(count(), 0);
        assert_answer(&adapters.send(&both, &request(&args)), "done", "");
        assert_eq!(count(), 2);
    });
}

#[test]
fn an_effect_can_be_looked_up_and_undone() {
    on_both(|adapters, count| {
        let (find, args) =
            (sql(&["SELECT id, amount FROM orders WHERE id = {args.id}"]), json!({"id": "a", "amount": 1}));
        assert_eq!(adapters.lookup(&find, &request(&args)), Lookup::Absent);
        for unclear in ["SELECT count(*) FROM orders", "SELECT EXISTS (SELECT 1 FROM orders)"] {
            assert!(matches!(adapters.lookup(&sql(&[unclear]), &request(&args)), Lookup::Unknown(_)));
        }
        let Answer::Done(result) = adapters.send(&sql(&[INSERT]), &request(&args)) else { panic!() };
        assert_eq!(adapters.lookup(&find, &request(&args)), Lookup::Found(args.clone()));
        let delete = sql(&["DELETE FROM orders WHERE id = {result.rows.0.id}"]);
        let undo = Request { result: Some(&result), ..request(&args) };
        assert!(matches!(adapters.lookup(&delete, &undo), Lookup::Unknown(_)), "a lookup may not write");
        assert_eq!(adapters.send(&delete, &undo), Answer::Done(json!({"changed": 1, "rows": []})));
        assert_eq!(count(), 0);
    });
}

#[test]
fn a_statement_that_never_ends_is_stopped_and_rolled_back() {
    on_both(|adapters, count| {
        let endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n";
        let args = json!({"id": "a", "amount": 1});
        assert_ne!(kind(&adapters.send(&sql(&[INSERT, endless]), &hurried(&args))), "done");
        assert_eq!(count(), 0);
        assert_answer(&adapters.send(&sql(&[INSERT]), &request(&args)), "done", "");
    });
}

#[test]
fn a_password_within_a_url_needs_no_encoding() {
    let url = Postgres::shared().new_database();
    let role = format!("CREATE ROLE reader LOGIN PASSWORD '{SECRET}@?'");
    Postgres::connect(&url).batch_execute(&role).unwrap();
    let database = format!("postgres://reader:{{secret.PASSWORD}}@{}", url.split_once('@').unwrap().1);
    let select = Action::Sql(Sql { database, statement: vec!["SELECT current_user AS name".into()] });
    let adapters = adapters().with_secret("PASSWORD", &format!("{SECRET}@?"));
    assert_eq!(adapters.lookup(&select, &request(&Value::Null)), Lookup::Found(json!({"name": "reader"})));
}

#[test]
fn a_misspelt_sqlite_path_creates_nothing() {
    let directory = TempDir::new().unwrap();
    let adapters = Adapters::new(directory.path().into()).with_secret("DATABASE", "shpo.db");
    assert_answer(&adapters.send(&sql(&["SELECT 1"]), &request(&Value::Null)), "not sent", "unable to open");
    assert_eq!(directory.path().read_dir().unwrap().count(), 0);
}

#[test]
fn postgres_reads_each_parameter_as_the_type_it_needs() {
    let args = json!({"price": "12345678901234567.89", "day": "2026-02-03", "tags": ["a\",b", null], "json": {"a": [true]}});
    let select = sql(&["SELECT {args.price}::numeric::text AS price, {args.day}::date AS day, \
                        {args.tags}::text[] AS tags, {args.json}::jsonb AS json"]);
    assert_eq!(postgres().0.lookup(&select, &request(&args)), Lookup::Found(args));
}

#[test]
fn postgres_failures_are_unknown_only_at_the_commit() {
    let (adapters, url) = postgres();
    let args = json!({"id": "a", "amount": 1});
    let hang_up = "SELECT pg_terminate_backend(pg_backend_pid())";
    assert_answer(&adapters.send(&sql(&[INSERT, hang_up]), &request(&args)), "not sent", "");
    let mut client = Postgres::connect(&url);
    let at_commit = "CREATE FUNCTION hang_up() RETURNS trigger LANGUAGE plpgsql AS \
                       $$ BEGIN PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(9); RETURN NULL; END $$; \
                     CREATE CONSTRAINT TRIGGER hang_up AFTER INSERT ON orders INITIALLY DEFERRED \
                       FOR EACH ROW EXECUTE FUNCTION hang_up()";
    client.batch_execute(at_commit).unwrap();
    assert_answer(&adapters.send(&sql(&[INSERT]), &request(&args)), "unknown", "");
    client.batch_execute("DROP TRIGGER hang_up ON orders").unwrap();
    assert_answer(&adapters.send(&sql(&[INSERT]), &request(&args)), "done", "");
    assert_eq!(client.query("SELECT * FROM orders", &[]).unwrap().len(), 1);
}

#[test]
fn postgres_tls_verifies_the_authority_and_the_name() {
    let (server, (_, url)) = (Postgres::shared(), postgres());
    let connect = |url: &str| connect_postgres(url, Duration::from_secs(30));
    let trusted = format!("{url}?sslmode=verify-full&sslrootcert={}", server.authority().display());
    let encrypted =
        connect(&trusted).unwrap().query_one("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()", &[]);
    assert!(encrypted.unwrap().get::<_, bool>(0));
    for (url, expected) in [
        (format!("{url}?sslmode=require"), "certificate"),
        (trusted.replace("localhost", "127.0.0.1"), "not valid for name"),
        (url.replace(Postgres::PASSWORD, "wrong-password"), "authentication failed"),
    ] {
        let message = connect(&url).err().unwrap().message;
        assert!(message.contains(expected) && !message.contains("-password"), "{message}");
    }
}
