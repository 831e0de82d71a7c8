//! Finding an agent by its card, and calling its methods.

use std::time::Duration;

use accede_core::action::{Action, Http, Method};
use accede_engine::adapters::{Adapters, Request};
use serde_json::{Value, json};

use super::{CARD_PATH, VERSION, is_our_version, list};
use crate::definition::Remote;

pub struct Client {
    http: Http,
    tenant: Option<Value>,
}

pub enum Fault {
    /// The agent answered with an error.
    Refused(String),
    Unreachable(String),
}

impl Fault {
    pub fn reason(self) -> String {
        let (Self::Refused(reason) | Self::Unreachable(reason)) = self;
        reason
    }
}

fn fetch(http: &Http, args: &Value, timeout: Duration) -> Result<Value, String> {
    Adapters::new(".".into())
        .fetch(&Action::Http(http.clone()), &Request { effect: "a2a", key: "", args, result: None, timeout })
}

impl Client {
    pub fn connect(remote: &Remote, timeout: Duration) -> Result<Self, String> {
        let address = match remote.url.ends_with(".json") {
            true => remote.url.clone(),
            false => format!("{}{CARD_PATH}", remote.url.trim_end_matches('/')),
        };
        let card = fetch(&remote.request(&address), &json!({}), timeout);
        let card = card.map_err(|cause| format!("could not read the agent's card: {cause}"))?;
        let speaks_ours = |interface: &&Value| {
            interface["protocolBinding"] == "JSONRPC"
                && interface["protocolVersion"].as_str().is_some_and(is_our_version)
        };
        let Some(interface) = list(&card["supportedInterfaces"]).iter().find(speaks_ours) else {
            let offer = |interface: &Value| {
                format!("{} {}", interface["protocolBinding"], interface["protocolVersion"])
            };
            let mut offers: Vec<String> = list(&card["supportedInterfaces"]).iter().map(offer).collect();
            offers.extend(card.get("protocolVersion").map(Value::to_string));
            return Err(format!(
                "the agent's card offers [{}], not JSONRPC {VERSION}",
                offers.join(", ").replace('"', "")
            ));
        };
        let url = remote.endpoint.clone().map_or_else(|| endpoint(remote, interface), Ok)?;
        let mut http = Http { method: Some(Method::Post), ..remote.request(&url) };
        if let Some((header, credential)) = key_header(&card).zip(remote.credential()) {
            http.headers.remove("authorization");
            http.headers.insert(header.to_owned(), credential);
        }
        Ok(Self { http, tenant: interface.get("tenant").cloned() })
    }

    pub fn call(&self, method: &str, mut params: Value, timeout: Duration) -> Result<Value, Fault> {
        self.tenant.iter().for_each(|tenant| params["tenant"] = tenant.clone());
        let request = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        let mut answer = fetch(&self.http, &request, timeout)
            .map_err(|cause| Fault::Unreachable(format!("{method}: {cause}")))?;
        if let Some(error) = answer.get("error") {
            let message = error["message"].as_str().unwrap_or_default();
            return Err(Fault::Refused(format!(
                "{method}: the agent answered with error {}: {message}",
                error["code"]
            )));
        }
        let result = answer.get_mut("result").map(Value::take);
        result.ok_or_else(|| Fault::Refused(format!("{method}: the answer is not JSON-RPC")))
    }
}

/// The address in the card. A card can neither name a secret nor have one sent to another server.
fn endpoint(remote: &Remote, interface: &Value) -> Result<String, String> {
    let url = interface["url"].as_str().unwrap_or_default().replace('{', "%7B").replace('}', "%7D");
    let origin = |url: &str| url.split('/').take(3).collect::<Vec<_>>().join("/").to_ascii_lowercase();
    if (remote.token.is_some() || !remote.headers.is_empty()) && origin(&url) != origin(&remote.url) {
        return Err(format!(
            "the card points to another server, {url}; to send credentials there, name it as `endpoint`"
        ));
    }
    Ok(url)
}

/// The header for an API key, if that is the only credential that the card takes from us.
fn key_header(card: &Value) -> Option<&str> {
    let schemes = card["securitySchemes"].as_object()?;
    let takes_bearer = schemes.values().any(|scheme| {
        scheme["httpAuthSecurityScheme"]["scheme"]
            .as_str()
            .is_some_and(|name| name.eq_ignore_ascii_case("bearer"))
    });
    let mut keys = schemes.values().map(|scheme| &scheme["apiKeySecurityScheme"]);
    keys.find(|key| key["location"] == "header" && !takes_bearer)?["name"].as_str()
}
