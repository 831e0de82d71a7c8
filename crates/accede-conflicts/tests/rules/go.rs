use crate::story::{Step, Story};

const STORE: &str = "store/store.go";
const TEST: &str = "store/store_test.go";

fn story() -> Story {
    Story::new(&[
        (
            "go.mod",
            "module example.com/shop
",
        ),
        (
            STORE,
            r#"package store

import (
	"errors"
	"strings"
)

type Store struct {
	Path  string
	Limit int
}

type Sink interface {
	Write(line string) error
	Flush() error
}

func Open(path string, options ...string) (*Store, error) {
	clean := strings.TrimSpace(path)
	store := &Store{Path: clean}
	store.Limit = 1
	if path == "" {
		return nil, errors.New("no path")
	}
	store.Limit = 2
	store.Limit = 3
	return store, nil
}

func (s *Store) LoadAll(prefix string) int {
	return len(strings.Fields(prefix))
}
"#,
        ),
        (
            TEST,
            r#"package store

func TestOpen() {
	cases := []struct {
		name  string
		input string
	}{
		{name: "one", input: "a"},
		{name: "two"},
		{name: "three"},
	}
	check(cases, 12)
}
"#,
        ),
    ])
}

/// A function that runs this statement.
fn run(statement: &str) -> String {
    let opening = "package app\n\nimport \"example.com/shop/store\"\n\nfunc run(s *store.Store) {\n\t";
    [opening, statement, "\n}\n"].concat()
}

/// A new file with this text.
fn adds(text: &str) -> [Step<'_>; 1] {
    [("app/app.go", "", text)]
}

#[test]
fn a_removed_name() {
    let story = story();
    let rename = [(STORE, "func Open", "func Dial")];
    story.expect(&rename, &adds(&run("store.Open(\"x\")")), "block Open");
    story.expect(
        &rename,
        &adds("package app\n\nimport \"example.org/other/store\"\n\nvar s, _ = store.Open(\"x\")\n"),
        "",
    );
    story.expect(&rename, &adds(&run("// store.Open(\"x\")")), "");
    let relocate = [
        (STORE, "func Open", "func Dial"),
        (
            "store/open.go",
            "",
            "package store\n\nfunc Open(path string) (*Store, error) {\n\treturn Dial(path)\n}\n",
        ),
    ];
    story.expect(&relocate, &adds(&run("store.Open(\"x\")")), "");
}

