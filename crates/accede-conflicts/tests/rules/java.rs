use crate::story::{Step, Story};

const STORE: &str = "src/shop/Store.java";
const SINK: &str = "src/shop/Sink.java";

fn story() -> Story {
    Story::new(&[
        (
            STORE,
            r#"package shop;

import java.util.List;

public class Store {
  public static final int LIMIT = 1;

  public Store(String path) {}

  public int loadAll(String prefix) {
    List<String> total = null;
    first(total);
    second();
    third();
    return 0;
  }

  public static void connect(String path) {
    new Store(path).loadAll("");
  }
}
"#,
        ),
        (
            SINK,
            "package shop;

public interface Sink {
  void write(String line);
}
",
        ),
    ])
}

/// A function that runs this statement.
fn run(statement: &str) -> String {
    let opening =
        "package app;\n\nimport shop.Sink;\nimport shop.Store;\n\nclass App {\n  void run(Store s) {\n    ";
    [opening, statement, "\n  }\n}\n"].concat()
}

/// A new file with this text.
fn adds(text: &str) -> [Step<'_>; 1] {
    [("src/app/App.java", "", text)]
}

#[test]
fn a_removed_name() {
    let story = story();
    let rename = [(SINK, "interface Sink", "interface Drain")];
    story.expect(&rename, &adds(&run("Sink sink = null;")), "block Sink");
    story.expect(&rename, &adds("package app;\n\nimport okio.Sink;\n\nclass App { Sink sink; }\n"), "");
}

#[test]
fn a_removed_member() {
    let story = story();
    let constant = [(STORE, "LIMIT", "QUOTA")];
    story.expect(&constant, &adds(&run("int n = Store.LIMIT;")), "block Store.LIMIT");
    story.expect(&constant, &adds(&run("int n = Pager.LIMIT;")), "");
    let method = [(STORE, "loadAll", "fetchAll")];
    story.expect(&method, &adds(&run("s.loadAll(\"x\");")), "block Store.loadAll");
    let pull_up = [
        (STORE, "class Store {\n  public static final int LIMIT = 1;", "class Store extends Base {"),
        (
            "src/shop/Base.java",
            "",
            "package shop;\n\npublic class Base {\n  public static final int LIMIT = 1;\n}\n",
        ),
    ];
    story.expect(&pull_up, &adds(&run("int n = Store.LIMIT;")), "");
}

#[test]
fn a_removed_import_or_local() {
    let story = story();
    let import = [(STORE, "import java.util.List;\n", ""), (STORE, "List<String> total", "Object total")];
    story.expect(&import, &[(STORE, "third()", "third(List.of())")], "block List");
    story.expect(&import, &[(STORE, "third()", "third(java.util.List.of())")], "");
    let local = [(STORE, "total", "names")];
    story.expect(&local, &[(STORE, "third()", "third(total)")], "block total");
    story.expect(&local, &[(STORE, "third()", "third(total -> total)")], "");
}

#[test]
fn a_changed_arity() {
    let story = story();
    let method = [(STORE, "connect(String path)", "connect(String path, int port)")];
    story.expect(&method, &adds(&run("Store.connect(\"x\");")), "block Store.connect");
    let overload = [(
        STORE,
        "  public static void connect(String path) {",
        "  public static void connect(String path) {}\n\n  public static void connect(String path, int port) {",
    )];
    story.expect(&overload, &adds(&run("Store.connect(\"x\");")), "");
    let constructor = [
        (STORE, "Store(String path)", "Store(String path, int port)"),
        (STORE, "Store(path)", "Store(path, 0)"),
    ];
    story.expect(&constructor, &adds(&run("new Store(\"x\");")), "block Store");
    story.expect(&constructor, &adds(&run("new Store(\"x\") {};")), "block Store");
}

#[test]
fn a_required_method() {
    let story = story();
    let required = [(SINK, "line);\n", "line);\n  void flush();\n")];
    story.expect(
        &required,
        &adds("package shop;\n\nclass Tape implements Sink {\n  public void write(String line) {}\n}\n"),
        "block Sink.flush",
    );
    story.expect(&required, &adds("package shop;\n\nabstract class Tape implements Sink {}\n"), "");
    let provided = [(SINK, "line);\n", "line);\n  default void flush() {}\n")];
    story.expect(
        &provided,
        &adds("package shop;\n\nclass Tape implements Sink {\n  public void write(String line) {}\n}\n"),
        "",
    );
    story.expect(&provided, &adds("package shop;\n\nabstract class Tape implements Sink {}\n"), "");
}

#[test]
fn a_changed_type() {
    let story = story();
    let retype = [(STORE, "String prefix", "Path prefix"), (STORE, r#"loadAll("")"#, "loadAll(null)")];
    story.expect(&retype, &adds(&run("s.loadAll(\"x\");")), "warn Store.loadAll");
}

#[test]
fn a_definition_added_twice() {
    let story = story();
    let helper = [(STORE, "  public Store(", "  void tidy(int n) {}\n\n  public Store(")];
    story.expect(
        &helper,
        &[(STORE, "  public static void", "  void tidy(int count) {}\n\n  public static void")],
        "block tidy",
    );
    story.expect(
        &helper,
        &[(STORE, "  public static void", "  void tidy(String s) {}\n\n  public static void")],
        "",
    );
}
