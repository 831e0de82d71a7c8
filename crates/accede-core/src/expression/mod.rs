//! CEL expressions from the policy, evaluated over JSON.

mod arithmetic;

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::str::FromStr;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use cel::{Context, Env, Program, RuntimeOptions};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

const LONGEST: usize = 2_000;
const MOST_ITERATIONS: u64 = 1_000_000;
/// The parser recurses for each bracket, with large frames.
const PARSER_STACK: usize = 64 << 20;
const PROGRAMS_KEPT: usize = 256;

/// Parsing is slow, and an approval's condition is read from the ledger at each use.
static PROGRAMS: LazyLock<Mutex<HashMap<String, Arc<Program>>>> = LazyLock::new(Mutex::default);

static ENVIRONMENT: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut environment = Env::stdlib();
    environment.set_options(RuntimeOptions::default().with_max_iterations(MOST_ITERATIONS));
    arithmetic::add_to(&mut environment).expect("the names are free");
    Arc::new(environment)
});

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct Expression {
    source: String,
    program: Arc<Program>,
}

impl Expression {
    pub fn evaluate(&self, variables: &[(&str, &Value)]) -> Result<Value, String> {
        let mut context = Context::with_env(ENVIRONMENT.clone());
        for (name, value) in variables {
            context.add_variable_from_value(*name, to_cel(value));
        }
        let failed = |cause: &dyn Display| format!("`{self}` could not be evaluated: {cause}");
        let value = self.program.execute(&context).map_err(|cause| failed(&cause))?;
        value.json().map_err(|cause| failed(&cause))
    }

    /// Evaluates a condition. Anything but true or false is an error.
    pub fn holds(&self, variables: &[(&str, &Value)]) -> Result<bool, String> {
        let value = self.evaluate(variables)?;
        value.as_bool().ok_or_else(|| format!("`{self}` gave {value}, not true or false"))
    }

    /// The parsed form, with macros expanded.
    pub fn tree(&self) -> &cel::IdedExpr {
        self.program.expression()
    }

    /// The keys under which the map `variable` is read, or `None` if any key may be.
    pub fn keys_of(&self, variable: &str) -> Option<Vec<&str>> {
        self.source.split(variable).skip(1).map(literal_key).collect()
    }
}

/// The key in a leading `["key"]`.
fn literal_key(text: &str) -> Option<&str> {
    let text = text.strip_prefix('[')?;
    let quote = text.chars().next().filter(|first| "\"'".contains(*first))?;
    let (key, rest) = text[1..].split_once(quote)?;
    (rest.starts_with(']') && !key.contains('\\')).then_some(key)
}

/// Whole numbers become `int`, like CEL's own literals; its serde bridge would make them `uint`.
fn to_cel(value: &Value) -> cel::Value {
    match value {
        Value::Null => cel::Value::Null,
        Value::Bool(flag) => (*flag).into(),
        Value::Number(number) => match number.as_i64() {
            Some(whole) => whole.into(),
            None => number.as_f64().unwrap_or(f64::NAN).into(),
        },
        Value::String(text) => text.clone().into(),
        Value::Array(items) => items.iter().map(to_cel).collect::<Vec<_>>().into(),
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| (key.clone(), to_cel(value))).collect::<HashMap<_, _>>().into()
        }
    }
}

impl FromStr for Expression {
    type Err = String;

    fn from_str(source: &str) -> Result<Self, String> {
        if source.len() > LONGEST {
            return Err(format!("an expression may have at most {LONGEST} bytes"));
        }
        let programs = || PROGRAMS.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(program) = programs().get(source) {
            return Ok(Self { source: source.to_owned(), program: program.clone() });
        }
        let compile = || ENVIRONMENT.compile(source).map_err(|errors| errors.to_string());
        let program = stacker::grow(PARSER_STACK, compile).map_err(|errors| {
            format!("`{source}` is not a CEL expression: {}", errors.lines().next().unwrap_or_default())
        })?;
        let (program, mut programs) = (Arc::new(program), programs());
        if programs.len() == PROGRAMS_KEPT {
            programs.clear();
        }
        programs.insert(source.to_owned(), program.clone());
        Ok(Self { source: source.to_owned(), program })
    }
}

impl TryFrom<String> for Expression {
    type Error = String;

    fn try_from(source: String) -> Result<Self, String> {
        source.parse()
    }
}

impl From<Expression> for String {
    fn from(expression: Expression) -> Self {
        expression.source
    }
}

impl PartialEq for Expression {
    fn eq(&self, other: &Self) -> bool {
        self.source == other.source
    }
}

impl Display for Expression {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.source)
    }
}
