//! What an action would send, for the person who approves it. It is built as the adapter builds it, with no secret.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::http::SECRET_ADDRESS;
use super::template::{self, Part};
use super::{Action, Http, Method, Scope};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Preview {
    /// `http`, `run`, `sql`, `smtp`, `mcp` or `caller`.
    pub kind: String,
    /// Secrets and the receiver's key stand as their placeholders.
    pub fields: Vec<Field>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Field {
    pub name: String,
    pub text: String,
}

impl Action {
    /// `result` is that of the effect which this action takes back.
    pub fn preview(&self, effect: &str, args: &Value, result: Option<&Value>) -> Result<Preview, String> {
        let scope = Scope::preview(args, result);
        let mut fields = Vec::new();
        let mut add = |name: &str, text: String| fields.push(Field { name: name.to_owned(), text });
        let kind = match self {
            Self::Http(http) => {
                let request = http.request(&scope, Method::Post)?;
                let method = format!("{:?}", request.method).to_uppercase();
                add("request", format!("{method} {}", address(http, &request.url)?));
                let headers = request.headers.iter().map(|(name, value)| format!("{name}: {value}"));
                add("headers", headers.collect::<Vec<_>>().join("\n"));
                add("body", request.body.unwrap_or_default());
                "http"
            }
            Self::Run(run) => {
                add("command", run.command.clone());
                add("input", args.to_string());
                "run"
            }
            Self::Sql(sql) => {
                add("database", sql.database.clone());
                for statement in sql.statements(&scope, |number| format!("${number}"))? {
                    add("statement", statement.text);
                    for (number, parameter) in (1..).zip(statement.parameters) {
                        add(&format!("${number}"), parameter.to_string());
                    }
                }
                "sql"
            }
            Self::Smtp(smtp) => {
                let mail = smtp.mail(&scope)?;
                add("server", smtp.server.clone());
                add(
                    "from",
                    mail.from_name.map_or(mail.from.clone(), |name| format!("{name} <{}>", mail.from)),
                );
                for (name, addresses) in [("to", mail.to), ("cc", mail.cc), ("bcc", mail.bcc)] {
                    add(name, addresses.join(", "));
                }
                add("subject", mail.subject);
                add("body", mail.body);
                "smtp"
            }
            Self::Mcp(mcp) => {
                add("server", mcp.command.clone());
                add("tool", mcp.tool(effect).to_owned());
                add("arguments", mcp.arguments(&scope)?.to_string());
                "mcp"
            }
            Self::Caller(_) => {
                add("arguments", args.to_string());
                "caller"
            }
        };
        fields.retain(|field| !field.text.is_empty());
        Ok(Preview { kind: kind.to_owned(), fields })
    }
}

/// Names the secret that is the address, where a rehearsal has put a host in its place.
fn address(http: &Http, url: &str) -> Result<String, String> {
    Ok(match template::parse(http.url.trim())?.first() {
        Some(Part::Placeholder(source)) => url.replacen(SECRET_ADDRESS, &format!("{{{source}}}"), 1),
        _ => url.to_owned(),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn preview(action: Value, args: Value) -> Vec<String> {
        let action: Action = serde_json::from_value(action).unwrap();
        let fields = action.preview("shop.order", &args, None).unwrap().fields;
        fields.iter().map(|field| format!("{}={}", field.name, field.text)).collect()
    }

    #[test]
    fn a_preview_has_every_value_in_place_and_names_the_secrets() {
        let args = json!({"id": "a b", "to": "team@example.com"});
        let http = json!({"url": "{secret.HOOK}/orders/{args.id}", "headers": {"X-Key": "Bearer {secret.KEY}"},
            "body": {"order": "{args.id}"}});
        assert_eq!(
            preview(json!({ "http": http }), args.clone()),
            [
                "request=POST {secret.HOOK}/orders/a%20b",
                "headers=content-type: application/json\nx-key: Bearer {secret.KEY}",
                r#"body={"order":"a b"}"#
            ]
        );
        let smtp = json!({"server": "smtps://mail.example.com", "from": "{secret.FROM}", "to": "{args.to}",
            "subject": "Order {args.id}", "body": "Sent."});
        assert_eq!(
            preview(json!({ "smtp": smtp }), args.clone())[1..],
            ["from={secret.FROM}", "to=team@example.com", "subject=Order a b", "body=Sent."]
        );
        let sql = json!({"database": "{secret.DB}", "statement": "insert into orders values ({args.id})"});
        assert_eq!(
            preview(json!({ "sql": sql }), args),
            ["database={secret.DB}", "statement=insert into orders values ($1)", r#"$1="a b""#]
        );
    }
}
