use accede_workspace::propose_policy;

use crate::scratch::write;

#[test]
fn each_kind_of_project_gets_its_own_check() {
    let scripts = ("package.json", "\u{feff}{\"scripts\": {\"test\": \"vitest\"}}");
    let cases: [(&[_], &[&str]); 9] = [
        (&[("Cargo.toml", "[workspace]"), ("Makefile", "test:")], &["cargo test --workspace"]),
        (&[scripts], &["npm test"]),
        (&[scripts, ("pnpm-lock.yaml", "")], &["pnpm test"]),
        (&[scripts, ("yarn.lock", ""), ("go.mod", "")], &["go test ./...", "yarn test"]),
        (&[("tests/test_cart.py", "")], &["python3 -m pytest"]),
        (&[("pyproject.toml", "[tool.pytest.ini_options]"), ("uv.lock", "")], &["uv run pytest"]),
        (&[("Makefile", "test := 1\r\nall check: a.out\r\n")], &["make check"]),
        (&[("package.json", r#"{"scripts": {"test": "echo Error: no test specified"}}"#)], &[]),
        (&[], &[]),
    ];
    for (files, expected) in cases {
        let project = tempfile::tempdir().unwrap();
        files.iter().for_each(|(name, text)| write(project.path(), name, text));
        let policy: toml::Table = propose_policy(project.path(), Some("main")).unwrap().parse().unwrap();
        let checks = policy.get("checks").into_iter().flat_map(|checks| checks.as_table().unwrap().values());
        assert_eq!(checks.map(|check| check["run"].as_str().unwrap()).collect::<Vec<_>>(), expected);
    }
}
