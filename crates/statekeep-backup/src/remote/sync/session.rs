//! What makes the next sync cheap: the remote's listing and the files' stamps.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use statekeep::internal::replication::{Link, LinkFiles, Memory, Tracker};
use statekeep::internal::sync::{Base, Mark};
use statekeep::{Result, Store, Warning};

use crate::remote::Remote;
use crate::remote::format::{Name, Sharing};
use crate::remote::link::{load_cache, other_kind, save_cache};
use crate::remote::listing::Listing;
use crate::remote::next_point::HASH_ALL_EVERY;
use crate::remote::repository::{Repository, Versioned};
use crate::remote::upload::Spare;

/// Lasts for as long as the store has the same remote.
pub(super) struct Session {
    pub remote: Remote,
    pub store: Store,
    pub repository: Repository,
    location: String,
    /// See [`Link::member`].
    pub member: String,
    pub base: Base,
    pub tracker: Tracker,
    /// The base as it was when the files that the tracker is sure of were equal to it.
    pub mark: Mark,
    hashed_at: u64,
    /// The head as it was last read.
    pub head: Option<Versioned>,
    /// Of the last point that was read or published.
    pub listing: Listing,
    /// The data of that point and its bases, as far as they have passed through this process.
    pub recent: HashMap<Name, Vec<u8>>,
    pub spare: Spare,
    pub is_cached: bool,
    said: HashSet<String>,
}

#[derive(Default, Serialize, Deserialize)]
struct Cache<L = Listing> {
    member: String,
    listing: L,
    memory: Memory,
    mark: Mark,
    hashed_at: u64,
}

impl Session {
    pub fn new(remote: &Remote, store: &Store, files: &LinkFiles, link: &Link) -> Result<Session> {
        let member = link.member.clone().ok_or_else(|| other_kind(false))?;
        let cache = load_cache::<Cache>(files).filter(|cache| cache.member == member);
        let is_cached = cache.is_some();
        let Cache { listing, memory, mark, hashed_at, .. } = cache.unwrap_or_default();
        Ok(Session {
            remote: remote.clone(),
            store: store.clone(),
            repository: remote.open_linked(link)?.repository,
            location: link.location.clone(),
            member,
            base: Base::new(store),
            tracker: Tracker::of_shared(store, memory),
            mark,
            hashed_at,
            head: None,
            listing,
            recent: HashMap::new(),
            spare: Spare::default(),
            is_cached,
            said: HashSet::new(),
        })
    }

    pub fn is_for(&self, link: &Link) -> bool {
        (Some(&self.member), &self.location) == (link.member.as_ref(), &link.location)
    }

    /// Without the cache, the next process reads the remote's listing and hashes the files.
    pub fn save_cache(&mut self, files: &LinkFiles) {
        if !self.is_cached {
            let (member, memory) = (self.member.clone(), self.tracker.memory());
            let (mark, hashed_at) = (self.mark.clone(), self.hashed_at);
            let cache = Cache { member, listing: &self.listing, memory, mark, hashed_at };
            self.is_cached = save_cache(files, &cache).is_ok();
        }
    }

    pub fn sharing(&self) -> &Sharing {
        static NONE: Sharing = Sharing::new();
        self.listing.sharing.as_ref().unwrap_or(&NONE)
    }

    /// Has the next look report each file whose stamp no longer shows that it equals its base.
    pub fn update_tracker(&mut self) -> Result<()> {
        let now = self.repository.now();
        let is_due = now.abs_diff(self.hashed_at) > HASH_ALL_EVERY.as_millis() as u64;
        match self.base.changed_since(&self.mark)?.filter(|_| !is_due) {
            Some(names) => names.iter().for_each(|name| self.tracker.doubt(name.as_ref())),
            None => {
                self.tracker.doubt_all();
                (self.hashed_at, self.is_cached) = (now, false);
            }
        }
        self.base.doubt_unknown(&mut self.tracker);
        self.base.compact()?;
        self.is_cached &= self.mark == self.base.mark();
        self.mark = self.base.mark();
        Ok(())
    }

    /// A watcher says each thing once, but for conflicts, each of which is new.
    pub fn notify(&mut self, notices: impl IntoIterator<Item = Warning>) {
        for notice in notices {
            if notice.code != "skipped" || self.said.insert(notice.to_string()) {
                self.store.warn(notice);
            }
        }
    }
}
