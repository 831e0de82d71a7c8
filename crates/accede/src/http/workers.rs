//! The calls that workers make. No other token may make them, and a worker's token may make no others.

use std::io::{self, Read};
use std::process::Child;
use std::sync::Arc;
use std::time::Duration;

use accede_core::{Context, Error, Oid, Result};
use accede_engine::Engine;
use accede_engine::jobs::{Assignment, Outcome, Seat, Ticket};
use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Extension, Router};
use futures_util::stream;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, timeout_at};

use super::{Admitted, Refusal, Server, reply};
use crate::asynchronous::blocking;

pub const PREFIX: &str = "/v1/worker/";
/// How long a call waits for a job. It is also how often an idle slot shows life.
const LONGEST_WAIT: Duration = Duration::from_secs(1);
const LOOK_EVERY: Duration = Duration::from_millis(20);
const PIECE: usize = 256 << 10;

/// Idle slots stand in line, and only the first looks at the board.
static LINE: Mutex<()> = Mutex::const_new(());

/// One of a worker's calls. It is sent with the [`Seat`] that makes it.
pub trait WorkerCall: Serialize + DeserializeOwned + Send + 'static {
    const NAME: &'static str;

    fn path() -> String {
        format!("{PREFIX}{}", Self::NAME)
    }
}

/// Gets an [`Assignment`], or nothing after a while.
#[derive(Serialize, Deserialize)]
pub struct Take {}

/// Gets a pack.
#[derive(Serialize, Deserialize)]
pub struct Objects {
    pub ticket: Ticket,
    pub haves: Vec<Oid>,
}

/// Gets whether to go on.
#[derive(Serialize, Deserialize)]
pub struct Progress {
    pub ticket: Ticket,
    pub output: String,
}

/// Gets whether it counted.
#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub ticket: Ticket,
    pub outcome: Result<Outcome, String>,
}

#[derive(Serialize, Deserialize)]
pub struct Leave {}

macro_rules! named {
    ($($call:ty = $name:literal),*) => {
        $(impl WorkerCall for $call {
            const NAME: &'static str = $name;
        })*
    };
}

named!(Take = "take", Objects = "objects", Progress = "progress", Answer = "answer", Leave = "leave");

#[derive(Serialize, Deserialize)]
pub struct Envelope<C> {
    pub seat: Seat,
    #[serde(flatten)]
    pub call: C,
}

pub(super) fn routes() -> Router<Arc<Server>> {
    let router = Router::new().route(&Take::path(), post(take)).route(&Objects::path(), post(objects));
    router
        .merge(plain(|engine, seat, Progress { ticket, output }| {
            engine.hear_progress(seat, &ticket, &output)
        }))
        .merge(plain(|engine, seat, Answer { ticket, outcome }| engine.hear_answer(seat, &ticket, &outcome)))
        .merge(plain(|engine, seat, Leave {}| engine.hear_farewell(seat).map(|()| true)))
}

fn open<C: WorkerCall>(admitted: &Admitted, body: &[u8]) -> Result<(Seat, C)> {
    let Envelope { seat, call } = serde_json::from_slice(body)
        .map_err(|cause| Error::input("bad-request", format!("not a worker's `{}`: {cause}", C::NAME)))?;
    seat.check().map(|()| (Seat { name: admitted.caller.actor.name.clone(), ..seat }, call))
}

fn plain<C: WorkerCall>(hear: fn(&Engine, &Seat, C) -> Result<bool>) -> Router<Arc<Server>> {
    let handle = async move |Extension(admitted): Extension<Admitted>, body: Bytes| {
        let (seat, call) = open(&admitted, &body)?;
        let heard = blocking(move || hear(&admitted.caller.engine, &seat, call)).await?;
        Ok::<_, Refusal>(reply(StatusCode::OK, &json!(heard)))
    };
    Router::new().route(&C::path(), post(handle))
}

/// It ends when its connection does, so a worker that has died is given nothing.
async fn take(
    State(server): State<Arc<Server>>,
    Extension(admitted): Extension<Admitted>,
    body: Bytes,
) -> Result<Response, Refusal> {
    let (seat, Take {}) = open(&admitted, &body)?;
    let deadline = Instant::now() + LONGEST_WAIT;
    let look = |is_first: bool| {
        let (engine, seat) = (server.caller.engine.clone(), seat.clone());
        blocking(move || {
            is_first.then(|| engine.attend(&seat)).transpose().and_then(|_| engine.take_job(&seat))
        })
    };
    let mut assignment: Option<Assignment> = look(true).await?;
    if assignment.is_none()
        && let Ok(_first) = timeout_at(deadline, LINE.lock()).await
    {
        while Instant::now() < deadline && !server.limits.is_closed() {
            assignment = look(false).await?;
            if assignment.is_some() {
                break;
            }
            sleep(LOOK_EVERY).await;
        }
    }
    Ok(reply(StatusCode::OK, &json!(assignment)))
}

async fn objects(Extension(admitted): Extension<Admitted>, body: Bytes) -> Result<Response, Refusal> {
    let (seat, Objects { ticket, haves }) = open(&admitted, &body)?;
    let start = move || {
        let git = admitted.caller.engine.pack_for_job(&seat, &ticket, &haves)?;
        Ok(Packing { git, _admitted: admitted })
    };
    let pieces = stream::try_unfold(blocking(start).await?, async |mut packing| {
        blocking(move || Ok(packing.next().context("send a pack")?.map(|piece| (piece, packing)))).await
    });
    Ok(([(CONTENT_TYPE, "application/x-git-packed-objects")], Body::from_stream(pieces)).into_response())
}

struct Packing {
    git: Child,
    _admitted: Admitted,
}

impl Packing {
    fn next(&mut self) -> io::Result<Option<Vec<u8>>> {
        let mut piece = Vec::new();
        self.git
            .stdout
            .as_mut()
            .ok_or(io::ErrorKind::BrokenPipe)?
            .take(PIECE as u64)
            .read_to_end(&mut piece)?;
        match piece.is_empty() {
            false => Ok(Some(piece)),
            true if self.git.wait()?.success() => Ok(None),
            true => Err(io::Error::other("git could not pack the objects")),
        }
    }
}

impl Drop for Packing {
    fn drop(&mut self) {
        let _ = self.git.kill().and_then(|()| self.git.wait());
    }
}
