//! The stand-in `Store` of a file that belongs to no store.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use super::attach::Known;
use super::resolve::SharedLock;
use super::{Identity, Shared, State, Store, read_identity};
use crate::app::App;
use crate::engine::Folder;
use crate::error::{Error, Result};
use crate::format::name::OWN_DIR;
use crate::platform::disk::{Kind, LockMode, Open};
use crate::platform::lock::LockFile;
use crate::platform::mutex::Mutex;

impl Store {
    /// A handle on `directory` with no identity, engine or manifest. It holds only caches.
    pub(crate) fn detached(app: &App, directory: &Path, writable: bool) -> Store {
        let folder = Folder::at(app, directory);
        let shared = Shared {
            app: app.clone(),
            identity_path: folder.file(&Identity::file()),
            folder,
            writable,
            engine: OnceLock::from(None),
            known: Mutex::new(Known::of(Arc::default())),
            extensions: Default::default(),
            upkeep: Default::default(),
        };
        Store { shared: Arc::new(shared), _closer: None }
    }

    /// Takes the lock of the store that the file at `real` lies in, if any.
    ///
    /// That store may be part of a stranger's repository, so its lock file is never
    /// created or written.
    pub(crate) fn lock_store_around(&self, real: &Path) -> Result<Option<LockFile>> {
        let Some(SharedLock::Store(directory)) = self.shared_lock_of(Path::new(""), real)? else {
            return Ok(None);
        };
        if real.starts_with(directory.join(OWN_DIR)) {
            return Err(Error::invalid("the path leads into statekeep's own folder")
                .with_path(real)
                .with_hint("name a file outside it"));
        }
        let (disk, folder) = (self.disk(), Folder::at(self.app(), &directory));
        let path = folder.own("write.lock");
        if disk.stat_if_present(&path)?.is_none_or(|stat| stat.kind != Kind::File) {
            return Ok(None);
        }
        let lock = LockFile::open(disk, &path, Open::Read)?;
        lock.acquire(disk, LockMode::Exclusive, folder.lock_timeout)?;
        match read_identity(&folder)?.map(|(identity, ..)| identity.state) {
            None | Some(State::Active) => Ok(Some(lock)),
            Some(state) => Err(state.refusal(&directory)),
        }
    }
}
