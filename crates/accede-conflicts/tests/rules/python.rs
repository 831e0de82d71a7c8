use crate::story::{Step, Story};

const STORE: &str = "shop/store.py";

fn story() -> Story {
    Story::new(&[(
        STORE,
        r#"import json
from abc import ABC, abstractmethod
from dataclasses import dataclass


@dataclass
class Item:
    name: str


class Sink(ABC):
    @abstractmethod
    def write(self, line): ...


class Store:
    def __init__(self, path):
        self.root_path = path

    def load_all(self, prefix: str, deep=False):
        total = json.loads(prefix)
        first(total)
        second()
        third()
        return 1, 2


def connect(path):
    return Store(path).load_all("")
"#,
    )])
}

/// A function that runs this statement.
fn run(statement: &str) -> String {
    let opening = "from shop import store\nfrom shop.store import Store, Item\n\n\ndef run(s: Store):\n    ";
    [opening, statement, "\n"].concat()
}

/// A new file with this text.
fn adds(text: &str) -> [Step<'_>; 1] {
    [("shop/app.py", "", text)]
}

#[test]
fn a_removed_name() {
    let story = story();
    let rename = [(STORE, "def connect", "def dial")];
    story.expect(&rename, &adds(&run("store.connect(\"x\")")), "block connect");
    story.expect(&rename, &adds("from .store import connect\n"), "block connect");
    story.expect(&rename, &adds("from sqlite3 import connect\n\nconnect(\"x\")\n"), "");
    let alias = [(STORE, "def connect", "def dial"), (STORE, "", "\n\nconnect = dial\n")];
    story.expect(&alias, &adds(&run("store.connect(\"x\")")), "");
}

#[test]
fn a_removed_member() {
    let story = story();
    let method = [(STORE, "load_all", "fetch_all")];
    story.expect(&method, &adds(&run("s.load_all(\"x\")")), "block Store.load_all");
    story.expect(&method, &adds(&run("store.connect(\"x\").load_all(\"x\")")), "block Store.load_all");
    story.expect(&method, &adds("import yaml\n\nyaml.load_all(\"x\")\n"), "");
    let attribute = [(STORE, "root_path", "home")];
    story.expect(&attribute, &adds(&run("print(s.root_path)")), "block Store.root_path");
}

#[test]
fn a_removed_import_or_local() {
    let story = story();
    let import = [(STORE, "import json\n", ""), (STORE, "json.loads", "int")];
    story.expect(&import, &[(STORE, "third()", "third(json.dumps(1))")], "block json");
    story.expect(&import, &[(STORE, "third()", "third(json=1)")], "");
    let local = [(STORE, "total", "amount")];
    story.expect(&local, &[(STORE, "third()", r#"third(f"{total}")"#)], "block total");
    story.expect(&local, &[(STORE, "third()", "for total in third(): print(total)")], "");
}

#[test]
fn a_changed_arity() {
    let story = story();
    let required = [(STORE, "connect(path)", "connect(path, user)")];
    story.expect(&required, &adds(&run("store.connect(\"x\")")), "block connect");
    story.expect(&required, &adds(&run("store.connect(*arguments)")), "");
    let optional = [(STORE, "connect(path)", "connect(path, user=None)")];
    story.expect(&optional, &adds(&run("store.connect(\"x\")")), "");
    let keyword = [(STORE, "deep=", "recursive=")];
    story.expect(&keyword, &adds(&run("s.load_all(\"x\", deep=True)")), "block Store.load_all");
    story.expect(&keyword, &adds(&run("s.load_all(\"x\", True)")), "");
    let constructor =
        [(STORE, "(self, path)", "(self, path, user)"), (STORE, "Store(path)", "Store(path, 0)")];
    story.expect(&constructor, &adds(&run("Store(\"x\")")), "block Store");
}

#[test]
fn a_changed_return_count() {
    let story = story();
    let third = [(STORE, "return 1, 2", "return 1, 2, 3")];
    story.expect(&third, &adds(&run("a, b = s.load_all(\"x\")")), "block Store.load_all");
    story.expect(&third, &adds(&run("a, *rest = s.load_all(\"x\")")), "");
}

#[test]
fn a_required_field() {
    let story = story();
    let required = [(STORE, "    name: str\n", "    name: str\n    price: int\n")];
    story.expect(&required, &adds(&run("Item(name=\"x\")")), "block Item");
    let optional = [(STORE, "    name: str\n", "    name: str\n    price: int = 0\n")];
    story.expect(&optional, &adds(&run("Item(name=\"x\")")), "");
}

#[test]
fn a_required_method() {
    let story = story();
    let required = [(STORE, "line): ...\n", "line): ...\n\n    @abstractmethod\n    def flush(self): ...\n")];
    story.expect(
        &required,
        &adds("from shop.store import Sink\n\n\nclass Tape(Sink):\n    def write(self, line): ...\n"),
        "block Sink.flush",
    );
    let provided = [(STORE, "line): ...\n", "line): ...\n\n    def flush(self): ...\n")];
    story.expect(
        &provided,
        &adds("from shop.store import Sink\n\n\nclass Tape(Sink):\n    def write(self, line): ...\n"),
        "",
    );
}

#[test]
fn a_changed_type() {
    let story = story();
    let retype = [(STORE, "prefix: str", "prefix: bytes"), (STORE, r#"load_all("")"#, r#"load_all(b"")"#)];
    story.expect(&retype, &adds(&run("s.load_all(\"x\")")), "warn Store.load_all");
    let annotate = [(STORE, "connect(path)", "connect(path: str)")];
    story.expect(&annotate, &adds(&run("store.connect(\"x\")")), "");
}

#[test]
fn a_definition_added_twice() {
    let story = story();
    let helper = [(STORE, "class Sink", "def tidy(): ...\n\n\nclass Sink")];
    story.expect(&helper, &[(STORE, "", "\n\ndef tidy(): ...\n")], "block tidy");
    story.expect(&helper, &adds("def tidy(): ...\n"), "");
}
