//! Arithmetic as on paper. CEL's own would make 0.1 + 0.2 exceed 0.3, and 1999 / 100 be 19, and these are often money.

use std::cmp::Ordering;
use std::panic::{RefUnwindSafe, UnwindSafe};

use cel::common::ast::{CallExpr, Expr, operators};
use cel::common::types::DYN_TYPE;
use cel::common::value::{CowVal, Val};
use cel::parser::Macro;
use cel::{DeclarationError, Env, ExecutionError, Value};
use rust_decimal::{Decimal, RoundingStrategy};

use crate::amount::read_decimal;

/// The product of two decimals with so many places is still exact.
const MOST_PLACES: u32 = Decimal::MAX_SCALE / 2;

type Calculated = Result<Value, ExecutionError>;
type Operator = (&'static str, fn(Decimal, Decimal) -> Option<Decimal>, fn(Value, Value) -> Calculated);

type Comparison = (&'static str, fn(Ordering) -> bool);

const COMPARISONS: [Comparison; 4] = [
    (operators::LESS, Ordering::is_lt),
    (operators::LESS_EQUALS, Ordering::is_le),
    (operators::GREATER, Ordering::is_gt),
    (operators::GREATER_EQUALS, Ordering::is_ge),
];
const OPERATORS: [Operator; 5] = [
    (operators::ADD, Decimal::checked_add, |left, right| left + right),
    (operators::SUBSTRACT, Decimal::checked_sub, |left, right| left - right),
    (operators::MULTIPLY, Decimal::checked_mul, |left, right| left * right),
    (operators::DIVIDE, Decimal::checked_div, |left, right| left / right),
    (operators::MODULO, Decimal::checked_rem, |left, right| left % right),
];

pub fn add_to(environment: &mut Env) -> Result<(), DeclarationError> {
    for operator @ (symbol, ..) in OPERATORS {
        replace(environment, symbol, move |[left, right]| calculate(operator, left, right))?;
    }
    for (symbol, holds) in COMPARISONS {
        replace(environment, symbol, move |[left, right]| {
            compare(left, right).map(|order| holds(order).into())
        })?;
    }
    declare(environment, "round", |[value, places]| round(value, places))?;
    declare(environment, "sum", |[list]| match list {
        Value::List(items) => {
            items.iter().try_fold(0.into(), |sum, item| calculate(OPERATORS[0], sum, item.clone()))
        }
        _ => Err(ExecutionError::function_error("sum", "it takes a list of numbers")),
    })
}

/// An operator cannot be overloaded, so each use of it is parsed as a call, named with an `@` in front.
fn replace(
    environment: &mut Env,
    symbol: &'static str,
    function: impl Function<2>,
) -> Result<(), DeclarationError> {
    environment.add_macro(Macro::global(symbol, 2, move |helper, _, args| {
        let call = CallExpr { func_name: format!("@{symbol}"), target: None, args: std::mem::take(args) };
        Ok(Some(helper.next_expr(Expr::Call(call))))
    }))?;
    declare(environment, &format!("@{symbol}"), function)
}

trait Function<const N: usize>:
    Fn([Value; N]) -> Calculated + Send + Sync + UnwindSafe + RefUnwindSafe + 'static
{
}
impl<const N: usize, F: Fn([Value; N]) -> Calculated + Send + Sync + UnwindSafe + RefUnwindSafe + 'static>
    Function<N> for F
{
}

fn declare<const N: usize>(
    environment: &mut Env,
    name: &str,
    function: impl Function<N>,
) -> Result<(), DeclarationError> {
    environment.add_overload_with(name, name, Vec::from([DYN_TYPE; N]), move |args| {
        let values =
            args.iter().map(|argument| argument.as_ref().try_into()).collect::<Result<Vec<Value>, _>>()?;
        let result = function(values.try_into().expect("an overload gets as many arguments as it declares"))?;
        Box::<dyn Val>::try_from(result).map(CowVal::Owned)
    })
}

fn calculate((symbol, exact, plain): Operator, left: Value, right: Value) -> Calculated {
    if let (operators::ADD, Some(one), Some(other)) = (symbol, numeral(&left), numeral(&right)) {
        let message = format!(
            "{one:?} and {other:?} are text: add them with sum([a, b]), or join them with a separator"
        );
        return Err(ExecutionError::function_error("+", message));
    }
    if [operators::DIVIDE, operators::MODULO].contains(&symbol) && float(&right) == Some(0.0) {
        return Err(ExecutionError::DivisionByZero(left));
    }
    let short = |value| decimal(value).filter(|decimal| decimal.scale() <= MOST_PLACES);
    if let Some(result) =
        short(&left).zip(short(&right)).and_then(|(left, right)| number(exact(left, right)?))
    {
        return Ok(result);
    }
    match (float(&left).zip(float(&right)), left, right) {
        // Whole numbers that overflow are an error, and no float.
        (None, left, right) | (_, left @ Value::Int(_), right @ Value::Int(_)) => plain(left, right),
        (Some((left, right)), ..) => plain(left.into(), right.into()),
    }
}

fn compare(left: Value, right: Value) -> Result<Ordering, ExecutionError> {
    let as_numbers = || match decimal(&left).zip(decimal(&right)) {
        Some((left, right)) => Some(left.cmp(&right)),
        None => float(&left)?.partial_cmp(&float(&right)?),
    };
    let order =
        numeral(&left).or(numeral(&right)).and_then(|_| as_numbers()).or_else(|| left.partial_cmp(&right));
    order.filter(|_| left != Value::Null).ok_or(ExecutionError::ValuesNotComparable(left, right))
}

fn round(value: Value, places: Value) -> Calculated {
    let rounded = match (decimal(&value), places) {
        (Some(decimal), Value::Int(places @ 0..=9)) => {
            number(decimal.round_dp_with_strategy(places as u32, RoundingStrategy::MidpointAwayFromZero))
        }
        _ => None,
    };
    rounded.ok_or_else(|| ExecutionError::function_error("round", "it takes a number, and 0 to 9 places"))
}

/// Money often comes as text, so text that is only a numeral stands for its number.
fn numeral(value: &Value) -> Option<&str> {
    let Value::String(text) = value else { return None };
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    text.strip_prefix('-').unwrap_or(text).splitn(2, '.').all(is_digits).then_some(text)
}

/// A float stands for the shortest decimal that reads as it, which is what was written.
fn decimal(value: &Value) -> Option<Decimal> {
    let decimal: Decimal = match value {
        Value::Int(whole) => (*whole).into(),
        Value::Float(float) => read_decimal(&float.to_string())?,
        text => read_decimal(numeral(text)?)?,
    };
    Some(decimal.normalize())
}

fn float(value: &Value) -> Option<f64> {
    match value {
        Value::Int(whole) => Some(*whole as f64),
        Value::Float(float) => Some(*float),
        text => numeral(text)?.parse().ok(),
    }
}

/// What may be an amount keeps all its digits, as text if a float would lose some.
fn number(result: Decimal) -> Option<Value> {
    let (result, text) = (result.normalize(), result.normalize().to_string());
    if result.is_integer() {
        return text.parse().ok().map(Value::Int);
    }
    let float = Value::Float(text.parse().ok()?);
    let is_kept = result.scale() > crate::amount::MOST_PLACES || decimal(&float) == Some(result);
    Some(if is_kept { float } else { text.into() })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::Expression;

    fn evaluate(source: &str) -> Result<Value, String> {
        source
            .parse::<Expression>()?
            .evaluate(&[("args", &json!({"price": 19.99, "count": 3, "cents": 1999}))])
    }

    #[test]
    fn results_are_those_of_decimals_whatever_the_types() {
        for (source, expected) in [
            ("args.price + 4.95", json!(24.94)),
            ("args.price * args.count", json!(59.97)),
            ("args.price * 1.25", json!(24.9875)),
            ("20 * 1.25", json!(25)),
            ("args.cents / 100", json!(19.99)),
            ("int(args.cents / 100)", json!(19)),
            ("0.1 + 0.2 <= 0.3 && 1 - 0.9 == 0.1 && 7.5 % 2 == 1.5", json!(true)),
            ("[round(100 / 3, 2), round(1.005, 2), round(-2.5, 0)]", json!([33.33, 1.01, -3])),
            ("[1, 2].map(n, n * 0.1 + 0.2)", json!([0.3, 0.4])),
            ("9007199254740993 + 2", json!(9_007_199_254_740_995_i64)),
            ("[1e300 * 2, 2 * 1e-300]", json!([2e300, 2e-300])),
            (
                "['19.99' * 3, '4.99' + 9000, sum(['20', '5', 0.1]), sum([])]",
                json!([59.97, 9004.99, 25.1, 0]),
            ),
            ("'1000.00' > '20.00' && '19.99' < 20 && 2 >= 1.5 && 'b' > 'a'", json!(true)),
            ("'2027-01-31' < '2027-02-01' ? '12' + '-' + '3' : ''", json!("12-3")),
            ("[round('19.99' * (1 / 3), 2), '19.9900000000000000' * 3]", json!([6.66, 59.97])),
            ("'100000000000000000000000000000' > '20'", json!(true)),
            ("100000000 + 0.000000001", json!("100000000.000000001")),
            ("['a' + 'b'] + ['c']", json!(["ab", "c"])),
        ] {
            assert_eq!(evaluate(source), Ok(expected), "{source}");
        }
        for source in [
            "1 / 0",
            "1.5 / 0.0",
            "9223372036854775807 + 1",
            "'20' + '5'",
            "'a' + 1",
            "'a' < 1",
            "null <= null",
            "round('a', 2)",
        ] {
            assert!(evaluate(source).is_err(), "{source}");
        }
    }

    #[test]
    fn sums_and_products_of_cents_agree_with_whole_numbers() {
        let mut random = fastrand::Rng::with_seed(1);
        let expression: Expression = "args[0] * args[1] + args[2] == args[3] / 100".parse().unwrap();
        for _ in 0..2_000 {
            let (price, count, fee) =
                (random.i64(0..100_000_000), random.i64(0..1_000), random.i64(0..10_000));
            let args = json!([price as f64 / 100.0, count, fee as f64 / 100.0, price * count + fee]);
            assert_eq!(expression.holds(&[("args", &args)]), Ok(true), "{args}");
        }
    }
}
