//! Single values. What is taken must also print as something that reads back the same.

use std::fmt::{Debug, Display};
use std::str::FromStr;

use accede_core::validate::gate::scripts;
use accede_core::{Amount, Expression, Pattern, Permission, Span, check_numbers};
use accede_flow::Formula;
use accede_testkit::fuzz_text;
use serde_json::{Value, json};

fn reread<T: FromStr + Display + PartialEq + Debug>(text: &str) -> Option<T> {
    let value: T = text.parse().ok()?;
    assert_eq!(value.to_string().parse().ok().as_ref(), Some(&value));
    Some(value)
}

#[test]
fn durations() {
    fuzz_text(3000, &["250ms", "1h 30m", "3653d"], |text| reread::<Span>(text).is_some());
}

#[test]
fn amounts_are_exact_with_or_without_quotes() {
    assert!(("0".repeat(100_000) + "1").parse::<Amount>().is_err());
    fuzz_text(5000, &["120.50", "0.000000001", "1000000000000000", "99999999.999999"], |text| {
        let quoted = reread::<Amount>(text);
        let number = serde_json::from_str(text).ok().filter(Value::is_number);
        let bare = number.filter(|_| check_numbers(text.as_bytes()).is_ok() && !text.contains(['e', 'E']));
        if let (Some(quoted), Some(Ok(bare))) = (quoted, bare.as_ref().map(Amount::from_json)) {
            assert_eq!(bare, quoted);
        }
        quoted.is_some()
    });
}

#[test]
fn patterns() {
    fuzz_text(1000, &["src/**/*.{rs,py}", "./docs/", "pages/[a-z]?.tsx", "**/é*"], |text| {
        let Some(pattern) = reread::<Pattern>(text) else { return false };
        for path in ["src/a/b.rs", "docs/é", &format!("{}/x", pattern.root()), "pages/a"] {
            assert!(!pattern.matches(path) || path.starts_with(pattern.root()));
        }
        assert!(pattern.matches(pattern.as_str()));
        true
    });
}

#[test]
fn permissions() {
    let all: Permission = "modify:**".parse().unwrap();
    fuzz_text(1000, &["modify:src/**", "set:orders/*", "spend:{a,b}", "effect:shop.*"], |text| {
        let Some(permission) = reread::<Permission>(text) else { return false };
        assert_eq!(all.includes(&permission), permission.verb == all.verb);
        true
    });
}

#[test]
fn expressions() {
    let values = json!({"a": 2, "b": [1.5, "é", null]});
    let samples =
        ["values['a'] + 1 > 2 || !(values.b[0] < 1)", "values.b.map(x, {'k': x}).size() / 3 == nodes.a"];
    fuzz_text(300, &samples, |text| {
        let Ok(expression) = text.parse::<Expression>() else { return false };
        let _ = (expression.evaluate(&[("values", &values)]), expression.keys_of("values"));
        text.parse::<Formula>().is_ok()
    });
}

#[test]
fn commands_whose_scripts_are_protected() {
    let samples =
        ["cd web && npm test; make -C docs -f a.mk", "A=b timeout 5 bash -euo pipefail -c 'sh -x ./a b'"];
    fuzz_text(1000, &samples, |command| !scripts(command).is_empty());
}
