use crate::story::{Story, summary};

const CODE: [(&str, &str); 7] = [
    ("src/auth.py", "AUDIENCE = \"api-v1\"\n"),
    ("src/auth.go", "package auth\n\nconst tokenAudience = \"api-v1\"\n"),
    ("src/auth.rs", "pub const AUDIENCE: &'static str = \"api-v1\";\n"),
    ("src/auth.ts", "export const options = {\n  aud: 'api-v1',\n};\n"),
    ("src/Auth.java", "class Auth {\n  Token token = builder().withAudience(\"api-v1\").build();\n}\n"),
    ("lib/auth.rb", "AUDIENCE = ENV.fetch('TOKEN_AUDIENCE', 'api-v1')\n"),
    ("src/auth.kt", "val audience =\r\n    \"api-v1\"\r\n"),
];

const CONFIGURATION: [(&str, &str); 10] = [
    ("deploy/eu.yaml", "auth:\n  audience: api-v1 # checked at the gateway\n"),
    ("deploy/pod.yml", "env:\n  - name: TOKEN_AUDIENCE\n    value: \"api-v1\"\n"),
    ("deploy/list.yaml", "audiences:\n  - api-v1\n"),
    ("compose.yaml", "environment:\n  - \"AUDIENCE=${AUDIENCE:-api-v1}\"\n"),
    ("deploy/eu.json", "\u{feff}{\"auth\": {\"audience\": \"api-v1\"}}\r\n"),
    ("deploy/eu.toml", "[auth]\naudience = 'api-v1'\n"),
    (".env.production", "TOKEN_AUDIENCE=api-v1\n"),
    ("infra/main.tf", "variable \"audience\" {\n  type = string\n  default = \"api-v1\"\n}\n"),
    ("Dockerfile", "FROM scratch\nENV AUDIENCE api-v1\n"),
    ("app.properties", "auth.audience=api-v1\n"),
];

/// Every language and every format, without every pair of them.
fn pairs() -> impl Iterator<Item = [(&'static str, &'static str); 2]> {
    CONFIGURATION.into_iter().zip(CODE.into_iter().cycle()).map(|(configuration, code)| [code, configuration])
}

#[test]
fn a_replaced_value_is_newly_configured() {
    for [code, (path, text)] in pairs() {
        Story::new(&[code]).expect(&[(code.0, "api-v1", "api-v2")], &[(path, "", text)], "block api-v1");
    }
}

#[test]
fn a_value_is_left_behind_in_configuration_or_in_code() {
    for files in pairs() {
        let story = Story::new(&files);
        let [code, configuration] = files.map(|(path, _)| (path, "api-v1", "api-v2"));
        assert_eq!(summary(&story.alone(&[code])), "block api-v1", "{files:?}");
        assert_eq!(summary(&story.alone(&[configuration])), "block api-v1", "{files:?}");
        assert_eq!(summary(&story.alone(&[code, configuration])), "", "{files:?}");
    }
}

#[test]
fn a_finding_has_both_places_the_other_unit_and_a_repair() {
    let story = Story::new(&[CODE[0]]);
    let (moves, keeps) =
        ([("src/auth.py", "api-v1", "api-v2")], [("deploy/eu.yaml", "", CONFIGURATION[0].1)]);
    let finding = &story.merge(&moves, &keeps)[0];
    let message = "deploy/eu.yaml:2 uses \"api-v1\", which early replaced with \"api-v2\" in src/auth.py:1";
    assert_eq!(finding.message, message);
    assert_eq!(finding.with, ["early"]);
    let places: Vec<_> = finding.locations.iter().map(ToString::to_string).collect();
    assert_eq!(places, ["deploy/eu.yaml:2", "src/auth.py:1"]);
    assert_eq!(finding.hints, ["change \"api-v1\" to \"api-v2\""]);
    assert!(finding.change.as_ref().unwrap().ends_with("-AUDIENCE = \"api-v1\"\n+AUDIENCE = \"api-v2\""));
    assert!(story.merge(&keeps, &moves)[0].message.starts_with("deploy/eu.yaml:2 (from early) uses"));
}

