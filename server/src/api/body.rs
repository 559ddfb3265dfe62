//! Reads request bodies within limits on size, time and memory.

use std::time::Duration;

use axum::{
    body::{Body, Bytes, HttpBody},
    extract::{FromRequest, Request},
};
use countersign_domain::input::parse_json;
use futures_util::{Stream, StreamExt, stream};
use serde_json::Value;
use tokio::{
    sync::{Semaphore, SemaphorePermit},
    time::timeout,
};

use crate::{Error, Result, compute};

/// Room for 25 MB as wrapped base64, and the rest of a request.
pub const LARGEST_BODY: usize = 40 << 20;
const SMALL_BODY: usize = 256 << 10;
const LONGEST_SILENCE: Duration = Duration::from_secs(30);

/// The bytes of large bodies that may be in memory together.
static ROOM: Semaphore = Semaphore::const_new(3 * LARGEST_BODY);

pub fn stated_size(body: &Body) -> Option<usize> {
    body.size_hint().exact().map(|size| size.try_into().unwrap_or(usize::MAX))
}

pub fn pieces(body: Body) -> impl Stream<Item = Result<Bytes>> + Unpin {
    Box::pin(stream::unfold(body.into_data_stream(), async |mut body| {
        let piece = timeout(LONGEST_SILENCE, body.next()).await.map_or(Some(None), |piece| piece.map(Result::ok))?;
        Some((piece.ok_or_else(|| Error::Malformed("The request's body broke off.".to_owned())), body))
    }))
}

/// Keeps its share of the room for large bodies until it is dropped.
pub struct Room(#[expect(dead_code, reason = "held for its drop")] Option<SemaphorePermit<'static>>);

pub async fn read(body: Body) -> Result<(Vec<u8>, Room)> {
    let too_large = || Error::TooLarge("Keep a request to 40 MB. A mail can hold 25 MB.".to_owned());
    let stated = stated_size(&body);
    let (mut pieces, mut bytes, mut room) = (pieces(body), Vec::new(), None);
    while let Some(piece) = pieces.next().await.transpose()? {
        let size = stated.unwrap_or(0).max(bytes.len() + piece.len());
        if size > LARGEST_BODY {
            return Err(too_large());
        }
        if size > SMALL_BODY && room.is_none() {
            let share = ROOM.acquire_many(stated.unwrap_or(LARGEST_BODY) as u32);
            room = timeout(LONGEST_SILENCE, share).await.map_err(|_| Error::Busy)?.ok();
        }
        bytes.reserve(size - bytes.len());
        bytes.extend_from_slice(&piece);
    }
    Ok((bytes, Room(room)))
}

pub fn parse(bytes: &[u8]) -> Result<Value> {
    parse_json(bytes).map_err(|error| Error::Malformed(format!("The body is not JSON that can be read: {error}.")))
}

/// A JSON body, whatever its `Content-Type` says.
pub struct JsonBody {
    pub value: Value,
    pub size: usize,
    pub room: Room,
}

impl<S: Sync> FromRequest<S> for JsonBody {
    type Rejection = Error;

    async fn from_request(request: Request, _: &S) -> Result<Self> {
        let (bytes, room) = read(request.into_body()).await?;
        let size = bytes.len();
        Ok(Self { value: compute(size, move || parse(&bytes)).await??, size, room })
    }
}
