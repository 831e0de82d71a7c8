//! Recognising how a project is tested.
//!
//! Only what defines a check is protected. Manifests and lock files change in ordinary work.

use std::fs;
use std::path::Path;

#[derive(Default)]
pub struct Stack {
    pub name: &'static str,
    pub run: String,
    pub setup: Option<&'static str>,
    pub caches: Vec<&'static str>,
    pub protect: Vec<&'static str>,
}

struct Project<'a>(&'a Path);

pub fn recognise(project: &Path) -> Vec<Stack> {
    let project = Project(project);
    let mut stacks: Vec<Stack> = [cargo, node, pytest, go].iter().filter_map(|find| find(&project)).collect();
    // A Makefile beside a known toolchain usually just wraps it.
    if stacks.is_empty() {
        stacks.extend(make(&project));
    }
    stacks
}

impl Project<'_> {
    fn has(&self, name: &str) -> bool {
        self.0.join(name).exists()
    }

    fn text(&self, name: &str) -> String {
        let bytes = fs::read(self.0.join(name)).unwrap_or_default();
        String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').to_owned()
    }

    fn has_python_tests(&self, folder: &str) -> bool {
        let names = fs::read_dir(self.0.join(folder)).into_iter().flatten().flatten();
        names
            .filter_map(|entry| entry.file_name().into_string().ok())
            .any(|name| (name.starts_with("test_") && name.ends_with(".py")) || name.ends_with("_test.py"))
    }
}

fn cargo(project: &Project) -> Option<Stack> {
    let flags = if project.text("Cargo.toml").contains("[workspace") { " --workspace" } else { "" };
    project.has("Cargo.toml").then(|| Stack {
        name: "cargo",
        run: format!("cargo test{flags}"),
        caches: vec!["target"],
        protect: vec![".cargo/**"],
        ..Stack::default()
    })
}

fn node(project: &Project) -> Option<Stack> {
    let package: serde_json::Value = serde_json::from_str(&project.text("package.json")).ok()?;
    // `npm init` writes a test script that only fails.
    package["scripts"]["test"].as_str().filter(|script| !script.contains("no test specified"))?;
    let declared = package["packageManager"].as_str().unwrap_or_default();
    let (manager, setup) = if project.has("pnpm-lock.yaml") || declared.starts_with("pnpm@") {
        ("pnpm", "pnpm install")
    } else if project.has("yarn.lock") || declared.starts_with("yarn@") {
        ("yarn", "yarn install")
    } else if project.has("package-lock.json") {
        ("npm", "npm ci")
    } else {
        ("npm", "npm install --no-package-lock")
    };
    Some(Stack {
        name: "node",
        run: format!("{manager} test"),
        setup: Some(setup),
        caches: vec!["node_modules"],
        protect: vec!["package.json#scripts"],
    })
}

fn pytest(project: &Project) -> Option<Stack> {
    let configured =
        ["pyproject.toml", "setup.cfg", "tox.ini"].iter().any(|name| project.text(name).contains("pytest"));
    let found = configured
        || project.has("pytest.ini")
        || project.has("conftest.py")
        || [".", "tests", "test"].iter().any(|folder| project.has_python_tests(folder));
    let (run, setup, caches) = match (project.has("uv.lock"), project.has("poetry.lock")) {
        (true, _) => ("uv run pytest", None, vec![".venv"]),
        (_, true) => ("poetry run pytest", Some("poetry install"), vec![".venv"]),
        _ => ("python3 -m pytest", None, vec![]),
    };
    let mut protect = vec!["pytest.ini"];
    if project.has("pyproject.toml") {
        protect.push("pyproject.toml#tool.pytest");
    }
    found.then(|| Stack { name: "pytest", run: run.to_owned(), setup, caches, protect })
}

fn go(project: &Project) -> Option<Stack> {
    project.has("go.mod").then(|| Stack { name: "go", run: "go test ./...".to_owned(), ..Stack::default() })
}

fn make(project: &Project) -> Option<Stack> {
    let file = ["GNUmakefile", "Makefile", "makefile"].into_iter().find(|name| project.has(name))?;
    let text = project.text(file);
    let defines = |target: &&str| {
        let mut rules = text
            .lines()
            .filter(|line| !line.starts_with(['\t', '#']))
            .filter_map(|line| line.split_once(':'));
        rules.any(|(names, rest)| {
            !rest.starts_with('=') && names.split_whitespace().any(|name| name == *target)
        })
    };
    let run = ["test", "check"]
        .into_iter()
        .find(defines)
        .map_or("make".to_owned(), |target| format!("make {target}"));
    Some(Stack { name: "make", run, protect: vec![file], ..Stack::default() })
}
