//! Reading a dotted key from YAML, JSON, TOML or `.env`.

use serde_json::Value;

/// Every value at `key`: one for each document, and for each item where the path crosses a list.
pub fn values_at(path: &str, bytes: &[u8], key: &str) -> Result<Vec<Value>, String> {
    let text = String::from_utf8_lossy(bytes);
    let documents = parse(path, text.trim_start_matches('\u{feff}'))
        .map_err(|cause| cause.lines().next().unwrap_or_default().to_owned())?;
    Ok(documents.iter().flat_map(|document| follow(document, key)).cloned().collect())
}

fn parse(path: &str, text: &str) -> Result<Vec<Value>, String> {
    let name = path.rsplit('/').next().unwrap_or(path).to_ascii_lowercase();
    let format = name.split('.').rfind(|part| ["yaml", "yml", "json", "toml", "env"].contains(part));
    match format {
        Some("json") => {
            serde_json::from_str(text).map(|value| vec![value]).map_err(|error| error.to_string())
        }
        Some("toml") => toml::from_str(text).map(|value| vec![value]).map_err(|error| error.to_string()),
        Some("env") => Ok(vec![text.lines().filter_map(assignment).collect()]),
        Some(_) => {
            let options = serde_saphyr::options! {
                strict_booleans: true,
                leading_zero_numbers_as_strings: true,
                with_snippet: false,
            };
            serde_saphyr::from_multiple_with_options(text, options).map_err(|error| error.to_string())
        }
        None => Err("`key` reads only YAML, JSON, TOML and .env files".to_owned()),
    }
}

/// Libraries for `.env` expand `$NAME` from our own environment, which would put secrets in findings.
fn assignment(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.trim().trim_start_matches("export ").split_once('=')?;
    let value = value.trim();
    let value = match value.chars().next() {
        Some(quote @ ('"' | '\'')) => value[1..].split(quote).next()?,
        _ => value.split(" #").next()?.trim_end(),
    };
    (!name.starts_with('#')).then_some((name.trim(), value))
}

fn follow<'a>(value: &'a Value, key: &str) -> Vec<&'a Value> {
    if key.is_empty() {
        return vec![value];
    }
    let (first, rest) = key.split_once('.').unwrap_or((key, ""));
    match (value, first.parse::<usize>()) {
        (Value::Array(items), Ok(index)) => items.get(index).map_or(Vec::new(), |item| follow(item, rest)),
        (Value::Array(items), Err(_)) => items.iter().flat_map(|item| follow(item, key)).collect(),
        // A name may hold dots itself, so try each place where it could end.
        (Value::Object(fields), _) => (key.match_indices('.').map(|(dot, _)| (&key[..dot], &key[dot + 1..])))
            .chain([(key, "")])
            .flat_map(|(name, rest)| fields.get(name).map_or(Vec::new(), |field| follow(field, rest)))
            .collect(),
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn fuzzed_documents() {
        for (path, sample) in [
            ("a.yaml", "a:\n  - b: &x é\n  - { b: *x }\n---\na.b: 1\n"),
            ("a.json", r#"{"a": [{"b": 1.5}]}"#),
            ("a.toml", "[[a]]\nb = 2030-01-31\n"),
            (".env", "export a.b='é' # c\nd=\"e\"\n"),
        ] {
            accede_testkit::fuzz(300, &[sample], |bytes| {
                super::values_at(path, bytes, "a.b").is_ok_and(|values| !values.is_empty())
            });
        }
    }
}
