//! Which tests a diff is said to delete.

use accede_core::validate::deleted_tests;

fn deleted(hunks: &str) -> Vec<String> {
    deleted_tests(&format!("--- a/lib.rs\n+++ b/lib.rs\n@@ -1 +1 @@\n{hunks}"))
}

#[test]
fn a_removed_function_is_a_deleted_test_only_if_it_was_marked() {
    assert_eq!(deleted("-#[test]\n-fn old() {}\n-fn helper() {}\n"), ["lib.rs: fn old"]);
    assert_eq!(deleted(" #[test]\n-fn old() {}\n+fn new() {}\n"), ["lib.rs: fn old"]);
    for harmless in [
        "-#[test]\n-fn moved() {}\n@@ -9 +9 @@\n+#[test]\n+fn moved() {}\n",
        "+#[test]\n+fn new() {}\n \n-fn helper() {}\n",
        " #[test]\n@@ -9 +9 @@\n-fn helper() {}\n",
    ] {
        assert_eq!(deleted(harmless), [""; 0], "{harmless}");
    }
}