#[test]
fn a_removed_member() {
    let story = story();
    let method = [(STORE, "LoadAll", "FetchAll")];
    story.expect(&method, &adds(&run("s.LoadAll(\"x\")")), "block Store.LoadAll");
    story.expect(&method, &adds("package app\n\nimport \"example.com/shop/store\"\n\ntype cache struct{}\n\nfunc (c cache) LoadAll(p string) int { return 0 }\n\nvar n = cache{}.LoadAll(\"x\")\n"), "");
    let field = [(STORE, "Limit", "Quota")];
    story.expect(&field, &adds(&run("_ = []store.Store{{Limit: 1}}")), "block Store.Limit");
    story.expect(&field, &adds(&run("_ = pager{Limit: 1}")), "");
    let column = [(TEST, "input", "given")];
    story.expect(
        &column,
        &[(TEST, r#"{name: "three"},"#, "{name: \"three\"},\n\t\t{name: \"four\", input: \"d\"},")],
        "block TestOpen.input",
    );
}

#[test]
fn a_removed_import_or_local() {
    let story = story();
    let import = [(STORE, "\t\"errors\"\n", ""), (STORE, r#"errors.New("no path")"#, "missing")];
    story.expect(&import, &[(STORE, "", "\nvar late = errors.New(\"late\")\n")], "block errors");
    story.expect(&import, &[(STORE, "", "\nfunc count(errors []error) int { return len(errors) }\n")], "");
    let local = [(STORE, "clean", "tidy")];
    story.expect(&local, &[(STORE, "Limit = 3", "Limit = len(clean)")], "block clean");
    let last_use = [(STORE, "strings.TrimSpace(path)", "path")];
    story.expect(&last_use, &[(STORE, "strings.Fields(prefix)", "prefix")], "block strings");
}

#[test]
fn a_changed_arity() {
    let story = story();
    let parameter = [(STORE, "Open(path string", "Open(retries int, path string")];
    story.expect(&parameter, &adds(&run("store.Open(\"x\")")), "block Open");
    story.expect(&parameter, &adds(&run("store.Open(\"x\", options...)")), "block Open");
    story.expect(&parameter, &adds(&run("_ = store.Open")), "");
    let variadic = [(STORE, "prefix string", "prefix string, more ...string")];
    story.expect(&variadic, &adds(&run("s.LoadAll(\"x\")")), "");
}

#[test]
fn a_changed_return_count() {
    let story = story();
    let results = [
        (STORE, "string) int {", "string) (int, error) {"),
        (STORE, "Fields(prefix))", "Fields(prefix)), nil"),
    ];
    story.expect(&results, &adds(&run("n := s.LoadAll(\"x\")")), "block Store.LoadAll");
    story.expect(&results, &adds(&run("s.LoadAll(\"x\")")), "");
    let third = [(STORE, "(*Store, error) {", "(*Store, bool, error) {")];
    story.expect(
        &third,
        &[(
            STORE,
            "\tstore.Limit = 2\n",
            "\tif path == \"-\" {\n\t\treturn nil, nil\n\t}\n\tstore.Limit = 2\n",
        )],
        "block Open",
    );
}

#[test]
fn a_required_method() {
    let story = story();
    let close = [(STORE, "\tFlush() error\n", "\tFlush() error\n\tClose() error\n")];
    story.expect(&close, &adds("package app\n\nimport \"example.com/shop/store\"\n\nvar _ store.Sink = tape{}\n\nfunc (tape) Write(s string) error { return nil }\nfunc (tape) Flush() error { return nil }\n"), "block Sink.Close");
    story.expect(&close, &adds("package app\n\nfunc (tape) Write(s string) error { return nil }\nfunc (tape) Flush() error { return nil }\n"), "warn Sink.Close");
    story.expect(&close, &adds("package app\n\nfunc (tape) Write(s string) error { return nil }\n"), "");
    let reshape = [(STORE, "Flush() error", "Flush(wait bool) error")];
    story.expect(&reshape, &adds("package app\n\nfunc (tape) Write(s string) error { return nil }\nfunc (tape) Flush() error { return nil }\n"), "warn Sink.Flush");
    story.expect(&reshape, &adds("package app\n\nfunc (tape) Flush() error { return nil }\n"), "");
}

#[test]
fn a_changed_type() {
    let story = story();
    let retype = [(STORE, "Limit int", "Limit *int"), (STORE, "Limit = 1", "Limit = new(int)")];
    story.expect(&retype, &adds(&run("s.Limit = 5")), "warn Store.Limit");
}

#[test]
fn a_definition_added_twice() {
    let story = story();
    let helper = [("store/a.go", "", "package store\n\nfunc tidy() {}\n\nfunc init() {}\n")];
    story.expect(&helper, &[("store/b.go", "", "package store\n\nfunc tidy() {}\n")], "block tidy");
    story.expect(
        &helper,
        &[("store/b.go", "", "package store\n\nfunc init() {}\n\nfunc (s *Store) tidy() {}\n")],
        "",
    );
    story.expect(&helper, &[("store/b_test.go", "", "package store_test\n\nfunc tidy() {}\n")], "");
    let platform = [("store/a_linux.go", "", "package store\n\nfunc tidy() {}\n")];
    story.expect(&platform, &[("store/a_darwin.go", "", "package store\n\nfunc tidy() {}\n")], "");
    let local = [(STORE, "\tstore.Limit = 1\n", "\tsize := 1\n\tstore.Limit = size\n")];
    story.expect(
        &local,
        &[(STORE, "\tstore.Limit = 3\n", "\tsize := 3\n\tstore.Limit = size\n")],
        "block size",
    );
}

#[test]
fn a_count_raised_twice() {
    let story = story();
    let one = [(TEST, "12", "13"), ("a.txt", "", "a\n")];
    story.expect(&one, &[(TEST, "12", "13"), ("b.txt", "", "b\n")], "warn TestOpen");
    story.expect(&one, &[("b.txt", "", "b\n")], "");
}
