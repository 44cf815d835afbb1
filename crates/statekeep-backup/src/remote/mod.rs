//! Continuous, encrypted replication of a store to S3 or a folder, and restoring it to any moment.
//!
//! A remote holds *points*. Each is the whole store at one moment between commits, and costs only
//! what changed. No commit ever waits for the remote. A two-way remote is shared by several
//! machines, which [merge](Remote::sync) their changes.
//!
//! ```
//! use std::time::Duration;
//!
//! use statekeep::App;
//! use statekeep_backup::remote::{Moment, Remote};
//! use statekeep_backup::{Key, Restore};
//!
//! # let sandbox = statekeep::Sandbox::new()?;
//! let app = App::new("myapp")?;
//! # let app = sandbox.app(app);
//! let key = Key::passphrase("six words of my own")?;
//! Remote::at(&app, "remote/")?.with_key(key).add()?;
//!
//! let watcher = Remote::of(&app).watch(Duration::from_secs(1))?;
//! let store = app.open()?;
//! store.document::<serde_json::Value>("settings")?.set("theme", &"dark")?;
//! watcher.stop()?;
//!
//! let copy = app.with_data_dir("copy");
//! Remote::at(&copy, "remote/")?.restore(Moment::Newest, Restore::new())?;
//! assert_eq!(copy.inspect()?.id()?, store.id()?);
//! # Ok::<(), statekeep::Error>(())
//! ```

mod compaction;
mod description;
mod fetch;
mod format;
mod history;
mod import;
mod joining;
mod keys;
mod link;
mod listing;
mod next_point;
mod prune;
mod push;
mod repository;
mod restore;
#[cfg(test)]
mod simulation;
mod status;
mod sync;
mod takeover;
mod upload;
mod verify;
mod watch;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use statekeep::{App, Code, Error, Result};

pub use format::Retention;
pub use history::PointInfo;
pub use joining::RemoteAdded;
pub use prune::{Prune, RemotePruned};
pub use push::Pushed;
pub use restore::{Moment, PointRestored};
pub use status::RemoteStatus;
pub use sync::Synced;
pub use verify::RemoteVerified;
pub use watch::Watcher;

use crate::key::Key;
use crate::storage::{Location, Objects};

/// An app's remote. Making one touches nothing, and every call blocks.
#[derive(Clone)]
pub struct Remote {
    app: App,
    /// `None` for the one that the store has.
    location: Option<Location>,
    access: Access,
    sizes: Sizes,
    /// Stands in for the location in a simulation.
    simulated: Option<Arc<dyn Objects>>,
}

/// Asked for a passphrase, and told whether it is for a new remote.
type Prompt = Arc<dyn Fn(bool) -> Result<Key> + Send + Sync>;

#[derive(Clone)]
enum Access {
    /// The key that this machine keeps. Failing that, a passphrase is asked for.
    Kept(Option<Prompt>),
    Key(Key),
    Unencrypted,
}

/// How a writer lays out what it sends. A reader needs none of it, and a simulation shrinks it.
#[derive(Clone, Copy)]
struct Sizes {
    /// Files are compared in stretches of this many bytes.
    block: usize,
    pack: usize,
    /// So many bytes travel inside a point, which saves a request.
    inline: usize,
    /// Of so many points, one sums up the others. The same goes for those, and so on.
    fan: u64,
    /// Of so many points, one has a whole listing.
    whole: u64,
}

impl Remote {
    /// The remote that was added to the app's store.
    pub fn of(app: &App) -> Remote {
        let sizes =
            Sizes { block: 64 << 10, pack: 4 << 20, inline: 256 << 10, fan: 16, whole: 4096 };
        Remote {
            app: app.clone(),
            location: None,
            access: Access::Kept(None),
            sizes,
            simulated: None,
        }
    }

    /// The remote in a folder or under `s3://bucket/prefix/`, to add it or to read from it.
    ///
    /// The app gives the working directory and the `AWS_*` variables. Fails with `invalid` for an
    /// empty location, another kind of URL, or S3 without the feature `s3`.
    pub fn at(app: &App, location: impl AsRef<Path>) -> Result<Remote> {
        let location = location.as_ref();
        if location.to_str().is_none_or(|text| text.trim().is_empty()) {
            return Err(Error::new(
                Code::Invalid,
                "the remote's location is empty, or is not text",
            )
            .with_hint("give a folder, or s3://bucket/prefix/"));
        }
        let (location, _) = Location::parse(app.host(), location)?;
        Ok(Remote { location: Some(location), ..Remote::of(app) })
    }

    /// The passphrase or identity of the remote. A machine needs it only the first time.
    #[must_use]
    pub fn with_key(self, key: Key) -> Remote {
        Remote { access: Access::Key(key), ..self }
    }

    /// Says that the remote is not encrypted, so that whoever can read it can read the store.
    #[must_use]
    pub fn without_encryption(self) -> Remote {
        Remote { access: Access::Unencrypted, ..self }
    }

    /// Calls `ask` if a passphrase is needed, and tells it whether that is for a new remote.
    #[doc(hidden)]
    #[must_use]
    pub fn with_prompt(self, ask: impl Fn(bool) -> Result<Key> + Send + Sync + 'static) -> Remote {
        Remote { access: Access::Kept(Some(Arc::new(ask))), ..self }
    }

    fn objects_at(&self, location: &Location) -> Result<Arc<dyn Objects>> {
        self.simulated.clone().map_or_else(|| location.objects(self.app.host()), Ok)
    }
}

impl fmt::Debug for Remote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Remote").field("location", &self.location).finish_non_exhaustive()
    }
}
