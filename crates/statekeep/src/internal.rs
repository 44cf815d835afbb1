//! What statekeep's own crates need from this one. It is no API, and may change in any release.
//!
//! The same goes for each method that is `#[doc(hidden)]`.

pub use crate::absent::AbsentFile;
pub use crate::format::name::check_name;
pub use crate::merge::{Clash, Merged, merge_json, merge_lines_by};
pub use crate::platform::disk::first_open_here;
pub use crate::store::Notifier;
pub use crate::text::diff::unified_diff;
pub use crate::text::encoding::decode_text;
pub use crate::transfer::import::{Import, Imported};

/// A store's changes, and its link to its remote.
pub mod replication {
    pub use crate::transfer::replication::{
        Delta, FORMER_REMOTE, FileContent, Link, LinkFiles, Memory, Tracker, WatcherLock,
    };
}

/// A store's part in two-way sync.
pub mod sync {
    pub use crate::erase::Tombstone;
    pub use crate::sync::{
        Base, Departure, Intake, Mark, Offer, Outgoing, Position, Sender, Taken, Versions,
    };
}

use std::time::SystemTime;

use crate::app::App;
use crate::error::Result;
use crate::text::json::{Data, KeyPath, Pointer, Text, overlay};

/// `stored` with the change from `before` to `after`, which are its value as a model of the Node
/// or Python package sees it. So what the model does not know stays.
///
/// With `whole`, the rest of `after` is stored too, even where it equals the model's own default.
pub fn carry_change(stored: &str, before: &str, after: &str, whole: bool) -> Result<String> {
    let mut text = Text::new(stored)?;
    text.apply_difference(&Pointer::root(), before, after, None)?;
    let changed = text.compact().to_string();
    Ok(if whole { overlay(after, &changed).to_string() } else { changed })
}

/// The keys and indexes that `path` means in `json`.
pub fn keys_of_path(json: &str, path: &str) -> Result<Vec<String>> {
    let data = Data { text: None, defaults: Some(json) };
    Ok(KeyPath::parse(path)?.pointer_in(data).segments().to_vec())
}

impl App {
    /// The wall clock of the app's host, which a simulation controls.
    #[doc(hidden)]
    pub fn now(&self) -> SystemTime {
        self.disk().now()
    }

    /// A number for a name, which a simulation controls. It is not fit for a key.
    #[doc(hidden)]
    pub fn random(&self) -> u128 {
        self.disk().random()
    }

    /// False in a simulation, which replays from its seed.
    #[doc(hidden)]
    pub fn allows_threads(&self) -> bool {
        self.disk().allows_threads()
    }
}
