use crate::story::{Step, Story};

const STORE: &str = "src/store.rs";

fn story() -> Story {
    Story::new(&[(
        STORE,
        "use std::collections::HashMap;

pub struct Store {
    pub path: String,
    pub limit: u32,
}

pub enum Mode {
    Fast,
    Sized(u32),
}

pub trait Sink {
    fn write(&self, line: &str);
}

impl Store {
    pub fn load_all(&self, prefix: &str) -> (u32, u32) {
        let total = 1;
        let index: HashMap<u32, u32> = HashMap::new();
        check(total, index);
        first(self.limit);
        second();
        (0, 0)
    }

    pub fn len(&self) -> usize {
        0
    }
}

pub fn open(path: &str) {}
",
    )])
}

/// A function that runs this statement.
fn run(statement: &str) -> String {
    let opening = "use crate::store::{self, Mode, Store};\n\nfn run(s: &Store) {\n    ";
    [opening, statement, "\n}\n"].concat()
}

/// A new file with this text.
fn adds(text: &str) -> [Step<'_>; 1] {
    [("src/app.rs", "", text)]
}

#[test]
fn a_removed_name() {
    let story = story();
    let rename = [(STORE, "fn open", "fn dial")];
    story.expect(&rename, &adds(&run("store::open(\"x\");")), "block open");
    story.expect(&rename, &adds("use crate::store::open;\n"), "block open");
    story.expect(&rename, &adds(&run("std::fs::File::open(\"x\");")), "");
    let reexport = [
        (STORE, "pub fn open(path: &str) {}", "pub use crate::disk::open;"),
        ("src/disk.rs", "", "pub fn open(path: &str) {}\n"),
    ];
    story.expect(&reexport, &adds(&run("store::open(\"x\");")), "");
}

#[test]
fn a_removed_member() {
    let story = story();
    let variant = [(STORE, "Fast", "Quick")];
    story.expect(&variant, &adds(&run("assert_eq!(mode(), Some(Mode::Fast));")), "block Mode.Fast");
    story.expect(&variant, &adds(&run("let gear = Gear::Fast;")), "");
    let method = [(STORE, "load_all", "fetch_all")];
    story.expect(&method, &adds(&run("s.load_all(\"x\");")), "block Store.load_all");
    let common = [(STORE, "fn len", "fn size")];
    story.expect(&common, &adds(&run("let n = names().len();")), "warn Store.len");
    story.expect(&common, &adds(&run("let names: Vec<u8> = Vec::new();\n    names.len();")), "");
}

#[test]
fn a_removed_import_or_local() {
    let story = story();
    let import = [(STORE, "HashMap", "BTreeMap")];
    story.expect(&import, &[(STORE, "", "\nfn empty() -> HashMap<u8, u8> { todo() }\n")], "block HashMap");
    story.expect(
        &import,
        &[(STORE, "", "\nfn empty() -> std::collections::HashMap<u8, u8> { todo() }\n")],
        "",
    );
    let local = [(STORE, "total", "sum")];
    story.expect(&local, &[(STORE, "second();", r#"println!("{}", total);"#)], "block total");
    story.expect(&local, &[(STORE, "second();", "items().map(|total| total + 1);")], "");
}

#[test]
fn a_changed_arity() {
    let story = story();
    let method = [(STORE, "prefix: &str", "prefix: &str, deep: bool")];
    story.expect(&method, &adds(&run("assert!(s.load_all(\"x\").0 > 0);")), "block Store.load_all");
    story.expect(&method, &adds(&run("Store::load_all(s, \"x\");")), "block Store.load_all");
    let variant = [(STORE, "Sized(u32)", "Sized(u32, u32)")];
    story.expect(&variant, &adds(&run("let mode = Mode::Sized(1);")), "block Mode.Sized");
    story.expect(&variant, &adds(&run("if let Mode::Sized(..) = mode() {}")), "");
}

#[test]
fn a_changed_return_count() {
    let story = story();
    let third = [(STORE, "-> (u32, u32)", "-> (u32, u32, u32)")];
    story.expect(&third, &adds(&run("let (a, b) = s.load_all(\"x\");")), "block Store.load_all");
    story.expect(&third, &adds(&run("let (a, ..) = s.load_all(\"x\");")), "");
}

#[test]
fn a_required_field() {
    let story = story();
    let field = [(STORE, "    pub limit: u32,\n", "    pub limit: u32,\n    pub owner: String,\n")];
    story.expect(&field, &adds(&run("let t = Store { path, limit: 1 };")), "block Store.owner");
    story.expect(&field, &adds(&run("let Store { path, limit } = s;")), "block Store.owner");
    story.expect(&field, &adds(&run("let t = Store { limit: 1, ..base() };")), "");
}

#[test]
fn a_required_method() {
    let story = story();
    let required = [(STORE, "line: &str);\n", "line: &str);\n    fn flush(&self);\n")];
    story.expect(
        &required,
        &adds("use crate::store::Sink;\n\nimpl Sink for Tape {\n    fn write(&self, line: &str) {}\n}\n"),
        "block Sink.flush",
    );
    let provided = [(STORE, "line: &str);\n", "line: &str);\n    fn flush(&self) {}\n")];
    story.expect(
        &provided,
        &adds("use crate::store::Sink;\n\nimpl Sink for Tape {\n    fn write(&self, line: &str) {}\n}\n"),
        "",
    );
    let reshaped = [(STORE, "line: &str)", "line: &str, wait: bool)")];
    story.expect(
        &reshaped,
        &adds("use crate::store::Sink;\n\nimpl Sink for Tape {\n    fn write(&self, line: &str) {}\n}\n"),
        "block Sink.write",
    );
}

#[test]
fn a_changed_type() {
    let story = story();
    let user = run("let n = s.limit + 1;");
    let retype = (STORE, "limit: u32", "limit: Option<u32>");
    story.expect(
        &[retype, (STORE, "first(self.limit)", "first(self.limit?)")],
        &adds(&user),
        "warn Store.limit",
    );
    // No use had to change, so the new type serves where the old one did.
    story.expect(&[(STORE, "limit: u32", "limit: Count")], &adds(&user), "");
}

#[test]
fn a_definition_added_twice() {
    let story = story();
    let helper = [(STORE, "pub enum", "fn tidy() {}\n\npub enum")];
    story.expect(&helper, &[(STORE, "", "\nfn tidy() {}\n")], "block tidy");
    story.expect(&helper, &[(STORE, "", "\nmod tests {\n    fn tidy() {}\n}\n")], "");
    let platform = [(STORE, "pub enum", "#[cfg(unix)]\nfn tidy() {}\n\npub enum")];
    story.expect(&platform, &[(STORE, "", "\n#[cfg(windows)]\nfn tidy() {}\n")], "");
}
