//! Reading a request's body, up to a limit.

use accede_core::Error;
use axum::body::{Body, BodyDataStream, Bytes};
use axum::http::header::CONTENT_LENGTH;
use axum::http::{HeaderMap, StatusCode};
use futures_util::StreamExt;

use super::Refusal;

pub struct Pieces {
    stream: BodyDataStream,
    room: usize,
    too_large: fn() -> Error,
}

impl Pieces {
    /// A body that says that it is past the limit is refused unread.
    pub fn new(
        headers: &HeaderMap,
        body: Body,
        limit: usize,
        too_large: fn() -> Error,
    ) -> Result<Self, Refusal> {
        let declared =
            headers.get(CONTENT_LENGTH).and_then(|length| length.to_str().ok()?.parse::<u64>().ok());
        if declared.is_some_and(|length| length > limit as u64) {
            return Err(Refusal(StatusCode::PAYLOAD_TOO_LARGE, too_large()));
        }
        Ok(Self { stream: body.into_data_stream(), room: limit, too_large })
    }

    pub async fn next(&mut self) -> Result<Option<Bytes>, Refusal> {
        let Some(piece) = self.stream.next().await else { return Ok(None) };
        let piece =
            piece.map_err(|cause| Error::input("bad-request", format!("the body is broken: {cause}")))?;
        let room = self.room.checked_sub(piece.len());
        self.room = room.ok_or_else(|| Refusal(StatusCode::PAYLOAD_TOO_LARGE, (self.too_large)()))?;
        Ok(Some(piece))
    }
}
