//! Responses, and the status that each kind of error gets.

use accede_core::{Error, ErrorKind};
use axum::http::header::{CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

pub struct Refusal(pub StatusCode, pub Error);

pub fn reply(status: StatusCode, body: &Value) -> Response {
    (status, [(CONTENT_TYPE, "application/json")], body.to_string()).into_response()
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        let status = match (error.kind, error.code.as_str()) {
            (ErrorKind::Input, "bad-request") => StatusCode::BAD_REQUEST,
            (ErrorKind::Input, _) => StatusCode::UNPROCESSABLE_ENTITY,
            (ErrorKind::Refused, "owner-only" | "not-author") => StatusCode::FORBIDDEN,
            (ErrorKind::Refused, _) => StatusCode::CONFLICT,
            (ErrorKind::Failed, "database") => StatusCode::SERVICE_UNAVAILABLE,
            (ErrorKind::Failed, _) => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self(status, error)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let Self(status, error) = self;
        let mut response = reply(status, &json!({ "error": error }));
        let headers = response.headers_mut();
        headers.insert(super::EXIT, (error.kind as u16).into());
        match status {
            StatusCode::UNAUTHORIZED => headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")),
            StatusCode::TOO_MANY_REQUESTS => headers.insert(RETRY_AFTER, 1.into()),
            _ => None,
        };
        response
    }
}

pub fn too_slow() -> Error {
    Error::input("too-slow", "the request did not arrive in time, and was not performed")
}
