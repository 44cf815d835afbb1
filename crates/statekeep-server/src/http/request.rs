//! A request's body.

use axum::body::HttpBody;
use axum::extract::{FromRef, FromRequest, Request};
use axum::http::{StatusCode, header};
use futures_util::StreamExt;
use serde_json::value::RawValue;
use statekeep::{Code, Error, Result};
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Instant, timeout_at};

use super::limits::SMALL_BODY_BYTES;
use super::{Refusal, Shares};

/// A whole body may take this many times the wait for one piece of it.
const PATIENCE_PER_BODY: u32 = 10;

/// A whole body, which holds its share of the memory until it is dropped.
#[derive(Default)]
pub struct Payload {
    bytes: Vec<u8>,
    media_type: String,
    share: Option<OwnedSemaphorePermit>,
}

impl Payload {
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// In lower case and without parameters. It is empty if the client named none.
    pub fn media_type(&self) -> &str {
        &self.media_type
    }

    pub fn is_json_lines(&self) -> bool {
        ["/jsonl", "ndjson", "jsonlines"].iter().any(|end| self.media_type.ends_with(end))
    }

    /// A value to store, in its own order and spelling.
    pub fn json(&self) -> Result<Box<RawValue>> {
        statekeep::parse_json(&self.bytes)
    }
}

impl<S: Sync> FromRequest<S> for Payload
where
    Shares: FromRef<S>,
{
    type Rejection = Refusal;

    async fn from_request(request: Request, state: &S) -> Result<Payload, Refusal> {
        let Shares { limits, body_bytes, .. } = Shares::from_ref(state);
        let media_type = request.headers().get(header::CONTENT_TYPE).map(|it| it.to_str());
        let media_type = media_type.and_then(|it| it.ok()?.split(';').next()).unwrap_or_default();
        let media_type = media_type.trim().to_ascii_lowercase();
        let mut payload = Payload { bytes: Vec::new(), media_type, share: None };
        let declared = request.body().size_hint().exact();
        let mut pieces = request.into_body().into_data_stream();
        let mut deadline = Instant::now() + limits.patience * PATIENCE_PER_BODY;
        loop {
            let size = declared.unwrap_or(payload.bytes.len() as u64);
            if size > limits.body_bytes.into() {
                let message = format!("the body is larger than {} MiB", limits.body_bytes >> 20);
                let hint = "send it in parts, or use the command line";
                return Err(Error::new(Code::TooLarge, message).with_hint(hint).into());
            }
            // The share is taken at once, since bodies that each held a part could block for ever.
            if size > SMALL_BODY_BYTES && payload.share.is_none() {
                let most = declared.map_or(limits.body_bytes, |_| size as u32);
                payload.share = body_bytes.clone().acquire_many_owned(most).await.ok();
                payload.bytes.reserve_exact(size as usize);
                deadline = Instant::now() + limits.patience * PATIENCE_PER_BODY;
            }
            let broken = |status, message| {
                let hint = "nothing was applied; send it again";
                Err(Refusal::new(status, Error::new(Code::Usage, message).with_hint(hint)))
            };
            match timeout_at(deadline.min(Instant::now() + limits.patience), pieces.next()).await {
                Ok(Some(Ok(piece))) => payload.bytes.extend_from_slice(&piece),
                Ok(None) => return Ok(payload),
                Ok(Some(Err(_))) => return broken(StatusCode::BAD_REQUEST, "the body broke off"),
                Err(_) => return broken(StatusCode::REQUEST_TIMEOUT, "the body came too slowly"),
            }
        }
    }
}
