use crate::story::{Step, Story};

const STORE: &str = "src/store.ts";
const LEGACY: &str = "src/legacy.js";

fn story() -> Story {
    Story::new(&[
        (
            STORE,
            r#"import { parse } from "yaml";

export interface Options {
  path: string;
}

export interface Sink {
  write(line: string): void;
}

export class Store {
  loadAll(prefix: string): [number, number] {
    const total = parse(prefix);
    first(total);
    second();
    third();
    return [1, 2];
  }
}

export const connect = (path: string) => {
  return new Store().loadAll("");
};
"#,
        ),
        (
            LEGACY,
            "export function greet(name) {}
",
        ),
    ])
}

/// A function that runs this statement.
fn run(statement: &str) -> String {
    let opening = "import * as store from \"./store\";\nimport { Store, Options } from \"./store\";\n\nfunction run(s: Store) {\n  ";
    [opening, statement, "\n}\n"].concat()
}

/// A new file with this text.
fn adds(text: &str) -> [Step<'_>; 1] {
    [("src/app.ts", "", text)]
}

#[test]
fn a_removed_name() {
    let story = story();
    let rename = [(STORE, "const connect", "const dial")];
    story.expect(&rename, &adds(&run("store.connect(\"x\");")), "block connect");
    story.expect(&rename, &adds("import { connect as open } from \"./store.js\";\n"), "block connect");
    story.expect(&rename, &adds("import { connect } from \"net\";\n\nconnect(\"x\");\n"), "");
    let script = [(LEGACY, "greet", "welcome")];
    story.expect(
        &script,
        &[(
            "src/page.jsx",
            "",
            "import { greet } from \"./legacy\";\n\nconst page = <p>{greet(\"x\")}</p>;\n",
        )],
        "block greet",
    );
}

#[test]
fn a_removed_member() {
    let story = story();
    let method = [(STORE, "loadAll", "fetchAll")];
    story.expect(&method, &adds(&run("s.loadAll(\"x\");")), "block Store.loadAll");
    story.expect(&method, &adds("import * as yaml from \"js-yaml\";\n\nyaml.loadAll(\"x\");\n"), "");
}

#[test]
fn a_removed_import_or_local() {
    let story = story();
    let import = [(STORE, "import { parse } from \"yaml\";\n", ""), (STORE, "parse(prefix)", "1")];
    story.expect(&import, &[(STORE, "third()", r#"third(parse("x"))"#)], "block parse");
    story.expect(&import, &[(STORE, "third()", r#"third(JSON.parse("x"))"#)], "");
    let local = [(STORE, "total", "amount")];
    story.expect(&local, &[(STORE, "third()", "third({ total })")], "block total");
    story.expect(&local, &[(STORE, "third()", "third({ total: 1 })")], "");
}

#[test]
fn a_changed_arity() {
    let story = story();
    let required = [(STORE, "(path: string)", "(path: string, user: string)")];
    story.expect(&required, &adds(&run("store.connect(\"x\");")), "block connect");
    story.expect(&required, &adds(&run("store.connect(...both);")), "");
    let optional = [(STORE, "(path: string)", "(path: string, user?: string)")];
    story.expect(&optional, &adds(&run("store.connect(\"x\");")), "");
    let script = [(LEGACY, "name", "name, title")];
    story.expect(&script, &adds("import { greet } from \"./legacy\";\n\ngreet(\"x\");\n"), "warn greet");
}

#[test]
fn a_changed_return_count() {
    let story = story();
    let fewer = [(STORE, "[number, number]", "[number]")];
    story.expect(&fewer, &adds(&run("const [a, b] = s.loadAll(\"x\");")), "block Store.loadAll");
    let more = [(STORE, "[number, number]", "[number, number, number]")];
    story.expect(&more, &adds(&run("const [a, b] = s.loadAll(\"x\");")), "warn Store.loadAll");
}

#[test]
fn a_required_field() {
    let story = story();
    let required = [(STORE, "  path: string;\n", "  path: string;\n  user: string;\n")];
    story.expect(&required, &adds(&run("const o: Options = { path: \"x\" };")), "block Options.user");
    story.expect(&required, &adds(&run("const o: Options = { ...base };")), "");
    let optional = [(STORE, "  path: string;\n", "  path: string;\n  user?: string;\n")];
    story.expect(&optional, &adds(&run("const o: Options = { path: \"x\" };")), "");
    story.expect(&optional, &adds(&run("const o: Options = { ...base };")), "");
}

#[test]
fn a_required_method() {
    let story = story();
    let flush = [(STORE, "void;\n", "void;\n  flush(): void;\n")];
    story.expect(&flush, &adds("import { Sink } from \"./store\";\n\nclass Tape implements Sink {\n  write(line: string) {}\n}\n"), "block Sink.flush");
    story.expect(&flush, &adds("import { Sink } from \"./store\";\n\nclass Tape extends Base implements Sink {\n  write(line: string) {}\n}\n"), "");
}

#[test]
fn a_changed_type() {
    let story = story();
    let other = [(STORE, "prefix: string", "prefix: RegExp"), (STORE, r#"loadAll("")"#, "loadAll(all)")];
    story.expect(&other, &adds(&run("s.loadAll(\"x\");")), "warn Store.loadAll");
    let wider =
        [(STORE, "prefix: string", "prefix: string | RegExp"), (STORE, r#"loadAll("")"#, "loadAll(all)")];
    story.expect(&wider, &adds(&run("s.loadAll(\"x\");")), "");
}

#[test]
fn a_definition_added_twice() {
    let story = story();
    let helper = [(STORE, "export class", "function tidy() {}\n\nexport class")];
    story.expect(&helper, &[(STORE, "", "\nfunction tidy() {}\n")], "block tidy");
    let merging = [(STORE, "export class", "interface Extra {}\n\nexport class")];
    story.expect(&merging, &[(STORE, "", "\ninterface Extra {}\n")], "");
}
