use crate::story::Story;

#[test]
fn a_file_that_does_not_parse_never_blocks() {
    let story = Story::new(&[("store.py", "def connect(path):\n    pass\n")]);
    let (renames, imports) = (("store.py", "connect", "dial"), ("app.py", "", "from store import connect\n"));
    story.expect(&[renames], &[imports], "block connect");
    story.expect(&[renames], &[imports, ("app.py", "", "def broken(:\n")], "warn connect");
    story.expect(&[renames, ("store.py", "", "class (\n")], &[imports], "warn connect");
}

#[test]
fn a_definition_in_a_file_that_became_unreadable_is_not_gone() {
    let story = Story::new(&[("store.py", "def connect(path):\n    pass\n")]);
    story.expect(&[("store.py", "", "\0")], &[("app.py", "", "from store import connect\n")], "");
}

#[test]
fn scrambled_files_never_crash() {
    let pieces: Vec<&str> =
        "load|Store|(|)|{|}|[|]|.|::|,|:| = | := |\n|\n\t|\n    | |\"|'|`|é|世|func |fn |def |class |\
        import |use |struct {|return |self|m!(|api-v1|api-v2|12|13|#|\r\n"
            .split('|')
            .collect();
    let paths = ["a.go", "a.rs", "a.py", "a.ts", "A.java", "a.yaml", "tests/a.out", "migrations/1_é.sql"];
    let mut state = 0x9e37_79b9_7f4a_7c15_u64;
    let mut scramble = |mark: &str| {
        let mut piece = || {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            pieces[(state >> 33) as usize % pieces.len()]
        };
        format!("{mark} {}\n", (0..60).map(|_| piece()).collect::<String>())
    };
    for _ in 0..25 {
        let [top, bottom, new_top, new_bottom] = ["top", "bottom", "first", "second"].map(&mut scramble);
        let text = format!("{top}one\ntwo\nthree\n{bottom}");
        let story = Story::new(&paths.map(|path| (path, text.as_str())));
        let one = paths.map(|path| (path, top.as_str(), new_top.as_str()));
        let other = paths.map(|path| (path, bottom.as_str(), new_bottom.as_str()));
        for finding in story.merge(&one, &other).into_iter().chain(story.alone(&one)) {
            assert!(finding.locations.len() >= 2, "{finding:?}");
        }
    }
}
