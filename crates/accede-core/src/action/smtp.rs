//! An email, and how values enter it without adding a header or a recipient.

use std::sync::LazyLock;

use regex::Regex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::shorthand;
use super::template::{Scope, check_fixed};

static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    let atom = "[A-Za-z0-9!#$%&'*+/=?^_`{|}~-]+";
    let label = "[A-Za-z0-9]([A-Za-z0-9-]*[A-Za-z0-9])?";
    Regex::new(&format!(r"^{atom}(\.{atom})*@{label}(\.{label})*$")).expect("a valid pattern")
});

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Smtp {
    /// `smtps://HOST[:465]`, or `smtp://HOST[:587]`, which uses STARTTLS.
    pub server: String,
    /// Whether `smtp://` uses STARTTLS. By default it does, except on loopback without a login.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub starttls: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user: Option<String>,
    /// `{secret.NAME}`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub password: Option<String>,
    /// An address, or `Name <address>`.
    pub from: String,
    #[serde(deserialize_with = "shorthand::deserialize")]
    #[schemars(transform = shorthand::or_text)]
    pub to: Vec<String>,
    #[serde(default, deserialize_with = "shorthand::deserialize", skip_serializing_if = "Vec::is_empty")]
    #[schemars(transform = shorthand::or_text)]
    pub cc: Vec<String>,
    #[serde(default, deserialize_with = "shorthand::deserialize", skip_serializing_if = "Vec::is_empty")]
    #[schemars(transform = shorthand::or_text)]
    pub bcc: Vec<String>,
    pub subject: String,
    /// Plain text.
    pub body: String,
}

/// An email with every value in place.
pub struct Mail {
    pub from_name: Option<String>,
    pub from: String,
    pub to: Vec<String>,
    pub cc: Vec<String>,
    pub bcc: Vec<String>,
    pub subject: String,
    pub body: String,
}

impl Smtp {
    pub(super) fn templates(&self) -> Vec<&str> {
        let texts = [&self.server, &self.from, &self.subject, &self.body].into_iter();
        let texts =
            texts.chain(&self.user).chain(&self.password).chain(&self.to).chain(&self.cc).chain(&self.bcc);
        texts.map(String::as_str).collect()
    }

    pub(super) fn validate(&self) -> Result<(), String> {
        check_fixed("server", &self.server)?;
        if !["smtp://", "smtps://", "{secret."].iter().any(|start| self.server.starts_with(start))
            || self.server.contains('@')
        {
            return Err("`server` must be smtp://HOST[:PORT] or smtps://HOST[:PORT]".into());
        }
        match (&self.user, &self.password) {
            (None, None) => {}
            (Some(user), Some(password)) if password.starts_with("{secret.") => {
                check_fixed("user", user)?;
                check_fixed("password", password)?;
            }
            _ => return Err("to log in, give both `user` and `password = \"{secret.VARIABLE}\"`".into()),
        }
        self.mail(&Scope::rehearsal(None)).map(drop)
    }

    pub fn mail(&self, scope: &Scope) -> Result<Mail, String> {
        // The template is split, not the filled text, so a value cannot move the brackets.
        let (from_name, from) =
            match self.from.trim().strip_suffix('>').and_then(|rest| rest.rsplit_once('<')) {
                Some((name, from)) => {
                    (Some(scope.line("the sender's name", name.trim().trim_matches('"'))?), from)
                }
                None => (None, self.from.as_str()),
            };
        let mail = Mail {
            from_name,
            from: address(&scope.text(from)?.into(), from, scope)?,
            to: recipients(&self.to, scope)?,
            cc: recipients(&self.cc, scope)?,
            bcc: recipients(&self.bcc, scope)?,
            subject: scope.line("the subject", &self.subject)?,
            body: scope.text(&self.body)?,
        };
        if mail.to.is_empty() && mail.cc.is_empty() && mail.bcc.is_empty() {
            return Err("the email has no recipient".into());
        }
        Ok(mail)
    }
}

fn recipients(templates: &[String], scope: &Scope) -> Result<Vec<String>, String> {
    let mut addresses = Vec::new();
    for template in templates {
        let value = scope.json(template)?;
        for item in value.as_array().map_or(std::slice::from_ref(&value), Vec::as_slice) {
            addresses.push(address(item, template, scope)?);
        }
    }
    Ok(addresses)
}

fn address(value: &Value, template: &str, scope: &Scope) -> Result<String, String> {
    let text = value.as_str().unwrap_or_default().trim();
    let valid = ADDRESS.is_match(text) && text.len() <= 254 && text.find('@') <= Some(64);
    if valid || scope.is_guess(template) {
        Ok(text.to_owned())
    } else {
        Err(format!("{value} is not one email address, such as ana@example.com"))
    }
}
