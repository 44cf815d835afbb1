//! The parts of a request: its body, and the revision that it expects.

use axum::body::HttpBody;
use axum::extract::{FromRef, FromRequest, Request};
use axum::http::{HeaderMap, StatusCode, header};
use futures_util::StreamExt;
use serde_json::value::RawValue;
use statekeep::{Code, Document, Error, Result, Revision, Written};
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Instant, timeout_at};

use super::{Answer, Refusal, Shares, json, with_revision};

/// A body up to this size takes no share of the memory, and so never waits behind a large one.
const SMALL_BODY_BYTES: u64 = 64 << 10;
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

/// `If-Match` and `If-None-Match`, each as its list of tags.
pub struct Preconditions {
    matches: Vec<String>,
    none_matches: Vec<String>,
}

impl Preconditions {
    pub fn of(headers: &HeaderMap) -> Preconditions {
        // A proxy that compresses weakens a tag, which names the same revision all the same.
        let bare = |tag: &str| tag.trim().trim_start_matches("W/").trim_matches('"').to_owned();
        let tags = |name| {
            let lists = headers.get_all(name).iter().map(|it| it.to_str().unwrap_or("?"));
            lists.flat_map(|list| list.split(',')).map(bare).collect()
        };
        Preconditions { matches: tags(header::IF_MATCH), none_matches: tags(header::IF_NONE_MATCH) }
    }

    /// Writes to `document` only if it is as the client expects, and answers with its revision.
    pub fn write<T>(
        &self,
        document: &Document<T>,
        write: impl FnOnce(&Document<T>) -> Result<Written>,
    ) -> Answer {
        let written = if self.matches.is_empty() && self.none_matches.is_empty() {
            write(document)?
        } else {
            self.write_checked(document, write)?
        };
        Ok(with_revision(json(&written)?, written.revision))
    }

    fn write_checked<T>(
        &self,
        document: &Document<T>,
        write: impl FnOnce(&Document<T>) -> Result<Written>,
    ) -> Result<Written, Refusal> {
        let revision = || Ok::<_, Error>(document.text()?.map(|source| source.revision));
        let failed = |error| Refusal::new(StatusCode::PRECONDITION_FAILED, error);
        let found = revision()?;
        if !self.hold_for(found) {
            let now = found.map_or("has no file".to_owned(), |it| format!("is at revision {it}"));
            let message = format!("the document {now}, which is not what the request expects");
            return Err(failed(
                (Error::new(Code::Conflict, message).with_path(document.path()))
                    .with_hint("read the document again, and make the change on what it holds now"),
            ));
        }
        let pinned = match found {
            Some(_) if self.matches == ["*"] => document.clone(),
            Some(revision) => document.if_revision(revision),
            None => document.if_absent(),
        };
        // A patch's failed `test` is a conflict too, and has nothing to do with the revision.
        write(&pinned).map_err(|error| match error.code() {
            Code::Conflict if revision().is_ok_and(|now| now != found) => failed(error),
            _ => error.into(),
        })
    }

    fn hold_for(&self, revision: Option<Revision>) -> bool {
        let names_it = |tags: &[String]| {
            revision.is_some_and(|it| tags.iter().any(|tag| tag == "*" || *tag == it.to_string()))
        };
        (self.matches.is_empty() || names_it(&self.matches)) && !names_it(&self.none_matches)
    }
}
