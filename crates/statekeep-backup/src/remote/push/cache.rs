//! What one process leaves for the next, so that it need neither ask the remote nor hash each file.

use serde::{Deserialize, Serialize};
use statekeep::Result;
use statekeep::internal::replication::{Link, LinkFiles, Memory};

use super::Session;
use crate::remote::link::{load_cache, save_cache};
use crate::remote::listing::Listing;

const VERSION: u32 = 1;

/// It holds names and hashes, and no content.
#[derive(Serialize, Deserialize)]
pub(super) struct Cache<L = Listing> {
    version: u32,
    remote: String,
    pub listing: L,
    pub memory: Memory,
    pub hashed_at: u64,
}

impl Cache {
    /// `None` unless it is whole, and is about the link's point.
    pub fn load(files: &LinkFiles, link: &Link) -> Option<Cache> {
        let cache: Cache = load_cache(files)?;
        let point = cache.listing.point().map(|point| point.id());
        ((cache.version, &cache.remote, &point) == (VERSION, &link.remote, &link.point))
            .then_some(cache)
    }

    pub fn save(files: &LinkFiles, session: &Session) -> Result<()> {
        let Some(listing) = &session.listing else { return Ok(()) };
        let cache = Cache {
            version: VERSION,
            remote: session.repository.id.clone(),
            listing,
            memory: session.tracker.memory(),
            hashed_at: session.hashed_at,
        };
        save_cache(files, &cache)
    }
}
