//! Finding a log's sealed segments in its folder, which may hold many thousands of other logs.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use super::RawLog;
use crate::error::{IoContext, Result};
use crate::format::segment_list::parse_segment_name;
use crate::platform::disk::{Signature, fold, nanoseconds, parent_of};
use crate::platform::mutex::Mutex;

const MAX_FOLDERS: usize = 64;
/// How long a listing is trusted. Some filesystems do not change a folder's timestamps when its
/// entries change.
const MAX_AGE: Duration = Duration::from_secs(1);

/// The folders that a handle listed last.
#[derive(Default)]
struct Listings(Mutex<HashMap<PathBuf, Listing>>);

struct Listing {
    /// The numbers of each log's segments, by the name of its active file.
    segments: HashMap<String, Vec<u32>>,
    /// Identifies the journal's epoch. A listing from an earlier epoch is never reused.
    salt: u64,
    /// The folder's signature. `None` if the folder had changed so recently that another change
    /// might not show.
    signature: Option<Signature>,
    taken_at: Duration,
}

impl RawLog {
    /// The numbers of the segments that are in the folder now.
    pub(super) fn segments_on_disk(&self) -> Result<Vec<u32>> {
        Ok(self.list_folder()?.remove(&self.own_key()).unwrap_or_default())
    }

    /// As `segments_on_disk`, but it reuses an earlier listing while the folder looks the same. So
    /// a pass over all of a folder's logs lists the folder about once.
    ///
    /// Creating many logs changes the folder each time. So for a log that `is_new`, any listing
    /// from the same epoch is reused.
    pub(super) fn segments_as_listed(&self, salt: u64, is_new: bool) -> Result<Vec<u32>> {
        let (disk, folder) = (self.store.disk(), parent_of(&self.path));
        let now_ns = nanoseconds(disk.now());
        let signature = disk.stat_if_present(folder)?.map(|stat| stat.signature);
        let signature = signature.filter(|signature| signature.is_settled_at(now_ns));
        let is_current = |listing: &Listing| {
            let looks_same = signature.is_some() && listing.signature == signature;
            listing.salt == salt
                && (is_new || looks_same && disk.uptime() < listing.taken_at + MAX_AGE)
        };
        let listings = self.store.extension::<Listings>();
        let mut listings = listings.0.lock();
        if !listings.get(folder).is_some_and(is_current) {
            if listings.len() >= MAX_FOLDERS {
                listings.clear();
            }
            let segments = self.list_folder()?;
            let listing = Listing { segments, salt, signature, taken_at: disk.uptime() };
            listings.insert(folder.to_owned(), listing);
        }
        Ok(listings[folder].segments.get(&self.own_key()).cloned().unwrap_or_default())
    }

    fn list_folder(&self) -> Result<HashMap<String, Vec<u32>>> {
        let folder = parent_of(&self.path);
        let listed = self.store.disk().list(folder).if_present("list the folder", folder)?;
        let mut segments = HashMap::<_, Vec<_>>::new();
        for (name, _) in listed.into_iter().flatten() {
            if let Some((log, number)) = name.to_str().and_then(parse_segment_name) {
                segments.entry(self.key_of(&log)).or_default().push(number);
            }
        }
        Ok(segments)
    }

    fn own_key(&self) -> String {
        self.key_of(self.name.last_step())
    }

    /// Where case is ignored, a log's files may each be spelled in their own way.
    fn key_of(&self, log: &str) -> String {
        if self.store.ignores_case() { fold(log) } else { log.to_owned() }
    }
}
