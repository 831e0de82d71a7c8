use accede_core::{Actor, Error};
use accede_engine::Engine;
use accede_flow::{NewRun, Runner, Workflow};

/// Nodes are separated by `|`, and the first is on line 3.
fn parse(nodes: &str, contract: &str) -> Result<Workflow, Error> {
    let text =
        format!("name: test\nnodes:\n  {}\ncontract: {{ {contract} }}\n", nodes.replace(" | ", "\n  "));
    Workflow::parse("f.yaml", text.as_bytes())
}

#[test]
fn unsafe_shapes_are_refused_with_line_cause_and_cure() {
    let two = "a: {expr: 1} | b: {expr: 2}";
    let either = "a: {expr: 1, when: input.x} | b: {expr: 2, when: '!input.x'}";
    for (nodes, contract, message, hint) in [
        (
            "a: {expr: 1, after: b} | b: {expr: 1, after: a}",
            "",
            "3: a cycle: a after b after a",
            "take b out",
        ),
        ("a: {expr: 1, after: a}", "", "3: a cycle: a after a", "take a out"),
        ("a: {expr: 1} | b: {expr: nodes.a}", "", "4: b reads a, which need not", "add `after: [a]` to b"),
        ("a: {expr: 1, when: nodes.b} | b: {expr: 1, after: a}", "", "3: a reads b, which cannot", ""),
        (
            "a-b: {expr: 1} | c: {expr: nodes.a-b, after: a-b}",
            "",
            "4: c reads a, which is no",
            "nodes[\"a-b\"]",
        ),
        ("a: {effect: x, args: {to: bob}}", "", "3: `args` of a uses `bob`", "quotes"),
        ("search: {expr: 1} | b: {join: serch}", "", "4: b names serch", "`search`"),
        (
            "a: {run: x, writes: src} | b: {run: x, reads: src/a.py}",
            "",
            "4: a writes src while b",
            "`after: [a]` to b",
        ),
        ("a: {run: x, reads: '**/*.py'} | b: {run: x, writes: src/a.py}", "", "3: b writes src/a.py", "to a"),
        ("a: {run: x, for_each: input, writes: f}", "", "3: the items of a all write f", "parallel: 1"),
        (
            "a: {effect: x, args: '1'} | b: {effect: x, args: '2'}",
            "",
            "4: a and b both own",
            "`after: [a]` to b",
        ),
        ("a: {effect: x} | b: {effect: x, after: a}", "", "4: a and b both own", "keep one"),
        ("a: {agent: x} | b: {commit: a} | c: {commit: a}", "", "5: b and c both commit", "keep one"),
        ("a: {run: x} | b: {commit: a}", "", "4: b commits a, which is no agent", ""),
        ("a: {run: x} | b: {effect: x}", "", "4: b would take effect while a", "add `after: [a]` to b"),
        (
            "a: {effect: x} | b: {ask: x, after: a} | c: {effect: y, after: a}",
            "",
            "5: c would take effect",
            "[b]",
        ),
        (two, "order: [[a, b]]", "5: the contract puts a before b", "add `after: [a]` to b"),
        (two, "required: [c]", "5: the contract names c", ""),
        (two, "forbidden: [a]", "5: the contract forbids a", "`when`"),
        (either, "required: [a, b]", "5: the contract requires a and b", ""),
        ("a: {expr: 1} | b: {run: x, expr: 1}", "", "4: b: a node has exactly one", ""),
        ("a: {expr: 1} | b: {run: x, fresh: 1s}", "", "4: b: `fresh` does not go with `run`", ""),
        ("a: {expr: 1} | b: {run: x, timout: 1s}", "", "4: unknown field `timout`", "`timeout`"),
        ("a: {expr: 1} | b: {run: x, timeout: 5}", "", "4: ", ""),
        ("a: {expr: 1} | b: {expr: '1 +'}", "", "4: `1 +` is not a CEL", ""),
        ("a: {expr: 1} | a: {expr: 2}", "", "4: ", ""),
        ("a: {http: 'ftp://x'}", "", "3: a: the URL must", ""),
        ("a: {run: x, schema: {type: 7}}", "", "3: a: the schema is wrong", ""),
    ] {
        let Err(error) = parse(nodes, contract) else { panic!("{nodes} passed") };
        assert!(error.message.starts_with(&format!("f.yaml:{message}")), "{nodes}: {error}");
        assert!(error.hints.join("\n").contains(hint), "{nodes}: {:?}", error.hints);
    }
}

#[test]
fn near_misses_pass() {
    for nodes in [
        "a: {run: x, writes: f} | m: {expr: 1, after: a} | b: {run: x, writes: f, after: m}",
        "a: {run: x, reads: f} | b: {run: x, reads: f}",
        "a: {run: x, writes: src} | b: {run: x, writes: src2}",
        "a: {run: x, writes: 'src/*.py'} | b: {run: x, writes: src/a.md}",
        "a: {effect: x} | b: {effect: y} | log: {run: x, after: a}",
        "a: {effect: x, args: '1'} | b: {effect: x, args: '2', after: a}",
        "ok: {ask: x, when: input.n > 5} | a: {effect: x, after: ok} | b: {effect: x, when: input.n <= 5}",
    ] {
        parse(nodes, "").map(drop).unwrap_or_else(|error| panic!("{nodes}: {error}"));
    }
}

#[test]
fn ten_thousand_nodes_are_checked_run_and_read_back() {
    let chain: String =
        (1..10_000).map(|next| format!(" | n{next}: {{run: x, after: n{}}}", next - 1)).collect();
    let folder = tempfile::tempdir().unwrap();
    let engine = Engine::open(folder.path()).unwrap();
    let workflow =
        parse(&format!("n0: {{expr: 1, when: 'false'}}{chain} | end: {{join: n9999}}"), "").unwrap();
    let run = Runner::new(&engine).run(&Actor::agent("a"), &workflow, NewRun::default()).unwrap();
    assert_eq!(run.output["_skipped"][0], "n9999");
    assert_eq!(Runner::new(&engine).show(&run.summary.run).unwrap().nodes, run.nodes);
    let cycle = parse(&format!("n0: {{expr: 1, after: n9999}}{chain}"), "").map(drop).unwrap_err();
    assert!(cycle.code == "cycle" && cycle.message.len() < 500);
}
