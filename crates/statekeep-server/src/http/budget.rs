//! A reply's share of the memory that all large replies may take together.

use std::sync::Arc;

use axum::body::{Body, Bytes, HttpBody};
use axum::response::Response;
use parking_lot::Mutex;
use statekeep::{Code, Error, Result};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::Shares;
use super::limits::SMALL_BODY_BYTES;

pub struct ReplyShare {
    budget: Arc<Semaphore>,
    total: u32,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    held: Option<OwnedSemaphorePermit>,
    /// The bytes that were asked for and not free.
    lacking: Option<u32>,
}

/// A reply's bytes, which keep their share until the connection has sent or dropped them.
struct Held {
    bytes: Bytes,
    _share: Option<OwnedSemaphorePermit>,
}

impl ReplyShare {
    pub fn new(shares: &Shares) -> ReplyShare {
        let (budget, total) = (shares.reply_bytes.clone(), shares.limits.all_reply_bytes);
        ReplyShare { budget, total, state: Mutex::default() }
    }

    /// Takes room for `bytes` in all. It never waits, as that would hold a thread for a slow client.
    pub fn reserve(&self, bytes: u64) -> Result<()> {
        let (mut state, wanted) = (self.state.lock(), bytes.min(self.total.into()) as u32);
        let held = state.held.as_ref().map_or(0, |share| share.num_permits() as u32);
        if bytes <= SMALL_BODY_BYTES || wanted <= held {
            return Ok(());
        }
        let Ok(mut share) = self.budget.clone().try_acquire_many_owned(wanted - held) else {
            // Replies that each kept a part while they waited could block each other for ever.
            *state = State { held: None, lacking: Some(wanted) };
            return Err(Error::new(Code::InUse, "other replies take up the server's memory"));
        };
        state.held.take().into_iter().for_each(|earlier| share.merge(earlier));
        state.held = Some(share);
        Ok(())
    }

    /// Ties the share to the response. `None` if it, or the work before it, found no room.
    pub async fn hold(&self, response: Response) -> Option<Response> {
        if self.state.lock().lacking.is_some() {
            return None;
        }
        // A stream has no exact size, and holds only a piece at a time.
        let size = response.body().size_hint().exact().unwrap_or(0);
        if size <= SMALL_BODY_BYTES {
            return Some(response);
        }
        self.reserve(size).ok()?;
        let (head, body) = response.into_parts();
        let bytes = axum::body::to_bytes(body, usize::MAX).await.unwrap_or_default();
        let held = Held { bytes, _share: self.state.lock().held.take() };
        Some(Response::from_parts(head, Body::from(Bytes::from_owner(held))))
    }

    /// Waits for the room that was lacking.
    pub async fn wait(&self) {
        let lacking = self.state.lock().lacking.take().unwrap_or(0);
        let share = self.budget.clone().acquire_many_owned(lacking).await;
        self.state.lock().held = share.ok();
    }
}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}
