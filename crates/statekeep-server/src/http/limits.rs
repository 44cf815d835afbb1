//! The bounds on what clients can make the server hold.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::Semaphore;

/// A body up to this size takes no share of the memory, and so never waits behind a large one.
pub const SMALL_BODY_BYTES: u64 = 64 << 10;

#[derive(Clone, Copy)]
pub struct Limits {
    /// Further clients wait in the kernel's queue.
    pub connections: usize,
    /// Event streams, which must never take up all the connections.
    pub streams: usize,
    pub body_bytes: u32,
    /// Of all the large bodies together. Further ones wait.
    pub all_body_bytes: usize,
    /// Of all the large replies together. Further ones wait.
    pub all_reply_bytes: u32,
    /// How long a client may take over its headers, or send or read nothing.
    pub patience: Duration,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits {
            connections: 512,
            streams: 64,
            body_bytes: 64 << 20,
            all_body_bytes: 256 << 20,
            all_reply_bytes: 256 << 20,
            patience: Duration::from_secs(30),
        }
    }
}

/// What is left of each limit.
#[derive(Clone)]
pub struct Shares {
    pub limits: Limits,
    pub connections: Arc<Semaphore>,
    pub streams: Arc<Semaphore>,
    pub body_bytes: Arc<Semaphore>,
    pub reply_bytes: Arc<Semaphore>,
}

impl Shares {
    pub fn new(limits: Limits) -> Shares {
        Shares {
            limits,
            connections: Arc::new(Semaphore::new(limits.connections)),
            streams: Arc::new(Semaphore::new(limits.streams)),
            body_bytes: Arc::new(Semaphore::new(limits.all_body_bytes)),
            reply_bytes: Arc::new(Semaphore::new(limits.all_reply_bytes as usize)),
        }
    }
}
