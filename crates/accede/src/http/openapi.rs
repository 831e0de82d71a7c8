//! The server's description, made from the catalogue.

use accede_core::Error;
use schemars::SchemaGenerator;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value, json};

use super::operations::{path, served};
use crate::ops::{Access, Listing};

const REFUSALS: [(&str, &str); 9] = [
    ("400", "The body is not JSON, or not this operation's request."),
    ("401", "There is no token, or it is not valid."),
    ("403", "The caller may not do this, or the Host or Origin is foreign."),
    ("408", "The request arrived too slowly."),
    ("413", "The request is too large."),
    ("422", "The request names something that does not exist, or cannot be."),
    ("429", "The token has made too many calls. Nothing was performed."),
    ("500", "accede or its surroundings failed."),
    ("503", "The server is stopping. Nothing was performed."),
];

/// The OpenAPI 3.1 document that `accede serve` gives at `/openapi.json`.
pub fn openapi() -> Value {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| settings.definitions_path = "/components/schemas".into());
    let mut generator = settings.into_generator();
    let error = json!({"type": "object", "required": ["error"], "properties": {"error": generator.subschema_for::<Error>()}});
    let mut paths: Map<String, Value> = served()
        .map(|listing| (path(listing.name), json!({"post": operation(listing, &mut generator)})))
        .collect();

    let get = |id: &str, summary: &str, media: &str, kind: &str| {
        let ok = json!({"description": summary, "content": {media: {"schema": {"type": kind}}}});
        json!({"get": {"operationId": id, "summary": summary, "responses": with_refusals(json!({"200": ok}))}})
    };
    let mut events = get("events", "Follow the log, one event an entry.", "text/event-stream", "string");
    events["get"]["parameters"] = json!([{
        "name": "after", "in": "query", "schema": {"type": "integer", "minimum": 0},
        "description": "Begin after this entry, instead of now. A Last-Event-ID header takes its place.",
    }]);
    let mut health = get("health", "Whether the ledger answers.", "application/json", "object");
    health["get"]["security"] = json!([]);
    let failing = json!({"description": "It does not."});
    health["get"]["responses"] = json!({"200": health["get"]["responses"]["200"], "503": failing});
    let metrics = get("metrics", "Counts for Prometheus.", "text/plain", "string");
    paths.extend(
        [("/v1/events", events), ("/health", health), ("/metrics", metrics)]
            .map(|(path, item)| (path.to_owned(), item)),
    );

    let mut schemas = generator.take_definitions(true);
    schemas.insert("Refusal".to_owned(), error);
    let refusals =
        REFUSALS.map(|(status, description)| (status.to_owned(), response(description, refusal())));
    json!({
        "openapi": "3.1.0",
        "info": {"title": "accede", "version": env!("CARGO_PKG_VERSION"), "description": env!("CARGO_PKG_DESCRIPTION")},
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": schemas,
            "responses": Map::from_iter(refusals),
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    })
}

fn operation(listing: &Listing, generator: &mut SchemaGenerator) -> Value {
    let request = (listing.request)(generator);
    let answer = (listing.response)(generator).to_value();
    let no = "The verdict is no or not yet, or an effect's outcome is unknown.";
    let responses = json!({
        "200": response("Done.", answer.clone()),
        "409": response(no, json!({"anyOf": [answer, refusal()]})),
    });
    let access = match listing.access {
        Access::Read => "read",
        Access::Write => "write",
        Access::Owner => "owner",
    };
    json!({
        "operationId": listing.identifier(),
        "summary": listing.description(),
        "tags": [access],
        "requestBody": {"required": request.get("required").is_some(), "content": {"application/json": {"schema": request}}},
        "responses": with_refusals(responses),
    })
}

fn response(description: &str, schema: Value) -> Value {
    let exit = json!({"description": "The exit status of the same command.", "schema": {"type": "integer"}});
    json!({"description": description, "headers": {super::EXIT: exit}, "content": {"application/json": {"schema": schema}}})
}

fn refusal() -> Value {
    json!({"$ref": "#/components/schemas/Refusal"})
}

fn with_refusals(mut responses: Value) -> Value {
    for (status, _) in REFUSALS {
        responses[status] = json!({"$ref": format!("#/components/responses/{status}")});
    }
    responses
}
