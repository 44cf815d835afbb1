//! A store: one data directory with one identity, and the one commit path for all that is in it.

mod aliases;
mod attach;
mod clock;
mod detached;
mod files;
pub(crate) mod history;
pub(crate) mod identity;
mod locked;
mod lookup;
mod maintenance;
mod names;
mod notifier;
mod resolve;
mod revision;
pub(crate) mod swap;
mod transaction;
mod untrusted;
mod upkeep;

use std::any::{Any, TypeId};
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use attach::Known;
pub(crate) use attach::{Access, read_copy, read_identity};
pub use history::HistoryEntry;
pub(crate) use identity::Identity;
pub use identity::State;
pub(crate) use locked::Locked;
pub use maintenance::Maintenance;
pub(crate) use names::Names;
pub use notifier::Notifier;
pub(crate) use resolve::{RECENT, Resolved, name_under};
pub(crate) use revision::Expected;
pub use revision::{Revision, Written};
pub use transaction::{Commit, Snapshot, Transaction};
pub(crate) use transaction::{Participant, Report};

use crate::app::{App, Contents};
pub(crate) use crate::engine::FileWrite;
pub(crate) use crate::engine::Plan;
pub(crate) use crate::engine::Quarantine;
use crate::engine::{Engine, Folder, Moment, Position};
use crate::error::Result;
use crate::format::name::FileName;
use crate::platform::disk::Disk;
use crate::platform::mutex::{Mutex, RwLock};
use crate::warning::Warning;

/// An open data directory, from [`App::open`] or [`App::inspect`].
///
/// Clones are cheap and share one set of open files. Any number of threads and processes may use
/// the same directory. Dropping the last clone, and the documents and logs made from it, closes
/// the store.
#[derive(Clone)]
pub struct Store {
    shared: Arc<Shared>,
    /// `None` in the clone that does the upkeep, which must not keep the store open.
    _closer: Option<Arc<upkeep::Closer>>,
}

struct Shared {
    app: App,
    folder: Folder,
    writable: bool,
    /// Set once the directory has an identity. `None` if it is read-only and lacks a journal.
    engine: OnceLock<Option<Engine>>,
    known: Mutex<Known>,
    identity_path: PathBuf,
    extensions: RwLock<Vec<(TypeId, Arc<dyn Any + Send + Sync>)>>,
    upkeep: upkeep::Upkeep,
}

impl Store {
    /// The data directory.
    pub fn dir(&self) -> &Path {
        &self.shared.folder.path
    }

    /// The app that opened the store.
    pub fn app(&self) -> &App {
        &self.shared.app
    }

    /// The store's id, or `None` for an inspected directory that was never opened.
    ///
    /// Fails if the identity cannot be read, or is no longer the one that was opened.
    pub fn id(&self) -> Result<Option<String>> {
        Ok(self.identity()?.map(|identity| identity.id.clone()))
    }

    /// The state now, as any process last set it. It is `None` and fails as [`Store::id`] does.
    pub fn state(&self) -> Result<Option<State>> {
        Ok(self.identity()?.map(|identity| identity.state))
    }

    /// Whether the manifest in effect, the app's or the store's copy, switches a kit on.
    pub fn has_kit(&self, kit: &str) -> bool {
        self.contents().kits.iter().any(|listed| listed == kit)
    }

    /// Reports through the app's channel for warnings.
    pub fn warn(&self, warning: Warning) {
        self.folder().warn(warning);
    }

    /// Whether this handle came from [`App::open`], not [`App::inspect`].
    pub fn is_writable(&self) -> bool {
        self.shared.writable
    }

    pub(crate) fn folder(&self) -> &Folder {
        &self.shared.folder
    }

    pub(crate) fn disk(&self) -> &dyn Disk {
        self.folder().disk()
    }

    pub(crate) fn ignores_case(&self) -> bool {
        self.folder().ignores_case
    }

    /// How far commits have been published. While this position stays the same, the store's
    /// lifecycle state cannot have changed.
    pub(crate) fn published_to(&self) -> Option<Position> {
        self.engine()?.published_to()
    }

    pub(crate) fn own_dir(&self) -> PathBuf {
        self.folder().own_dir()
    }

    pub(crate) fn quarantine(&self) -> Quarantine<'_> {
        self.folder().quarantine()
    }

    pub(crate) fn contents(&self) -> Arc<Contents> {
        self.shared.known.lock().contents.clone()
    }

    pub(crate) fn engine(&self) -> Option<&Engine> {
        self.shared.engine.get()?.as_ref()
    }

    /// State that a higher module keeps for each open store. It must not hold a `Store`, or the
    /// store would never close.
    pub(crate) fn extension<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let find = |all: &[(TypeId, Arc<dyn Any + Send + Sync>)]| {
            let (_, found) = all.iter().find(|(id, _)| *id == TypeId::of::<T>())?;
            found.clone().downcast::<T>().ok()
        };
        if let Some(found) = find(&self.shared.extensions.read()) {
            return found;
        }
        let mut all = self.shared.extensions.write();
        find(&all).unwrap_or_else(|| {
            let made = Arc::new(T::default());
            all.push((TypeId::of::<T>(), made.clone()));
            made
        })
    }

    /// Refuses a purged store, and waits until no commit is half published.
    pub(crate) fn before_read(&self) -> Result<()> {
        self.before_reading_log(None).map(drop)
    }

    pub(crate) fn before_reading_log(&self, log: Option<&FileName>) -> Result<Moment> {
        if self.engine().is_none() {
            self.identity()?;
        }
        let moment = self.moment(log)?;
        match log.is_some_and(FileName::is_own) {
            true => self.identity().map(|_| moment),
            false => self.check_readable().map(|()| moment),
        }
    }

    pub(crate) fn check_readable(&self) -> Result<()> {
        match self.state()? {
            Some(State::Purged) => Err(State::Purged.refusal(self.dir())),
            _ => Ok(()),
        }
    }

    pub(crate) fn moment(&self, log: Option<&FileName>) -> Result<Moment> {
        self.engine().map_or(Ok(Moment::default()), |engine| engine.settle(log))
    }
}

impl fmt::Debug for Store {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Store").field("dir", &self.dir()).finish_non_exhaustive()
    }
}
