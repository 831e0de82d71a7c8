use crate::story::{Story, summary};

#[test]
fn one_number_taken_twice() {
    let story = Story::new(&[("README", "shop\n")]);
    for (one, other, expected) in [
        ("db/migrations/0002_users.sql", "db/migrations/0002_orders.sql", "block 0002"),
        ("db/000002_users.up.sql", "db/000002_orders.up.sql", "block 000002"),
        ("db/migration/V1.2__users.sql", "db/migration/V1.2__orders.sql", "block 1.2"),
        ("migrations/002_users/up.sql", "migrations/002_orders/up.sql", "block 002"),
        ("shop/migrations/0002_users.py", "shop/migrations/0002_2fa.py", "block 0002"),
        ("db/migrations/0002_users.sql", "db/migrations/0003_orders.sql", ""),
        ("db/migration/V1.2__users.sql", "db/migration/V1.3__orders.sql", ""),
        ("migrations/2024_01_05_101500_users.php", "migrations/2024_01_05_113000_orders.php", ""),
        ("shop/migrations/0002_users.py", "blog/migrations/0002_posts.py", ""),
        ("lessons/02_loops.py", "lessons/02_lists.py", ""),
    ] {
        story.expect(&[(one, "", "one\n")], &[(other, "", "other\n")], expected);
    }
}

#[test]
fn one_parent_taken_twice() {
    let story = Story::new(&[("shop/migrations/0001_initial.py", "dependencies = []\n")]);
    let verdict = |one: (&str, &str), other: (&str, &str)| {
        summary(&story.merge(&[(one.0, "", one.1)], &[(other.0, "", other.1)]))
    };
    let own = "dependencies = [\n    (\"shop\", \"0001_initial\"),\n]\n";
    let foreign = "dependencies = [\n    (\"auth\", \"0001_initial\"),\n]\n";
    let (first, second) = ("shop/migrations/0002_users.py", "shop/migrations/0003_orders.py");
    assert_eq!(verdict((first, own), (second, own)), "block 0003_orders");
    assert_eq!(verdict((first, foreign), (second, foreign)), "");

    let (first, second) = ("alembic/versions/a1_users.py", "alembic/versions/b2_orders.py");
    let after = |parent: &str| format!("down_revision: str = \"{parent}\"\n");
    assert_eq!(verdict((first, &after("9f3c")), (second, &after("9f3c"))), "block b2_orders");
    assert_eq!(verdict((first, &after("9f3c")), (second, &after("77aa"))), "");
}
