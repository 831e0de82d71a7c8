//! An HTTP request, and how values enter it without becoming syntax.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::shorthand::{self, Shorthand};
use super::template::{self, Part, Scope, Source, percent_encode, scalar};
use crate::Span;

const URL_LIMIT: usize = 16_000;
/// Stands, in a rehearsal, for a secret that is the address itself.
pub(super) const SECRET_ADDRESS: &str = "https://host";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Http {
    pub url: String,
    /// POST by default, and GET in a lookup.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub method: Option<Method>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
    /// The arguments by default; GET and DELETE have none by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub body: Option<Value>,
    #[serde(default)]
    pub encoding: Encoding,
    /// The receiver deduplicates by `Idempotency-Key`. `true` is the IETF style.
    #[serde(default, deserialize_with = "shorthand::deserialize", skip_serializing_if = "Option::is_none")]
    #[schemars(transform = shorthand::or_flag)]
    pub idempotent: Option<KeyStyle>,
    /// How long the receiver remembers a key; 24h by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key_lifetime: Option<Span>,
    /// The ETag that the resource must still have.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub if_match: Option<String>,
    /// In a lookup that searches, where its answer lists the matches, such as `data`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matches: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
#[schemars(extend("enum" = ["GET", "POST", "PUT", "PATCH", "DELETE", "get", "post", "put", "patch", "delete"]))]
pub enum Method {
    #[serde(alias = "get")]
    Get,
    #[serde(alias = "post")]
    Post,
    #[serde(alias = "put")]
    Put,
    #[serde(alias = "patch")]
    Patch,
    #[serde(alias = "delete")]
    Delete,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Encoding {
    #[default]
    Json,
    Form,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum KeyStyle {
    /// The key is a quoted string.
    Ietf,
    /// The key is bare.
    Stripe,
}

impl Shorthand for Option<KeyStyle> {
    const EXPECTED: &'static str = r#"true, false, "ietf" or "stripe""#;

    fn from_text(text: &str) -> Option<Self> {
        match text {
            "ietf" => Some(Some(KeyStyle::Ietf)),
            "stripe" => Some(Some(KeyStyle::Stripe)),
            _ => None,
        }
    }

    fn from_flag(flag: bool) -> Option<Self> {
        Some(flag.then_some(KeyStyle::Ietf))
    }
}

/// A request with every value in place. It may hold secrets.
pub struct HttpRequest {
    pub method: Method,
    pub url: String,
    /// By name in lower case.
    pub headers: BTreeMap<String, String>,
    pub body: Option<String>,
}

impl Http {
    pub(super) fn templates(&self) -> Vec<&str> {
        let texts = self.headers.values().chain(&self.if_match).chain([&self.url]).map(String::as_str);
        texts.chain(self.body.iter().flat_map(strings)).collect()
    }

    pub(super) fn validate(&self) -> Result<(), String> {
        for name in self.headers.keys().map(|name| name.to_ascii_lowercase()) {
            if name.is_empty()
                || !name.chars().all(|next| next.is_ascii_alphanumeric() || "-_.".contains(next))
            {
                return Err(format!("`{name}` is not a header name"));
            }
            if ["host", "content-length", "transfer-encoding"].contains(&name.as_str()) {
                return Err(format!("accede sets the header `{name}` itself"));
            }
        }
        self.request(&Scope::rehearsal(None), Method::Post).map(drop)
    }

    pub fn request(&self, scope: &Scope, default_method: Method) -> Result<HttpRequest, String> {
        let method = self.method.unwrap_or(default_method);
        let mut headers = BTreeMap::new();
        for (name, template) in &self.headers {
            headers.insert(name.to_ascii_lowercase(), scope.line(&format!("the header {name}"), template)?);
        }
        if let Some(template) = &self.if_match {
            headers.insert("if-match".into(), entity_tag(&scope.line("`if_match`", template)?)?);
        }
        let body = match (&self.body, method) {
            (Some(template), _) => Some(fill(template, scope)?),
            (None, Method::Get | Method::Delete) => None,
            (None, _) => scope.args.cloned(),
        };
        let (content_type, body) = match self.encoding {
            Encoding::Json => ("application/json", body.map(|body| body.to_string())),
            Encoding::Form => {
                let fields = body.map(|body| form_fields(None, &body)).transpose()?;
                ("application/x-www-form-urlencoded", fields.map(|fields| fields.join("&")))
            }
        };
        if body.is_some() {
            headers.entry("content-type".into()).or_insert_with(|| content_type.into());
        }
        Ok(HttpRequest { method, url: self.fill_url(scope)?, headers, body })
    }

    fn fill_url(&self, scope: &Scope) -> Result<String, String> {
        let mut url = String::new();
        let mut past_host = false;
        for part in template::parse(self.url.trim())? {
            match part {
                Part::Text(text) => {
                    past_host |= text.replacen("://", "", 1).contains(['/', '?']);
                    url += text;
                }
                // A secret at the start is the address itself, as with a webhook.
                Part::Placeholder(source @ Source::Secret(_)) if url.is_empty() => {
                    url = if scope.is_rehearsal() { SECRET_ADDRESS.into() } else { scope.scalar(source)? };
                }
                Part::Placeholder(source) => {
                    let value = scope.scalar(source)?;
                    if !past_host && source.secret().is_none() {
                        return Err(format!("{{{source}}} may not be part of the URL's host"));
                    }
                    if value.is_empty() && !url.contains('?') {
                        return Err(format!("`{source}` is empty, which would change the URL's path"));
                    }
                    // Some servers decode a path before they resolve it.
                    if value.split(['/', '\\']).any(|step| step == "..") && !url.contains('?') {
                        return Err(format!("`{source}` holds `..`, which would change the URL's path"));
                    }
                    url += &percent_encode(&value);
                }
            }
        }
        let rest = url.strip_prefix("https://").or(url.strip_prefix("http://")).unwrap_or_default();
        if rest.is_empty() || rest.starts_with(['/', '?']) || url.contains(char::is_whitespace) {
            return Err("the URL must start with http:// or https:// and a host, and hold no spaces".into());
        }
        if rest.split('?').take(1).flat_map(|path| path.split('/')).any(|step| step == "." || step == "..") {
            return Err("the URL's path would hold a `.` or `..` segment".into());
        }
        if url.len() > URL_LIMIT {
            return Err(format!("the URL would be longer than the limit of {URL_LIMIT} bytes"));
        }
        Ok(url)
    }
}

/// One quoted tag: neither a list nor `*`, which would match more than was read.
fn entity_tag(text: &str) -> Result<String, String> {
    if text.starts_with("W/\"") {
        return Err("`if_match` needs a strong ETag: a weak one never matches".into());
    }
    let tag = text.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')).unwrap_or(text);
    if tag.contains('"') { Err("`if_match` must be one ETag".into()) } else { Ok(format!("\"{tag}\"")) }
}

pub(super) fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => fields.values().flat_map(strings).collect(),
        other => other.as_str().into_iter().collect(),
    }
}

pub(super) fn fill(template: &Value, scope: &Scope) -> Result<Value, String> {
    match template {
        Value::String(text) => scope.json(text),
        Value::Array(items) => items.iter().map(|item| fill(item, scope)).collect(),
        Value::Object(fields) => fields.iter().map(|(name, field)| Ok((name, fill(field, scope)?))).collect(),
        other => Ok(other.clone()),
    }
}

/// Nested values become `outer[inner]=…`, as Stripe and Rails read them.
fn form_fields(name: Option<&str>, value: &Value) -> Result<Vec<String>, String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(name, field)| (name.clone(), field)).collect(),
        Value::Array(items) => {
            items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect()
        }
        other => {
            let text = percent_encode(&scalar(other).unwrap_or_default());
            return Ok(vec![name.map_or(text.clone(), |name| format!("{name}={text}"))]);
        }
    };
    let mut fields = Vec::new();
    for (child, value) in children {
        if child.contains(['[', ']']) {
            return Err(format!("the form field `{child}` may not have brackets in its name: nest it"));
        }
        let child = percent_encode(&child);
        let path = name.map_or(child.clone(), |name| format!("{name}%5B{child}%5D"));
        fields.extend(form_fields(Some(&path), value)?);
    }
    Ok(fields)
}