#[test]
fn a_short_value_counts_only_under_a_like_name() {
    let story = Story::new(&[("auth.py", "AUDIENCE = \"v1\"\n"), ("pod.yaml", "apiVersion: v1\n")]);
    let moves = [("auth.py", "v1", "v2")];
    story.expect(&moves, &[("eu.yaml", "", "audience: v1\n")], "block v1");
    story.expect(&moves, &[("eu.yaml", "", "apiVersion: v1\n")], "");
    assert_eq!(summary(&story.alone(&moves)), "");
}

#[test]
fn near_misses_stay_quiet() {
    let story = Story::new(&[CODE[0], ("ci.yaml", "uses: actions/checkout@v3\ntimeout: 30\n")]);
    let moves = ("src/auth.py", "api-v1", "api-v2");
    for (path, text) in [
        ("deploy/eu.yaml", "audience: api-v10\n"),
        ("deploy/eu.yaml", "# audience: api-v1\n"),
        ("deploy/eu.yaml", "audiences: [api-v1, api-v2]\n"),
        ("deploy/eu.yaml", "audiences:\n  - api-v1\n  - api-v2\n"),
        ("docs/auth.md", "audience: api-v1\n"),
    ] {
        story.expect(&[moves], &[(path, "", text)], "");
        assert_eq!(summary(&story.alone(&[moves, (path, "", text)])), "", "{text}");
    }
    let keeps = [("deploy/eu.yaml", "", "audience: api-v1\n")];
    story.expect(&[moves, ("src/auth.py", "", "LEGACY = \"api-v1\"\n")], &keeps, "");
    let pins = [("ci.yaml", "@v3", "@v4"), ("ci.yaml", "30", "60")];
    story.expect(&pins, &[("nightly.yaml", "", "uses: actions/checkout@v3\ntimeout: 30\n")], "");
    assert_eq!(summary(&story.alone(&[moves, ("deploy/eu.yaml", "", "bucket: api-v1\n")])), "");
}

#[test]
fn a_test_that_the_old_value_is_refused_does_not_excuse_configuration() {
    let story = Story::new(&[CODE[0]]);
    let moves =
        [("src/auth.py", "api-v1", "api-v2"), ("tests/test_auth.py", "", "assert not accepts(\"api-v1\")\n")];
    story.expect(&moves, &[("deploy/eu.yaml", "", "audience: api-v1\n")], "block api-v1");
}

#[test]
fn a_renamed_key() {
    let files = [
        (
            "config.go",
            "package app\n\ntype Config struct {\n\tLimit int `yaml:\"rate_limit,omitempty\"`\n}\n",
        ),
        ("us.yaml", "rate_limit: 5\n"),
        ("main.py", "url = os.environ[\"DATABASE_URL\"]\n"),
        (".env", "DATABASE_URL=postgres://db\n"),
    ];
    let story = Story::new(&files);
    let renames = ["config.go", "us.yaml"].map(|path| (path, "rate_limit", "request_limit"));
    story.expect(&renames, &[("eu.yaml", "", "rate_limit: 9\n")], "block rate_limit");
    story.expect(&renames, &[("eu.yaml", "", "burst_rate_limit: 9\n")], "");
    assert_eq!(summary(&story.alone(&[("main.py", "DATABASE_URL", "STORE_URL")])), "block DATABASE_URL");
}

#[test]
fn a_key_added_twice() {
    let story = Story::new(&[("app.yaml", "web:\n  a: 1\n  b: 2\n  c: 3\nworker:\n  d: 4\n")]);
    let first = [("app.yaml", "web:\n", "web:\n  port: 80\n")];
    story.expect(&first, &[("app.yaml", "  c: 3\n", "  c: 3\n  port: 81\n")], "block port");
    story.expect(&first, &[("app.yaml", "", "  port: 81\n")], "");
}

#[test]
fn old_wording_in_expected_output() {
    let output: String = (0..6).map(|case| format!("case {case}: the type is 'int{case}'\n")).collect();
    let story = Story::new(&[("tests/a.out", &output), ("cli.py", "fail(\"could not open the ledger\")\n")]);
    let requotes = [("tests/a.out", "'", "`")];
    story.expect(&requotes, &[("tests/b.out", "", "so the type is 'str'\n")], "warn the type is '");
    story.expect(&requotes, &[("tests/b.out", "", "the name is 'str'\n")], "");
    let rewords = [("cli.py", "could not open", "cannot open")];
    let expects = [("tests/c.out", "", "error: could not open the ledger\n")];
    story.expect(&rewords, &expects, "warn could not open the ledger");
}
